"""The commands, gathered into one program."""

import importlib
from typing import Annotated

import typer

from exact_relu.cli import commands
from exact_relu.cli.parsing import Command, Program
from exact_relu.kernel.errors import InputError

COMMANDS = (
    *("approx", "lookup", "bits", "system"),
    *("values", "error", "rounding", "quantize", "regions", "range", "lipschitz", "monotone"),
    *("pieces", "property", "robust", "entropy", "paper"),
    *("check", "eval", "info", "convert", "report", "export"),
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

    The exit status is 0 for proved, 1 for refuted, 2 for bad input, 3 for undecided, 4 for an
    invalid certificate, and 5 for an unexpected error.
    """


def _application(wanted: str | None) -> typer.Typer:
    app = typer.Typer(
        cls=Program, rich_markup_mode=None, add_completion=False, pretty_exceptions_enable=False
    )
    app.callback(context_settings={"help_option_names": ["-h", "--help"]})(_program)
    for name in [wanted] if wanted in COMMANDS else COMMANDS:
        module = importlib.import_module(f"{commands.__name__}.{name}")
        app.command(name, cls=Command)(module.command)
    return app


def invoke(arguments: list[str]) -> int:
    # Calling the application would turn a closed pipe into status 1, which means "refuted".
    program = typer.main.get_command(_application(arguments[0]))
    try:
        with program.make_context("certify", list(arguments)) as context:
            return program.invoke(context)
    except typer.Exit as early:
        return early.exit_code
    except typer.TyperException as error:
        raise InputError(error.format_message()) from None
