"""A result as a file for another program: a theorem for LaTeX, or a proof for Lean."""

from exact_relu.formats.files import PathLike, extension, naming, write_atomically
from exact_relu.kernel.errors import InputError
from exact_relu.result import Result

_MARK = "Written by certify export."
"""The comment that opens each file. A file without it is somebody's own, and is not replaced."""


def require_format(path: PathLike, native_decide: bool) -> None:
    with naming(path):
        if extension(path) not in (".tex", ".lean"):
            raise InputError("end the name of an export in .tex or .lean")
        if native_decide and extension(path) == ".tex":
            raise InputError("native_decide is for a .lean file")


def write_export(result: Result, path: PathLike, native_decide: bool) -> None:
    require_format(path, native_decide)
    if result.certificate is None:
        raise InputError(f"{path}: an undecided result has no theorem to export")
    if extension(path) == ".tex":
        from exact_relu.export.latex import document

        text = f"% {_MARK}\n{document(result.certificate.claim)}"
    else:
        from exact_relu.export.lean import lean_text

        text = f"-- {_MARK}\n{lean_text(result, native_decide)}"
    write_atomically(path, text.encode(), "LaTeX or Lean export")
