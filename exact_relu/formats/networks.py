"""Reading and writing networks. A file's extension, in any letter case, names its format."""

from pathlib import Path

from exact_relu.formats import bitstring
from exact_relu.formats.documents import write_json
from exact_relu.formats.files import (
    PathLike,
    extension,
    naming,
    read_bytes,
    read_text,
    write_atomically,
)
from exact_relu.formats.nnet import read_nnet
from exact_relu.kernel.blocks import Block, Layers, Recurrent
from exact_relu.kernel.document import Reader, parse_json
from exact_relu.kernel.errors import InputError, quoted
from exact_relu.kernel.network_json import read_network
from exact_relu.network.arithmetic import meant
from exact_relu.network.core import Network, NetworkLike, as_network


def load(path: PathLike, units: str | None = None) -> Network:
    """The exact network in a .onnx, .nnet, .npz, .safetensors or .json file, or a certificate.

    An NNet file means its clamping and normalisation too. `units="raw"` takes the bare layers.
    """
    if units not in (None, "raw", "physical"):
        raise InputError(f"the units are raw or physical, not {quoted(units)}")
    with naming(path):
        return _read(Path(path), units)


def save(network: NetworkLike, path: PathLike, kind: str | None = None) -> None:
    """Write the flat layers as .json, .onnx, .npz or .bits. A weight is never rounded.

    A network with curves has no layers, so only .json holds it, as its graph.
    ONNX and .npz hold floats of the type `kind`: by default float32 if that is exact, or float64.
    """
    network = as_network(network)
    with naming(path):
        block = network.flat.block if network.block.is_exact else meant(network)
        data = _encode(block, extension(path), kind)
    write_atomically(path, data, "network")


def units_differ(path: PathLike) -> bool:
    """Whether the file's network depends on `units`: an NNet file that clamps or normalises."""
    if extension(path) != ".nnet":
        return False
    with naming(path):
        nnet = read_nnet(read_text(path))
    return nnet.clamps or nnet.scales or nnet.has_surplus


def _read(path: Path, units: str | None) -> Network:
    # NumPy and onnx are slow to import, so each format's reader is imported on use.
    match extension(path):
        case ".json":
            return Network.stated_as(_read_json(read_bytes(path)))
        case ".nnet":
            nnet = read_nnet(read_text(path))
            return Network(nnet.raw if units == "raw" else nnet.physical())
        case ".onnx":
            from exact_relu.formats.onnx.reader import read_onnx

            return read_onnx(read_bytes(path), path.parent)
        case ".npz":
            from exact_relu.formats.archives import read_npz

            return Network(read_npz(read_bytes(path)))
        case ".safetensors":
            from exact_relu.formats.archives import read_safetensors

            return Network(read_safetensors(read_bytes(path)))
        case ".bits":
            return bitstring.from_bytes(read_bytes(path))
    path.open().close()
    raise InputError("a network file ends in .onnx, .nnet, .npz, .safetensors, .json or .bits")


def _read_json(data: bytes) -> Block:
    document = parse_json(data)
    if isinstance(document, dict) and str(document.get("format")).startswith(
        "exact-relu-certificate/"
    ):
        claim = document.get("claim")
        if not isinstance(claim, dict) or "network" not in claim:
            raise InputError("this certificate holds no network")
        document = claim["network"]
    return read_network(document, Reader())


def _encode(block: Block, suffix: str, kind: str | None) -> bytes:
    match suffix:
        case ".json" if not block.is_exact:
            return write_json(block)
        case ".json":
            flat = Layers(block.layers)
            return write_json(
                Recurrent(flat, block.state) if isinstance(block, Recurrent) else flat
            )
        case ".onnx":
            from exact_relu.formats.onnx.writer import write_onnx

            return write_onnx(block, kind)
        case ".npz":
            from exact_relu.formats.archives import write_npz

            return write_npz(block, kind)
        case ".bits":
            return bitstring.to_bytes(Network(block))
    raise InputError("a network is written as .json, .onnx, .npz or .bits")
