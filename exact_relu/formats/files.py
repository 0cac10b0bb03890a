"""Reading and writing whole files, with errors that name the file."""

import gzip
import io
import os
import secrets
import shutil
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeAlias

from exact_relu.kernel.budget import checkpoint
from exact_relu.kernel.errors import InputError, quoted

PathLike: TypeAlias = str | os.PathLike[str]

MAX_FILE_BYTES = 2**31
_CHUNK_BYTES = 2**20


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
    size, data = os.path.getsize(path), io.BytesIO()
    with gzip.open(path) if _is_packed(path) else open(path, "rb") as file:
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


def write_atomically(path: PathLike, data: bytes) -> None:
    """Replace the file in one step, so that a failure leaves the earlier file whole."""
    with naming(path):
        if _is_packed(path):
            data = gzip.compress(data, compresslevel=6, mtime=0)
        if os.path.exists(path) and not os.path.isfile(path):
            Path(path).write_bytes(data)  # A pipe or a device must not be replaced.
            return
        target = Path(path).resolve()
        draft = target.with_name(f".{secrets.token_hex(8)}.part")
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
