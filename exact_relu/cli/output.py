"""Printing results, for people and as JSON."""

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from exact_relu.cli.progress import clear_progress
from exact_relu.kernel.errors import InputError, InvalidCertificate, OutOfBudget

if TYPE_CHECKING:
    from exact_relu.result import Result

EXIT_STATUS = {"proved": 0, "refuted": 1, "undecided": 3}
EXIT_BAD_INPUT = 2
EXIT_INVALID = 4


def complain(message: object, status: int) -> int:
    clear_progress()
    print("certify:", " ".join(str(message).splitlines()), file=sys.stderr)
    return status


def fail(error: Exception) -> int:
    """Say why there is no verdict, and return the exit status."""
    if isinstance(error, InvalidCertificate):
        return complain(f"invalid certificate: {error}", EXIT_INVALID)
    if isinstance(error, OutOfBudget):
        return complain(f"undecided: {error}", EXIT_STATUS["undecided"])
    return complain(error, EXIT_BAD_INPUT)


def print_json(fields: dict[str, Any]) -> None:
    """Counts are JSON integers, and rationals are exact strings."""
    from exact_relu.kernel.document import write_json

    print(write_json(fields).decode(), end="")


def readable_sizes(sizes: dict[str, int]) -> str:
    return "network: " + ", ".join(f"{name} {size:,}" for name, size in sizes.items())


def protect(out: Path | None, *sources: Path | None, folder: bool = False) -> None:
    """Refuse, before any work, an output file that is also an input or cannot be written."""
    if out is None:
        return
    if not out.resolve().parent.is_dir():
        raise InputError(f"{out}: its folder does not exist")
    if out.exists() and out.is_dir() != folder:
        raise InputError(f"{out}: this is {'not ' if folder else ''}a folder")
    if not os.access(out if out.exists() else out.resolve().parent, os.W_OK):
        raise InputError(f"{out}: there is no permission to write it")
    if out.exists() and any(s is not None and s.exists() and out.samefile(s) for s in sources):
        raise InputError(f"{out}: this is an input, and would be overwritten")


def finish(result: "Result", out: Path | None, as_json: bool) -> int:
    """Write the certificate if asked to, print the result, and return the exit status."""
    if out is not None and result.certificate is not None:
        result.save(out)
    clear_progress()
    sizes = {} if result.network is None else {"network": result.network.known_sizes()}
    if as_json:
        fields = {"verdict": result.verdict, "kind": result.kind, **result.facts, **sizes}
        print_json(fields | ({"notes": result.notes} if result.notes else {}))
        return EXIT_STATUS[result.verdict]
    print(result)
    if sizes:
        print(readable_sizes(sizes["network"]))
        if result.certificate is not None:
            print("This is about exact real arithmetic, not a floating-point run of the network.")
    if out is not None:
        print(f"certificate: {out if result.certificate else 'none, as there is no verdict'}")
    return EXIT_STATUS[result.verdict]
