"""Networks stored as named arrays, in .npz and .safetensors files.

Such a file holds no graph. It is read as dense layers with a ReLU between each and the next, and
refused unless the names and shapes allow exactly one order and one orientation of the matrices.
"""

import io
import json
import re
import zipfile
import zlib
from itertools import pairwise, permutations
from typing import NamedTuple

import numpy as np

from exact_relu.formats.arrays import as_tensor, float_layers, read_npy, type_named
from exact_relu.formats.files import MAX_FILE_BYTES
from exact_relu.kernel.blocks import Block, Recurrent
from exact_relu.kernel.errors import InputError, quoted
from exact_relu.kernel.graph.block import Graph
from exact_relu.kernel.graph.nodes import AnyNode, Dense, Relu
from exact_relu.kernel.graph.tensor import FLOAT_FIELDS
from exact_relu.network.subnormals import keeping_subnormals

_ROLE = re.compile(
    r"(.*?)(?<![a-z])(weights?|w|a|kernel|coefs?|bias|biases|b|intercepts?)([^a-z]*)"
)
_BIASES = ("bias", "biases", "b", "intercept", "intercepts")
_TRANSPOSED = {"weight": {False}, "kernel": {True}, "coefs": {True}}
"""PyTorch keeps a row for each output. Keras, Flax and scikit-learn keep a column."""
_TIE = re.compile(r"\S+\.(weight|bias) \S+\.\1")
_MAX_FAMILIES = 6
_NAMING = "name them 0.weight, 0.bias, 1.weight, ... with a row for each output, or use ONNX"


class _Layer(NamedTuple):
    name: str
    role: str
    matrix: np.ndarray
    bias: np.ndarray | None

    def oriented(self, transposed: bool) -> np.ndarray:
        return self.matrix.T if transposed else self.matrix


def _role(name: str) -> tuple[str, str]:
    """The layer that an array belongs to, and the word for what it is."""
    if unnamed := re.fullmatch(r"arr_([0-9]{1,9})", name):
        pair, is_bias = divmod(int(unnamed[1]), 2)
        return f"arr_{pair}", "b" if is_bias else "arr"
    if match := _ROLE.fullmatch(name.lower().removesuffix(":0")):
        layer = re.sub("(?<=[a-z])/$", "_0/", match[1])  # Keras counts dense, dense_1, dense_2.
        return f"{layer} {match[3]}", match[2]
    raise InputError(f"the array {quoted(name)} is not a dense layer's weights or bias: {_NAMING}")


def _layers(arrays: dict[str, np.ndarray]) -> dict[str, _Layer]:
    layers: dict[str, _Layer] = {}
    for name in sorted(arrays, key=lambda name: _role(name)[1] in _BIASES):
        (key, role), array = _role(name), arrays[name]
        if role not in _BIASES and array.ndim == 2 and key not in layers:
            layers[key] = _Layer(name, role, array, None)
        elif role in _BIASES and key in layers and layers[key].bias is None:
            if array.size != max(array.shape, default=1):
                raise InputError(f"the bias {quoted(name)} has the shape {array.shape}")
            if array.ndim > 1 and layers[key].role in ("a", "arr"):  # As in A, B or arr_0, arr_1.
                raise InputError(f"{quoted(name)} may be a bias or the next matrix: {_NAMING}")
            layers[key] = layers[key]._replace(bias=array.ravel())
        else:
            raise InputError(
                f"the array {quoted(name)}, of shape {array.shape}, is not part of a dense layer"
            )
    if not layers:
        raise InputError("the file holds no weights")
    return layers


def _families(layers: dict[str, _Layer]) -> list[list[_Layer]]:
    """The layers whose names differ only in numbers, in the order of those numbers."""
    families: dict[str, dict[tuple[int, ...], _Layer]] = {}
    for key, layer in layers.items():
        numbers = tuple(map(int, re.findall("[0-9]{1,18}", key)))
        family = families.setdefault(re.sub("[0-9]+", "0", key), {})
        if family.setdefault(numbers, layer) is not layer:
            raise InputError(f"two layers have the number of {quoted(layer.name)}")
    for family in families.values():
        steps = {b[-1] - a[-1]: b for a, b in pairwise(sorted(family)) if a[:-1] == b[:-1]}
        if 1 in steps and len(steps) > 1:
            raise InputError(
                f"the numbering of the layers is uneven at {quoted(family[steps[1]].name)}, "
                f"so it is unclear where the ReLUs are: {_NAMING}"
            )
    return [[family[numbers] for numbers in sorted(family)] for family in families.values()]


def _fits(chain: list[_Layer], transposed: bool) -> bool:
    matrices = [layer.oriented(transposed) for layer in chain]
    return all(len(before) == after.shape[1] for before, after in pairwise(matrices)) and all(
        transposed in _TRANSPOSED.get(layer.role, {transposed})
        and (layer.bias is None or len(layer.bias) == len(matrix))
        for layer, matrix in zip(chain, matrices, strict=True)
    )


