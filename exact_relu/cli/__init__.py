"""The `certify` command: argument parsing and printing, nothing else."""

import importlib
import io
import os
import sys
from contextlib import suppress
from typing import Annotated

import typer

from exact_relu.cli import commands
from exact_relu.cli.output import EXIT_BAD_INPUT, complain, fail
from exact_relu.cli.parsing import Command
from exact_relu.cli.progress import showing_progress
from exact_relu.kernel.errors import InputError, InvalidCertificate, OutOfBudget

COMMANDS = (
    *("approx", "lookup", "bits", "system"),
    *("values", "error", "quantize", "regions", "range", "lipschitz", "property"),
    *("entropy", "paper"),
    *("check", "eval", "info", "convert", "report"),
)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print("exact-relu", version("exact-relu"))
        raise typer.Exit


def _program(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Build ReLU networks in exact arithmetic, and prove things about them.

    The exit status is 0 for proved, 1 for refuted, 2 for bad input, 3 for undecided, and 4 for an
    invalid certificate.
    """


def _application(wanted: str | None) -> typer.Typer:
    app = typer.Typer(rich_markup_mode=None, add_completion=False, pretty_exceptions_enable=False)
    app.callback(context_settings={"help_option_names": ["-h", "--help"]})(_program)
    for name in [wanted] if wanted in COMMANDS else COMMANDS:
        module = importlib.import_module(f"{commands.__name__}.{name}")
        app.command(name, cls=Command)(module.command)
    return app


def run(arguments: list[str]) -> int:
    """Run `certify` with these arguments, and return its exit status."""
    arguments = arguments or ["--help"]
    try:
        with showing_progress():
            return _application(arguments[0])(arguments, "certify", standalone_mode=False) or 0
    except (InputError, InvalidCertificate, OutOfBudget) as error:
        return fail(error)
    except MemoryError:
        return fail(OutOfBudget("the memory ran out"))
    except (KeyboardInterrupt, typer.Abort):
        return complain("interrupted", 130)
    except typer.TyperException as error:
        return complain(error.format_message(), EXIT_BAD_INPUT)


def main() -> None:
    # Cores come from --workers. Threads of BLAS would compete with them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    status = run(sys.argv[1:])
    # A failure to write has been reported. Python would report it again as it exits.
    with suppress(OSError):
        if sys.stdout is not None:
            sys.stdout.close()
    sys.exit(status)
