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


def _outputs(
    network: "Network", at: list[str] | None, points: Any, sequence: Any
) -> tuple[list[list], tuple[str, ...]]:
    """A row of outputs for each point or time, and notes on how the file was read."""
    if at:
        try:
            return [network(options.coordinates(point)) for point in at], ()
        except InputError as error:
            raise InputError(f"--at: {error}") from None
    if points:
        table = xr.read_table(points).require_columns(network.inputs, "one for each input")
        return network.evaluate(table.rows), table.notes
    if network.state is None:
        raise InputError("the network has no state: use --points, not --sequence")
    inputs = network.inputs - network.state
    table = xr.read_table(sequence).require_columns(inputs, "one for each input but the state")
    return network.simulate(table.rows), table.notes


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
    output: options.OutputIndex = None,
    units: options.Units = None,
    as_json: options.AsJson = False,
) -> int:
    """Evaluate a network exactly.

    Give --at, --points or --sequence. A ~ marks a shortened number, which --json gives in full.
    """
    from exact_relu.kernel.numbers import readable

    if sum(map(bool, (at, points, sequence))) != 1:
        raise InputError("give one of --at, --points and --sequence")
    # Over time, the outputs that are not asked for may still be needed as the state.
    network = options.open_network(path, None if sequence else output, units)
    shown = network.outputs - (network.state or 0)
    if sequence and output is not None and not 0 <= output < shown:
        raise InputError(f"there is no output {output}: they are 0 to {shown - 1}")
    rows, notes = _outputs(network, at, points, sequence)
    if sequence and output is not None:
        rows = [[row[output]] for row in rows]
    clear_progress()
    if as_json:
        fields = {"values": rows, "network": network.known_sizes()}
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