def _arrangement(families: list[list[_Layer]]) -> tuple[list[_Layer], bool]:
    if len(families) > _MAX_FAMILIES or sum(len(family) > 1 for family in families) > 1:
        raise InputError(f"the names of the layers do not show their order: {_NAMING}")
    chains = [[layer for family in order for layer in family] for order in permutations(families)]
    scalars = all(layer.matrix.size == 1 for layer in chains[0])
    fitting = [
        (chain, transposed)
        for chain in chains
        for transposed in (False, True)
        if _fits(chain, transposed) and not (scalars and transposed and _fits(chain, False))
    ]
    if not fitting:
        shapes = ", ".join(f"{quoted(layer.name)} {layer.matrix.shape}" for layer in chains[0][:8])
        raise InputError(f"the weights and biases do not form a chain of layers: {shapes}")
    if len(fitting) > 1:
        raise InputError(
            f"the layers fit together in more than one order or orientation: {_NAMING}"
        )
    return fitting[0]


@keeping_subnormals()
def _network(arrays: dict[str, np.ndarray]) -> Block:
    state = arrays.pop("state", None)
    chain, transposed = _arrangement(_families(_layers(arrays)))
    # Such a file does not say what it computes in, so that is taken to be what it stores.
    names = [layer.matrix.dtype.name for layer in chain]
    kinds = [type_named(name) if name in FLOAT_FIELDS else "rational" for name in names]
    nodes: list[AnyNode] = []
    for layer, kind in zip(chain, kinds, strict=True):
        if nodes:
            nodes.append(Relu(sources=(len(nodes),), shape=nodes[-1].shape, type=nodes[-1].type))
        try:
            weights = as_tensor(layer.oriented(transposed))
            bias = None if layer.bias is None else as_tensor(layer.bias)
        except InputError as error:
            raise InputError(f"the layer of {quoted(layer.name)}: {error}") from None
        shape = weights.shape[:1]
        own = "float64" if kind == "rational" else kind
        nodes.append(
            Dense(sources=(len(nodes),), shape=shape, type=own, weights=weights, bias=bias)
        )
    graph = Graph(nodes[0].inputs, nodes, kinds[0])
    if state is None:
        return graph
    if state.shape or state.dtype.kind not in "iu":
        raise InputError("the array 'state' must be one integer, the size of the state")
    return Recurrent(graph, int(state))


def read_npz(data: bytes) -> Block:
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            entries = archive.infolist()
            if sum(entry.file_size for entry in entries) > MAX_FILE_BYTES:
                raise InputError("the arrays unpack to more than 2 GB, which is the limit")
            arrays = {e.filename.removesuffix(".npy"): read_npy(archive.read(e)) for e in entries}
    except InputError:
        raise
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError) as error:
        raise InputError(f"not a .npz archive: {error}") from None
    if len(arrays) != len(entries):
        raise InputError("two arrays have the same name")
    return _network(arrays)


def read_safetensors(data: bytes) -> Block:
    import safetensors

    try:
        tensors = safetensors.deserialize(data)
    except safetensors.SafetensorError as error:
        raise InputError(f"not a safetensors file: {error}") from None
    arrays = {}
    for name, tensor in sorted(tensors):
        if tensor["dtype"] == "BF16":
            import ml_dtypes

            flat = np.frombuffer(tensor["data"], ml_dtypes.bfloat16)
        elif kind := re.fullmatch("([FIU])(8|16|32|64)", tensor["dtype"]):
            flat = np.frombuffer(tensor["data"], f"<{kind[1].lower()}{int(kind[2]) // 8}")
        else:
            raise InputError(f"the array {quoted(name)} has the unsupported type {tensor['dtype']}")
        arrays[name] = flat.reshape(tensor["shape"])
    # An array that several layers share is stored once, and the header maps the other names to it.
    header = json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")])
    for name, kept in (header.get("__metadata__") or {}).items():
        if kept in arrays:
            arrays.setdefault(name, arrays[kept])
        elif name not in arrays and _TIE.fullmatch(f"{name} {kept}"):
            raise InputError(
                f"the array {quoted(name)} is tied to {quoted(kept)}, which is missing"
            )
    return _network(arrays)


def write_npz(block: Block, kind: str | None = None) -> bytes:
    if kind == "bfloat16":
        raise InputError("a .npz file cannot hold bfloat16: write .onnx")
    arrays = {"state": np.array(block.state)} if isinstance(block, Recurrent) else {}
    for index, (weights, bias) in enumerate(float_layers(block.layers, kind)):
        arrays |= {f"{index}.weight": weights, f"{index}.bias": bias}
    file = io.BytesIO()
    np.savez_compressed(file, **arrays)  # type: ignore[arg-type]
    return file.getvalue()
