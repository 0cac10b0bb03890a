"""One HTML page about a result, which needs no other file and runs no script."""

import base64
import hashlib
import shlex
from collections.abc import Callable, Iterator
from functools import partial
from html import escape
from importlib.resources import files
from string import Template
from typing import Any

from exact_relu.formats.files import PathLike, write_atomically
from exact_relu.kernel.errors import InputError
from exact_relu.kernel.numbers import Rational, decimal_above, decimal_below
from exact_relu.plots.canvas import picture_bytes
from exact_relu.plots.results import draw_claim, drawing_for
from exact_relu.result import Result
from exact_relu.search.regions.regions import regions
from exact_relu.statements.phrases import readable_point

MAX_DRAWN_REGIONS = 50_000


def _rows(result: Result) -> Iterator[tuple[str, str]]:
    for name, rounded in (("lower", decimal_below), ("upper", decimal_above)):
        if (value := result.facts.get(name)) is not None:
            yield f"{name} bound", rounded(value, 12)
    for name in ("count", "bits"):
        if result.facts.get(name) is not None:
            yield name, decimal_below(Rational(result.facts[name]), 15)
    if result.counterexample is not None:
        yield "counterexample", readable_point(result.facts["counterexample"])
    if result.network is not None:
        yield from ((name, f"{size:,}") for name, size in result.network.known_sizes().items())


def _drawing(result: Result, claim: Any) -> Callable[[Any], object] | None:
    if claim.kind == "regions" and result.network is not None:
        free_inputs = sum(lo < hi for lo, hi in claim.domain)
        if 1 <= free_inputs <= 2 and claim.count <= MAX_DRAWN_REGIONS:
            return regions(result.network, claim.domain).plot
    return partial(draw_claim, claim) if drawing_for(claim) else None


def _figure(draw: Callable[[Any], object] | None) -> str:
    if draw is None:
        return ""
    try:
        picture = base64.b64encode(picture_bytes(draw, "png", dpi=150)).decode()
    except InputError as error:
        return f"<p>There is no picture: {escape(str(error))}.</p>"
    caption = "The picture illustrates the claim, and is no part of its proof."
    image = f'<img alt="A plot of the claim" src="data:image/png;base64,{picture}">'
    return f"<figure>{image}<figcaption>{caption}</figcaption></figure>"


def write_report(result: Result, path: PathLike, name: str = "certificate.json") -> None:
    """Write the page for a proved or refuted result. `name` is its certificate's file name."""
    if not isinstance(result, Result):
        raise InputError(f"expected a Result, as from xr.check, got a {type(result).__name__}")
    if result.certificate is None:
        raise InputError("an undecided result has no certificate to report on")
    template = files(__package__).joinpath("page.html").read_text(encoding="utf-8")
    page = Template(template).substitute(
        title=escape(f"{name}: {result.verdict}"),
        claim=result._repr_html_(),
        rows="".join(f"<tr><th>{label}<td>{escape(text)}" for label, text in _rows(result)),
        figure=_figure(_drawing(result, result.certificate.claim)),
        whole=escape(result.in_full()),
        command=escape(shlex.join(["certify", "check", name])),
        digest=hashlib.sha256(result.certificate.data).hexdigest(),
    )
    write_atomically(path, page.encode(errors="replace"), "report")
