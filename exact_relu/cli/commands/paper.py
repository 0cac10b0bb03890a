from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import exact_relu as xr
from exact_relu.cli import options
from exact_relu.cli.job import job
from exact_relu.cli.output import EXIT_STATUS, print_json
from exact_relu.cli.progress import clear_progress
from exact_relu.formats.files import reserve
from exact_relu.kernel.budget import time_left


@job()
def command(
    result: Annotated[
        list[str] | None,
        Argument(metavar="[RESULT]", help="Such as 'Lemma 7', C.3, '(4.9)', siegel or pan."),
    ] = None,
    folder: Annotated[
        Path | None, Option("-o", metavar="FOLDER", help="Write the certificates to this folder.")
    ] = None,
    as_json: options.AsJson = False,
) -> int:
    """Show what holds in the two papers.

    The exit status is 0 if every result has its expected status.
    """
    reserve(folder, "folder")
    audit = xr.audit(" ".join(result or []), timeout=time_left())
    written = None if folder is None else audit.save(folder)
    outcomes = {finding.outcome for finding in audit.surprises}
    unfinished = outcomes == {"undecided"}
    clear_progress()
    if as_json:
        print_json(({"verdict": "undecided"} if unfinished else {}) | audit.to_json())
    else:
        print(
            audit, *([] if folder is None else [f"certificates: {written} in {folder}"]), sep="\n"
        )
    if not outcomes:
        return 0
    return EXIT_STATUS["undecided" if unfinished else "refuted"]
