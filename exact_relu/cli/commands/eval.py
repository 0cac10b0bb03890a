import math
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

import exact_relu as xr
from exact_relu.cli import options
from exact_relu.cli.job import job
from exact_relu.cli.output import complain, print_json
from exact_relu.cli.progress import clear_progress
from exact_relu.kernel.budget import checkpoint
from exact_relu.kernel.errors import InputError

if TYPE_CHECKING:
    from exact_relu.network.core import Network


def _points(network: "Network", at: list[str] | None, path: Any) -> tuple[list, tuple[str, ...]]:
    """A row for each point, and notes on how the file was read."""
    if not at:
        table = xr.read_table(path).require_columns(network.inputs, "one for each input")
        return table.rows, table.notes
    try:
        points = [tuple(map(xr.rational, options.coordinates(point))) for point in at]
        if wrong := [len(point) for point in points if len(point) != network.inputs]:
            raise InputError(f"the network has {network.inputs} inputs, but got {wrong[0]} values")
    except InputError as error:
        raise InputError(f"--at: {error}") from None
    return points, ()


def _over_time(
    network: "Network", path: Path, output: int | None, arithmetic: str | None
) -> tuple[list[list], tuple[str, ...]]:
    """A row of outputs for each time, and notes on how the file was read."""
    if network.state is None:
        raise InputError("the network has no state: use --points, not --sequence")
    shown, inputs = network.outputs - network.state, network.inputs - network.state
    if output is not None and not 0 <= output < shown:
        raise InputError(f"there is no output {output}: they are 0 to {shown - 1}")
    table = xr.read_table(path).require_columns(inputs, "one for each input but the state")
    rows = network.simulate(table.rows, arithmetic)
    return rows if output is None else [[row[output]] for row in rows], table.notes


def _spread(rows: list[list], enclosures: list[list[tuple]]) -> str:
    """How far the other runs may be from the stated one."""
    from exact_relu.kernel.numbers import decimal_above

    pairs = list(zip(chain(*rows), chain(*enclosures), strict=True))
    if any(hi == math.inf for _, (_, hi) in pairs):
        return "Another run may overflow."
    reach = max(max(hi - value, value - lo) for value, (lo, hi) in pairs)
    return f"Every run is within {decimal_above(reach, 3)} of it." if reach else "Every run agrees."


@job()
def command(
    path: options.NetworkFile,
    at: Annotated[
        list[str] | None, Option(metavar="POINT", help="The inputs, such as 0.5,1/3.")
    ] = None,
    points: Annotated[
        Path | None, Option(metavar="DATA", help="CSV or .npy, with a row for each point.")
    ] = None,
    sequence: Annotated[
        Path | None, Option(metavar="DATA", help="For a recurrent network: a row for each time.")
    ] = None,
    arithmetic: options.Arithmetic = None,
    no_saturation: options.NoSaturation = False,
    output: options.OutputIndex = None,
    units: options.Units = None,
    as_json: options.AsJson = False,
) -> int:
    """Evaluate a network exactly, or as it runs.

    Give --at, --points or --sequence. A ~ marks a shortened number, which --json gives in full.
    For runs, the outputs are those of the stated run, and --json also encloses every run.
    """
    from exact_relu.kernel.numbers import readable
    from exact_relu.network.arithmetic import as_arithmetic

    if sum(map(bool, (at, points, sequence))) != 1:
        raise InputError("give one of --at, --points and --sequence")
    # Over time, the outputs that are not asked for may still be needed as the state.
    network = options.open_network(path, None if sequence else output, units)
    name = as_arithmetic(network.arithmetic if arithmetic is None else arithmetic)
    enclosures = None
    if sequence:
        rows, notes = _over_time(network, sequence, output, name)
    else:
        inputs, notes = _points(network, at, points)
        rows = network.evaluate(inputs, name)
        if name != "real" or (as_json and not network.block.is_exact):
            enclosures = network.enclose(inputs, name, no_saturation)
    if name != "real":
        own = "the file's own types" if name == "file" else name
        spread = f" {_spread(rows, enclosures)}" if enclosures else ""
        notes += (f"This is the stated run in {own}, which rounds its inputs too.{spread}",)
    clear_progress()
    if as_json:
        fields = {"values": rows, "arithmetic": name, "network": network.known_sizes()}
        # An infinite end is written as null.
        fields |= {"enclosures": enclosures} if enclosures else {}
        print_json(fields | ({"notes": notes} if notes else {}))
    else:
        for note in notes:
            complain(note, 0)  # On standard error, so that the values can be piped.
        lines = []
        for row in rows:
            checkpoint()  # Shortening a number of millions of digits takes seconds.
            lines.append(", ".join(map(readable, row)))
        print("\n".join(lines))
    return 0
