"""Printing results, for people and as JSON."""

import errno
import sys
import traceback
from math import inf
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


def diagnosis(error: BaseException) -> tuple[str, int]:
    """Why there is no verdict, and the exit status."""
    match error:
        case InputError():
            return str(error), EXIT_BAD_INPUT
        case InvalidCertificate():
            return f"invalid certificate: {error}", EXIT_INVALID
        case OutOfBudget():
            return f"undecided: {error}", EXIT_STATUS["undecided"]
        case MemoryError():
            return diagnosis(OutOfBudget("the memory ran out"))
        case KeyboardInterrupt():
            return "interrupted", EXIT_INTERRUPTED
        case OSError(filename=None) if error.errno in _OUTPUT_FAILURES:
            return f"cannot write the output: {error.strerror}", EXIT_BAD_INPUT
    *_, frame = traceback.extract_tb(error.__traceback__)
    place = f"{Path(frame.filename).name}, line {frame.lineno}"
    return f"unexpected {type(error).__name__}: {error} ({place})", EXIT_UNEXPECTED


def fail(error: BaseException) -> int:
    """Say why there is no verdict, and return the exit status."""
    return complain(*diagnosis(error))


def print_json(fields: dict[str, Any]) -> None:
    """Counts are JSON integers, and rationals are exact strings."""
    import msgspec

    from exact_relu.formats.documents import write_json
    from exact_relu.kernel.numbers import Rational

    if (count := fields.get("count")) is not None:  # Python prints no `int` of over 4,300 digits.
        fields = fields | {"count": msgspec.Raw(str(Rational(count)))}
    print(write_json(fields).decode(), end="")


def readable_sizes(sizes: dict[str, int]) -> str:
    return "network: " + ", ".join(f"{name} {size:,}" for name, size in sizes.items())


def _is_about_networks(result: "Result") -> bool:
    return result.network is not None or result.kind.startswith("family")


def fields_of(result: "Result") -> dict[str, Any]:
    """What --json says of a result."""
    fields = {"verdict": result.verdict, "kind": result.kind, **result.facts}
    fields |= {name: str(value) for name, value in fields.items() if value in (-inf, inf)}
    if _is_about_networks(result):
        fields["arithmetic"] = result.arithmetic
    if result.network is not None:
        fields["network"] = result.network.known_sizes()
    fields["statement"] = result.statement
    if result.certificate is not None:
        from exact_relu.formats.whole_claim import whole_claim

        fields["claim"] = whole_claim(result.certificate.claim)
    return fields | ({"notes": result.notes} if result.notes else {})


def show(result: "Result", as_json: bool, out: Path | None = None) -> int:
    """Print the result and where its certificate went, and return the exit status."""
    clear_progress()
    if as_json:
        print_json(fields_of(result))
        return EXIT_STATUS[result.verdict]
    print(result)
    if result.network is not None:
        print(readable_sizes(result.network.known_sizes()))
    if _is_about_networks(result) and result.certificate and result.arithmetic == "real":
        print("This is about exact real arithmetic, not a floating-point run of the network.")
    if out is not None:
        print(f"certificate: {out if result.certificate else 'none, as there is no verdict'}")
    return EXIT_STATUS[result.verdict]
