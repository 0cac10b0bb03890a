"""What every command shares: its time limit, its workers, its certificate and its printing."""

import inspect
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from exact_relu.cli.options import AsJson, CertificateFile, StoredProof
from exact_relu.cli.output import EXIT_STATUS, fail, print_json, show
from exact_relu.formats.files import guarding_inputs, hashing_inputs, reserve, write_atomically
from exact_relu.kernel.budget import DEFAULT_TIMEOUT, time_limit
from exact_relu.kernel.errors import InputError, OutOfBudget
from exact_relu.search.workers import using

if TYPE_CHECKING:
    from exact_relu.result import Result

MAX_WORKERS = 1024

Timeout = Annotated[
    float, Option("--timeout", metavar="SECONDS", help="End undecided after this long.")
]
Workers = Annotated[int, Option("--workers", metavar="N", help="Use this many processes.")]
Scheduler = Annotated[
    str | None, Option("--scheduler", metavar="ADDRESS", help="Use this Dask scheduler's workers.")
]
Body = Callable[..., "Result | int"]


@contextmanager
def working(workers: int, scheduler: str | None) -> Iterator[None]:
    """Run the enclosed job on the workers that the options ask for."""
    if not 1 <= workers <= MAX_WORKERS:
        raise InputError(f"--workers is from 1 to {MAX_WORKERS:,}, not {workers}")
    if workers == 1 and scheduler is None:
        yield
        return
    if workers > 1 and scheduler is not None:
        raise InputError("give either --workers or --scheduler")
    from exact_relu.cli.workers import dask_cluster, local_processes

    started = local_processes(workers) if scheduler is None else dask_cluster(scheduler)
    with started as executor, using(executor):
        yield


def _save(certificate: bytes, read: dict[Path, str], out: Path) -> None:
    from exact_relu.formats.documents import labelled

    write_atomically(out, labelled(certificate, read) if read else certificate, "certificate")


def job(*, certificate: bool = False, parallel: bool = False) -> Callable[[Body], Body]:
    """Give a command --json and --timeout, -o and --from with `certificate`, and maybe workers.

    The command returns a `Result`, or prints for itself and returns the exit status. It passes
    `time_left()` as the library's timeout, and gets `out` and `as_json` if it has such parameters.
    If it has the parameter `timeout`, the option and the time limit are its own.
    With `certificate` it must have the parameter `stored`, for the file of --from.
    """
    absent = ([] if certificate else ["out", "stored"]) + (
        [] if parallel else ["workers", "scheduler"]
    )

    def decorate(body: Body) -> Body:
        own = inspect.signature(body).parameters

        def command(
            *,
            out: CertificateFile = None,
            stored: StoredProof = None,
            as_json: AsJson = False,
            timeout: Timeout = DEFAULT_TIMEOUT,
            workers: Workers = 1,
            scheduler: Scheduler = None,
            **arguments: Any,
        ) -> int:
            offered = {"out": out, "as_json": as_json, "timeout": timeout}
            arguments |= {name: value for name, value in offered.items() if name in own}
            arguments |= {"stored": stored} if certificate else {}
            try:
                with guarding_inputs():
                    reserve(out, "certificate")
                    seconds = math.inf if "timeout" in own else timeout
                    hashing: Any = hashing_inputs() if out and not stored else nullcontext({})
                    with time_limit(seconds), working(workers, scheduler), hashing as read:
                        result = body(**arguments)
                    # A verdict that was reached in time is kept, however long it takes to write.
                    if isinstance(result, int):
                        return result
                    if (output := arguments.get("output")) is not None:
                        result = result.noting(f"The network is the file's output {output} alone.")
                    if out is not None and result.certificate is not None:
                        _save(result.certificate.data, read, out)
                    return show(result, as_json, out)
            except OutOfBudget as error:
                if as_json:
                    print_json({"verdict": "undecided"})
                elif certificate:
                    print(f"undecided: {error}")
                return EXIT_STATUS["undecided"] if certificate else fail(error)

        # Typer reads the options from the signature, and the help from the docstring.
        *shared, _ = inspect.signature(command).parameters.values()
        parameters = dict(own) | {p.name: p for p in shared if p.name not in (*absent, *own)}
        keywords = [p.replace(kind=p.KEYWORD_ONLY) for p in parameters.values()]
        command.__signature__ = inspect.Signature(keywords)  # type: ignore[attr-defined]
        command.__doc__ = body.__doc__
        return command

    return decorate
