"""Reading and writing whole files, with errors that name the file, and with nothing lost."""

import gzip
import hashlib
import io
import os
import re
import shutil
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, TypeAlias

from exact_relu.kernel.budget import checkpoint
from exact_relu.kernel.errors import InputError, quoted

PathLike: TypeAlias = str | os.PathLike[str]
Output: TypeAlias = Literal[
    "certificate",
    "regions export",
    "network",
    "report",
    "LaTeX or Lean export",
    "result",
    "table of results",
    "picture",
    "folder",
]

MAX_FILE_BYTES = 2**31
_CHUNK_BYTES = 2**20

_EXTENSIONS: dict[Output, tuple[str, ...]] = {
    "certificate": (".json",),
    "regions export": (".json",),
    "report": (".html", ".htm"),
    "LaTeX or Lean export": (".tex", ".lean"),
    "result": (".txt",),
    "table of results": (".csv",),
}
"""For the outputs that have one format. A name that claims none of `_FORMATS` will also do."""
_FORMATS = re.compile(
    r"\.(onnx|nnet|npz|npy|safetensors|bits|vnnlib|smt2|json|toml|ya?ml|xml|csv|tsv|txt|dat|xlsx?"
    r"|ods|parquet|mat|pth?|pt2|ckpt|pb|h5|hdf5|keras|tflite|gguf|pkl|pickle|bin|data|html?|md"
    r"|tex|docx?|pdf|svg|png|jpe?g|gif|py|ipynb|zip|tar|tgz|bz2|xz|zst)"
)
_MARKS: dict[Output, bytes] = {
    "LaTeX or Lean export": rb"\A(%|--) Written by certify export",
    "certificate": b'"exact-relu-certificate/',  # Before the network, which it may hold.
    "regions export": b'"exact-relu-regions/',
    "network": b'"exact-relu-network/',
    "report": b"certify check ",
    # VNN-COMP's harness fills the file with no_result_in_file before it runs a tool.
    "result": rb"\A(sat\s*\(\s*\(X_|(sat|unsat|timeout|unknown|error|no_result_in_file)\s*\Z)",
    "table of results": rb"\Anetwork,property,result,seconds\r?\n",
}
"""A pattern for what an earlier output contains, however it has been reformatted."""


@dataclass(frozen=True)
class _Job:
    inputs: list[PathLike] = field(default_factory=list)
    outputs: list[PathLike] = field(default_factory=list)


_job: ContextVar[_Job | None] = ContextVar("job", default=None)


@contextmanager
def guarding_inputs(*inputs: PathLike) -> Iterator[None]:
    """Within this context, no file is both read and written, under any of its names.

    The `inputs` count as read already.
    """
    token = _job.set(_Job(list(inputs)))
    try:
        yield
    finally:
        _job.reset(token)


_digests: ContextVar[dict[Path, str] | None] = ContextVar("digests", default=None)


@contextmanager
def hashing_inputs() -> Iterator[dict[Path, str]]:
    """The SHA-256 of each file that is read within this context, of the very bytes that were."""
    token = _digests.set(digests := dict[Path, str]())
    try:
        yield digests
    finally:
        _digests.reset(token)


def _require_apart(inputs: list[PathLike], outputs: list[PathLike]) -> None:
    for output in filter(os.path.isfile, outputs):
        if any(os.path.samefile(output, path) for path in filter(os.path.isfile, inputs)):
            raise InputError(f"this is an input, and would be overwritten by the output {output}")


def _is_packed(path: PathLike) -> bool:
    return Path(path).suffix.lower() == ".gz"


def extension(path: PathLike) -> str:
    """The extension that names the file's format, in lower case: ".onnx" for NET.ONNX.gz."""
    return Path(Path(path).stem if _is_packed(path) else path).suffix.lower()


