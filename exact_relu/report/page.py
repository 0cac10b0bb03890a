"""One HTML page about a result, which needs no other file and runs no script."""

import base64
import hashlib
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from html import escape
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path
from string import Template
from typing import Any, cast

from exact_relu.formats.documents import sources_of
from exact_relu.formats.files import PathLike, hashing_inputs, write_atomically
from exact_relu.formats.whole_claim import whole_claim
from exact_relu.kernel.budget import DEFAULT_TIMEOUT
from exact_relu.kernel.certificate import Certificate, Source, Theorem
from exact_relu.kernel.errors import InputError, InvalidCertificate, OutOfBudget
from exact_relu.network.domain import Domain
from exact_relu.plots.canvas import Picture
from exact_relu.plots.results import picture_of
from exact_relu.prove.check import check
from exact_relu.report import facts
from exact_relu.report.evidence import Models
from exact_relu.result import Result, reply_to, result_of
from exact_relu.search.regions.regions import Regions
from exact_relu.statements.within import within_query

MAX_DRAWN_REGIONS = 50_000
ROLES = {"network": "Model", "against": "Other model"}
LONG_POINT = re.compile(r"\(((?:[-~\d][^(), ]*, ){6})(?:[-~\d][^(), ]*, ){18,}[^(), ]+\)")
"""Only its start is shown in the words of a claim, as the claim in full has the rest."""


def _row(cells: Iterable[str], tag: str = "td") -> str:
    return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells) + "</tr>\n"


def _inputs(rows: list[list[str]]) -> str:
    if not rows:
        return ""
    return f"<h2>Inputs</h2>\n<table>{_row(rows[0], 'th')}{''.join(map(_row, rows[1:]))}</table>"


def _file(role: str, name: str, digest: str, remark: str) -> str:
    return (
        f"<tr><td>{role}</td><td><bdi>{escape(name)}</bdi><br>"
        f"<code>SHA-256 {escape(digest)}</code><br>{remark}</td></tr>\n"
    )


def _files(certificate: Certificate, own: Source, models: Models) -> Iterator[str]:
    """What was checked, and apart from that what the certificate only says."""
    fields, checked = whole_claim(certificate.claim), list[Source]()
    for role, title in ROLES.items():
        if model := models.files.get(role):
            checked += model.sources
            first, *weights = model.sources
            part = "" if models.output is None else f", with only output {models.output} kept"
            units = "" if models.units is None else f", in {escape(models.units)} units"
            step = "one step of " * models.mean_one_step(certificate.claim)
            remark = f"Checked: the claim is about {step}the network in this file{part}{units}."
            yield _file(title, first.name, first.sha256, remark)
            for data in weights:
                yield _file("Its weights", data.name, data.sha256, "Checked with the model.")
        elif role in fields:
            remark = f"<b>No file was checked against it.</b> For that, give --{role} to report."
            digest = fields[role].removeprefix("sha256:")
            yield _file(title, "The network that the certificate holds, as JSON", digest, remark)
    yield _file("Certificate", own.name, own.sha256, "Checked: the kernel accepted its claim.")
    for source in certificate.sources:
        if source not in checked:
            remark = "<b>Not checked.</b> The certificate only says that it was made from this."
            yield _file("Label", source.name, source.sha256, remark)


def _picture(result: Result, certificate: Certificate) -> Picture | None:
    claim: Any = certificate.claim
    if claim.kind == "regions" and result.network is not None:
        free_inputs = sum(lo < hi for lo, hi in claim.domain)
        if 1 <= free_inputs <= 2 and claim.count <= MAX_DRAWN_REGIONS:
            found = Regions(result.network, Domain(claim.domain, claim.names, where=claim.where))
            return Picture([found.plot], "The activation regions.")
    return picture_of(certificate)


def _figure(result: Result, certificate: Certificate) -> str:
    try:
        if (picture := _picture(result, certificate)) is None:
            return ""
        png, caption = base64.b64encode(picture.png()).decode(), escape(picture.caption)
    except (InputError, OutOfBudget) as error:
        return f"<p>There is no picture: {escape(str(error))}.</p>"
    image = f'<img alt="A plot of the claim" src="data:image/png;base64,{png}">'
    caution = "The picture illustrates the claim, and is no part of its proof."
    return f"<figure>{image}<figcaption>{caption} {caution}</figcaption></figure>"


def _notes(notes: Sequence[str]) -> str:
    return "".join(f"<p class=note>{escape(note)}</p>" for note in notes)


def _page(result: Result, certificate: Certificate, own: Source, path: Path, models: Models) -> str:
    claim = certificate.claim
    words = reply_to(claim, query).statement if (query := within_query(claim)) else result.statement
    subject = models.files["network"].sources[0] if models.files else own
    template = files(__package__).joinpath("page.html").read_text(encoding="utf-8")
    return Template(template).substitute(
        subject=escape(subject.name),
        verdict=result.verdict,
        version=escape(version("exact-relu")),
        claim=escape(LONG_POINT.sub(r"(\1...)", words)),
        notes=_notes(result.notes),
        summary="".join(map(_row, facts.summary(result, claim))),
        inputs=_inputs(facts.inputs(claim)),
        figure=_figure(result, certificate),
        files="".join(_files(certificate, own, models)),
        command=escape(models.command(claim, path)),
        status=int(not result),
        whole=escape(result.in_full()),
    )


def write_report(
    result: Result | PathLike,
    path: PathLike,
    name: str = "certificate.json",
    *,
    network: PathLike | None = None,
    against: PathLike | None = None,
    output: int | None = None,
    units: str | None = None,
    timeout: float = DEFAULT_TIMEOUT,
) -> Result:
    """Write the page for a result that is to be saved as `name`, or for a certificate's file.

    The page names the files `network` and `against`, read with `output` and `units`, and gives
    their SHA-256. If the claim is not about them, this raises `InvalidCertificate`.
    A file is checked first, and gets no page if that ends undecided. Returns the result.
    """
    models, stored = Models.read(network, against, output, units), None
    if isinstance(result, str | os.PathLike):
        with hashing_inputs() as digests:
            stored, result = Path(result), check(result, timeout=timeout)
    elif not isinstance(result, Result):
        raise InputError(f"expected a Result or a path, got a {type(result).__name__}")
    if (certificate := result.certificate) is None:
        if stored:
            return result
        raise InputError("an undecided result has no certificate to report on")
    if not stored:
        digests = {Path(name): hashlib.sha256(certificate.data).hexdigest()}
    try:
        models.require_subject_of(certificate.claim)
    except InvalidCertificate as error:
        raise InvalidCertificate(f"{stored or name}: {error}") from None
    # A result may be worded for a narrower question than its certificate answers.
    [own], whole = sources_of(digests), result_of(cast(Theorem, result.theorem))
    page = _page(whole.noting(*result.notes), certificate, own, stored or Path(name), models)
    write_atomically(path, page.encode(errors="replace"), "report")
    return result
