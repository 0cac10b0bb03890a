import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

import exact_relu as xr
from exact_relu.cli import options
from exact_relu.cli.job import job
from exact_relu.cli.output import EXIT_STATUS, diagnosis, fields_of, print_json
from exact_relu.cli.progress import clear_progress
from exact_relu.formats.files import extension, reserve
from exact_relu.formats.vnncomp import COLUMNS, write_result, write_table
from exact_relu.kernel.budget import DEFAULT_TIMEOUT
from exact_relu.kernel.errors import InputError

if TYPE_CHECKING:
    from collections.abc import Iterable

    from exact_relu.prove.instances import Attempt


def _report(attempts: "Iterable[Attempt]", table: Path | None, as_json: bool) -> int:
    """Print each attempt as it ends, keep the table up to date, and return the greatest status."""
    rows, statuses = [], []
    for attempt in attempts:
        instance, outcome, seconds = attempt
        row = instance.network, instance.spec, attempt.answer, round(seconds, 3)
        rows.append(row)
        if table is not None:
            write_table(table, rows)
        line = f"{attempt.answer:7} {seconds:7.2f} s  {instance.network}  {instance.spec}"
        fields: dict[str, object] = {"instance": dict(zip(COLUMNS, row, strict=True))}
        if isinstance(outcome, Exception):
            fields["error"], status = diagnosis(outcome)
            line += f"  ({fields['error']})"
        else:
            status = EXIT_STATUS[outcome.verdict]
            if as_json:
                fields |= fields_of(outcome)
        clear_progress()
        if as_json:
            print_json(fields)
        else:
            print(line)
        print(end="", flush=True)
        statuses.append(status)
    return max(statuses)


def _write(result: "xr.Result", path: Path) -> None:
    from exact_relu.kernel.linear.property_violated import PropertyViolated
    from exact_relu.prove.instances import answer

    if result.certificate and isinstance(claim := result.certificate.claim, PropertyViolated):
        write_result(path, "sat", claim.counterexample, tuple(lo for lo, _ in claim.outputs))
    else:
        write_result(path, answer(result))


@job(certificate=True, parallel=True)
def command(
    net: Annotated[
        Path, Argument(metavar="NET", help="A network file, a certificate, or an instances.csv.")
    ],
    spec: Annotated[
        Path | None, Argument(metavar="[SPEC.vnnlib]", help="Describes the unsafe set.")
    ] = None,
    arithmetic: options.Arithmetic = None,
    no_saturation: options.NoSaturation = False,
    step: options.Step = False,
    output: options.OutputIndex = None,
    units: options.Units = None,
    result_file: Annotated[
        Path | None,
        Option("--result", metavar="FILE", help="Write VNN-COMP's result, or a table of them."),
    ] = None,
    stored: options.StoredProof = None,
    out: options.CertificateFile = None,
    as_json: options.AsJson = False,
    timeout: Annotated[
        float | None,
        Option(
            metavar="SECONDS",
            help=f"End undecided after this long: by default {DEFAULT_TIMEOUT:g}, or a row's own.",
        ),
    ] = None,
) -> "xr.Result | int":
    """Prove or refute a VNN-LIB property, or a list of them.

    Proved means that no input is unsafe (unsat). Refuted comes with one that is (sat). For a list,
    the exit status is the greatest of its instances'.
    """
    if spec is None and extension(net) != ".csv":
        raise InputError("give a network and a VNN-LIB property, or an instances.csv")
    if result_file is not None and (extension(result_file) == ".csv") != (spec is None):
        raise InputError("--result takes a .txt file for one property, and a .csv file for a list")
    if spec is None:
        if out is not None or stored is not None:
            raise InputError("-o and --from are for one property, and not for a list of instances")
        reserve(result_file, "table of results")
        most = math.inf if timeout is None else timeout
        attempts = xr.prove_instances(
            net,
            arithmetic=arithmetic,
            no_saturation=no_saturation,
            step=step,
            output=output,
            units=units,
            timeout=most,
        )
        return _report(attempts, result_file, as_json)
    reserve(result_file, "result")
    timeout = DEFAULT_TIMEOUT if timeout is None else timeout
    result = xr.prove_property(
        net,
        spec,
        output=output,
        units=units,
        arithmetic=arithmetic,
        no_saturation=no_saturation,
        step=step,
        certificate=stored,
        timeout=timeout,
    )
    if result_file is not None:
        _write(result, result_file)
    return result