@contextmanager
def naming(path: PathLike) -> Iterator[None]:
    """Turn a failure to use a file into an `InputError` that starts with its name."""
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"expected the path of a file, got a {type(path).__name__}")
    if "\0" in str(path):
        raise InputError(f"{quoted(path)} is not a path: it has a null character")
    try:
        yield
    except (gzip.BadGzipFile, zlib.error, EOFError) as error:
        raise InputError(f"{path}: this is not a whole gzip file ({error})") from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}") from None
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: not UTF-8 text (byte {error.start})") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def read_bytes(path: PathLike) -> bytes:
    """The file's contents, unpacked if its name ends in .gz. Call it inside `naming`."""
    if job := _job.get():
        _require_apart([path], job.outputs)
        job.inputs.append(path)
    return _contents(path, _digests.get())


def _contents(path: PathLike, digests: dict[Path, str] | None = None) -> bytes:
    with open(path, "rb") as file:
        data = _whole(file, os.path.getsize(path))
    if digests is not None:
        digests[Path(path)] = hashlib.sha256(data).hexdigest()
    return _whole(gzip.open(io.BytesIO(data))) if _is_packed(path) else data


def _whole(file: io.BufferedIOBase, size: int = 0) -> bytes:
    data = io.BytesIO()
    # An archive or a pipe does not tell its size beforehand.
    while size <= MAX_FILE_BYTES and (chunk := file.read(_CHUNK_BYTES)):
        if data.tell():
            checkpoint()
        data.write(chunk)
        size = data.tell()
    if size > MAX_FILE_BYTES:
        raise InputError("the file holds more than 2 GB, which is the limit")
    return data.getvalue()


def read_text(path: PathLike) -> str:
    return read_bytes(path).decode("utf-8-sig")


def _require_writable(path: PathLike, kind: Output) -> None:
    target, suffix = Path(os.path.realpath(path)), extension(path)
    if os.path.exists(path) and os.path.isdir(path) != (kind == "folder"):
        raise InputError(f"this is {'not ' if kind == 'folder' else ''}a folder")
    if os.path.exists(path) and not os.path.isfile(path):
        needed = [path]  # A folder, a pipe or a device is written into, and not replaced.
    elif not target.parent.is_dir():
        raise InputError("its folder does not exist")
    else:
        needed = [target.parent, *filter(os.path.exists, [path])]
    if not all(os.access(place, os.W_OK) for place in needed):
        raise InputError("there is no permission to write it")
    if job := _job.get():
        _require_apart(job.inputs, [path])
    usual = _EXTENSIONS.get(kind)
    # Where the extension does not tell what a file is, its contents must.
    if (usual or suffix == ".json") and os.path.isfile(path) and (held := _contents(path)):
        found = next((name for name, mark in _MARKS.items() if re.search(mark, held)), None)
        if found != kind:
            what = f"a {found}, not a {kind}" if found else f"not a {kind}"
            raise InputError(f"this is {what}, and would be overwritten: use another name")
    if usual and suffix not in usual and _FORMATS.fullmatch(suffix):
        raise InputError(f"a {kind} is not a {suffix} file: end its name in {usual[0]}")


def reserve(path: PathLike | None, kind: Output) -> None:
    """Refuse before any work what `write_atomically` would, and any later reading of the file."""
    if path is None:
        return
    with naming(path):
        _require_writable(path, kind)
        if job := _job.get():
            if os.path.realpath(path) in map(os.path.realpath, job.outputs):
                raise InputError("two outputs must go to different files")
            job.outputs.append(path)


def write_atomically(path: PathLike, data: bytes, kind: Output) -> None:
    """Replace the file in one step, so that a failure leaves the earlier file whole."""
    with naming(path):
        _require_writable(path, kind)
        if _is_packed(path):
            data = gzip.compress(data, compresslevel=6, mtime=0)
        if os.path.exists(path) and not os.path.isfile(path):
            Path(path).write_bytes(data)  # A pipe or a device must not be replaced.
            return
        target = Path(path).resolve()
        draft = target.with_name(f".{os.urandom(8).hex()}.part")
        try:
            with draft.open("xb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
