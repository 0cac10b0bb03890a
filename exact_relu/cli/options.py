"""Arguments and options that several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

import exact_relu as xr

if TYPE_CHECKING:
    from exact_relu.network.core import Network

NetworkFile = Annotated[
    Path, Argument(metavar="NET", help="A network file, or a certificate (its network).")
]
DomainText = Annotated[
    str,
    Option("--domain", metavar="BOX", help="lo:hi for all inputs or each: -1:1 or v=0:5,T=1:2."),
]
Where = Annotated[
    list[str] | None,
    Option(
        "--where",
        metavar="CONSTRAINT",
        help="Only inputs with, say, 'x + y <= 1'. May be repeated.",
    ),
]
Relative = Annotated[bool, Option("--relative", help="Divide the error by the target's magnitude.")]
Bound = Annotated[str | None, Option("--bound", metavar="B", help="Prove or refute this bound.")]
Tolerance = Annotated[
    str | None,
    Option("--rtol", metavar="R", help="The relative gap allowed between the bounds found."),
]
Norm = Annotated[str, Option("--norm", metavar="P", help="inf, or the p of an L_p norm.")]
OutputIndex = Annotated[
    int | None,
    Option("--output", metavar="K", help="Use only this output of the network, counted from 0."),
]
Units = Annotated[
    str | None,
    Option("--units", metavar="raw|physical", help="For NNet files: raw takes the bare layers."),
]
Arithmetic = Annotated[
    str | None,
    Option(
        "--arithmetic",
        metavar="real|file|TYPE",
        help="Real numbers, or every run in the file's own types or in float64, float32, float16 "
        "or bfloat16.",
    ),
]
NoSaturation = Annotated[
    bool, Option("--no-saturation", help="Leave out the int8 kernels that saturate.")
]
Step = Annotated[
    bool, Option("--step", help="Of a recurrent network, one step: the state is among the inputs.")
]
CertificateFile = Annotated[
    Path | None, Option("-o", metavar="FILE", help="Write the certificate to this file.")
]
StoredProof = Annotated[
    Path | None,
    Option(
        "--from", metavar="CERT", help="Do not search: this certificate must answer, or exit 4."
    ),
]
AsJson = Annotated[bool, Option("--json", help="Print one JSON object.")]


def coordinates(point: str) -> list[str]:
    """A point may be typed as it is printed, in brackets."""
    point = point.strip()
    return (point[1:-1] if point[:1] + point[-1:] in ("()", "[]") else point).split(",")


def open_network(path: Path, output: int | None = None, units: str | None = None) -> "Network":
    network = xr.load(path, units=units)
    return network if output is None else network.output(output)


def open_step(path: Path, output: int | None, units: str | None, step: bool) -> "Network":
    """For a bound, which on a recurrent network must be asked of one step."""
    from exact_relu.network.arithmetic import require_step

    require_step(network := xr.load(path, units=units), step)
    return network if output is None else network.output(output)


def open_over_time(path: Path, output: int | None, units: str | None, step: bool) -> "Network":
    """Unless one step is meant, a recurrent network keeps its state beside the one output."""
    network = xr.load(path, units=units)
    return network if output is None else network.output(output, with_state=not step)


def open_other(path: Path, output: int | None, units: str | None) -> "Network":
    """A network to compare against. If it has one output, that serves for any --output."""
    network = xr.load(path, units=units)
    return network if output is None or network.outputs == 1 else network.output(output)
