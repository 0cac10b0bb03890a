"""Reading and writing networks. A file's extension, in any letter case, names its format."""

from pathlib import Path

from exact_relu.formats.files import PathLike, naming, read_bytes, read_text, write_atomically
from exact_relu.formats.nnet import read_nnet
from exact_relu.kernel import certificate
from exact_relu.kernel.blocks import Block
from exact_relu.kernel.document import Reader, parse_json, write_json
from exact_relu.kernel.errors import InputError, quoted
from exact_relu.kernel.network_json import network_to_form
from exact_relu.network.core import Network


def load(path: PathLike, units: str | None = None) -> Network:
    """The exact network in a .onnx, .nnet, .npz, .safetensors or .json file, or a certificate.

    An NNet file means its clamping and normalisation too. `units="raw"` takes the bare layers.
    """
    if units not in (None, "raw", "physical"):
        raise InputError(f"the units are raw or physical, not {quoted(units)}")
    with naming(path):
        return Network(_read(Path(path), units))


def save(network: Network, path: PathLike) -> None:
    """Write the flat layers as .json, .onnx or .npz. A weight is never rounded."""
    with naming(path):
        data = _encode(network.block, Path(path).suffix.lower())
    write_atomically(path, data)


def units_differ(path: PathLike) -> bool:
    """Whether the file's network depends on `units`: an NNet file that clamps or normalises."""
    if Path(path).suffix.lower() != ".nnet":
        return False
    with naming(path):
        nnet = read_nnet(read_text(path))
    return nnet.clamps or nnet.scales


def _read(path: Path, units: str | None) -> Block:
    # NumPy and onnx are slow to import, so each format's reader is imported on use.
    match path.suffix.lower():
        case ".json":
            return _read_json(read_bytes(path))
        case ".nnet":
            nnet = read_nnet(read_text(path))
            return nnet.raw if units == "raw" else nnet.physical()
        case ".onnx":
            from exact_relu.formats.onnx.reader import read_onnx

            return read_onnx(read_bytes(path), path.parent)
    path.stat()
    raise InputError("a network file ends in .onnx, .nnet, .npz, .safetensors or .json")


def _read_json(data: bytes) -> Block:
    document = parse_json(data)
    if isinstance(document, dict) and document.get("format") == certificate.FORMAT:
        claim = document.get("claim")
        if not isinstance(claim, dict) or "network" not in claim:
            raise InputError("this certificate holds no network")
        document = claim["network"]
    return Block.from_json(document, Reader())


def _encode(block: Block, extension: str) -> bytes:
    match extension:
        case ".json":
            return write_json(network_to_form(block, flat=True))
    raise InputError("a network is written as .json, .onnx or .npz")
