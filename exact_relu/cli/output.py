"""Printing results, for people and as JSON."""

import errno
import sys
import traceback
from pathlib import Path
from typing import TYPE_CHECKING, Any

from exact_relu.cli.progress import clear_progress
from exact_relu.kernel.errors import InputError, InvalidCertificate, OutOfBudget

if TYPE_CHECKING:
    from exact_relu.result import Result

EXIT_STATUS = {"proved": 0, "refuted": 1, "undecided": 3}
EXIT_BAD_INPUT = 2
EXIT_INVALID = 4
EXIT_UNEXPECTED = 5
EXIT_INTERRUPTED = 130

_OUTPUT_FAILURES = (errno.EPIPE, errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EBADF, errno.EIO)


def complain(message: object, status: int) -> int:
    clear_progress()
    print("certify:", " ".join(str(message).splitlines()), file=sys.stderr)
    return status


def fail(error: BaseException) -> int:
    """Say why there is no verdict, and return the exit status."""
    match error:
        case InputError():
            return complain(error, EXIT_BAD_INPUT)
        case InvalidCertificate():
            return complain(f"invalid certificate: {error}", EXIT_INVALID)
        case OutOfBudget():
            return complain(f"undecided: {error}", EXIT_STATUS["undecided"])
        case MemoryError():
            return fail(OutOfBudget("the memory ran out"))
        case KeyboardInterrupt():
            return complain("interrupted", EXIT_INTERRUPTED)
        case OSError(filename=None) if error.errno in _OUTPUT_FAILURES:
            return complain(f"cannot write the output: {error.strerror}", EXIT_BAD_INPUT)
    *_, frame = traceback.extract_tb(error.__traceback__)
    place = f"{Path(frame.filename).name}, line {frame.lineno}"
    return complain(f"unexpected {type(error).__name__}: {error} ({place})", EXIT_UNEXPECTED)


def print_json(fields: dict[str, Any]) -> None:
    """Counts are JSON integers, and rationals are exact strings."""
    from exact_relu.formats.documents import write_json

    print(write_json(fields).decode(), end="")


def readable_sizes(sizes: dict[str, int]) -> str:
    return "network: " + ", ".join(f"{name} {size:,}" for name, size in sizes.items())


def show(result: "Result", as_json: bool, out: Path | None = None) -> int:
    """Print the result and where its certificate went, and return the exit status."""
    clear_progress()
    sizes = {} if result.network is None else {"network": result.network.known_sizes()}
    if as_json:
        fields = {"verdict": result.verdict, "kind": result.kind, **result.facts, **sizes}
        fields["statement"] = result.statement
        if result.certificate is not None:
            from exact_relu.formats.whole_claim import whole_claim

            fields["claim"] = whole_claim(result.certificate.claim)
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
