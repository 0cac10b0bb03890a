"""The outcome of a question. Only the kernel's acceptance makes one proved or refuted."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from html import escape
from typing import Any, Literal

from exact_relu.exact import Exact
from exact_relu.formats.documents import write_certificate
from exact_relu.formats.files import PathLike, write_atomically
from exact_relu.formats.whole_claim import whole_text
from exact_relu.kernel.budget import DEFAULT_TIMEOUT, time_limit
from exact_relu.kernel.certificate import Certificate, Theorem, verify
from exact_relu.kernel.claim import Claim, NoWitness
from exact_relu.kernel.document import Record
from exact_relu.kernel.errors import InputError
from exact_relu.kernel.numbers import Point, Rational
from exact_relu.network.classifier import label_notes
from exact_relu.network.core import Network, arithmetic_of, graphs_in
from exact_relu.statements import facts, reply, statement
from exact_relu.statements.query import Query, Reply

Verdict = Literal["proved", "refuted", "undecided"]

_ABOUT_LAYERS = {"regions", "size", "size_exceeded", "quantized", "not_quantized", "rounded"}
"""These claims may be true of one flattening of a graph, and false of another."""


def _formattable(value: Any) -> Any:
    return Exact(value) if type(value) is Rational else value


@dataclass(frozen=True, repr=False)
class Result:
    """True only when proved, so `assert result` is a test and its `repr` says what failed."""

    verdict: Verdict
    kind: str
    statement: str
    facts: Mapping[str, Any] = field(default_factory=dict)
    network: Network | None = None
    theorem: Theorem | None = None
    notes: tuple[str, ...] = ()
    """Remarks that were computed, and are not part of what was proved."""
    arithmetic: str = "real"
    """Whether it is about real numbers, or about the network's runs in this arithmetic."""

    def __post_init__(self) -> None:
        earned = "undecided" if self.theorem is None else self.theorem.certificate.claim.verdict
        if self.verdict != earned:
            raise TypeError("a result is proved or refuted only by a theorem that says so")

    @property
    def certificate(self) -> Certificate | None:
        return None if self.theorem is None else self.theorem.certificate

    @property
    def lower(self) -> Rational | None:
        return _formattable(self.facts.get("lower"))

    @property
    def upper(self) -> Rational | None:
        return _formattable(self.facts.get("upper"))

    @property
    def count(self) -> int | None:
        return self.facts.get("count")

    @property
    def radii(self) -> list[tuple[Rational, Rational | None]] | None:
        radii = self.facts.get("radii")
        return radii and [tuple(map(_formattable, ends)) for ends in radii]

    @property
    def counterexample(self) -> Point | None:
        point = self.facts.get("counterexample")
        return None if point is None else tuple(map(_formattable, point))

    def in_full(self) -> str:
        """The certificate's claim, with nothing rounded or left out."""
        if self.certificate is None:
            raise InputError("an undecided result has no claim")
        return whole_text(self.certificate.claim)

    def answering(self, query: Query) -> "Result":
        """What its theorem says of this question."""
        return self if self.theorem is None else result_of(self.theorem, self.network, query)

    def noting(self, *notes: str) -> "Result":
        return replace(self, notes=self.notes + notes)

    def save(self, path: PathLike) -> None:
        """Write the certificate. A failure leaves an earlier file whole."""
        if self.certificate is None:
            raise InputError(f"{path}: an undecided result has no certificate to write")
        write_atomically(path, self.certificate.data, "certificate")

    def latex(self) -> str:
        """The certificate's claim as a `theorem` environment, for amsmath, amssymb and amsthm."""
        from exact_relu.export.latex import theorem

        if self.certificate is None:
            raise InputError("an undecided result has no theorem")
        return theorem(self.certificate.claim)

    def export(
        self, path: PathLike, *, native_decide: bool = False, timeout: float = DEFAULT_TIMEOUT
    ) -> None:
        """Write a .tex document that states the claim, or a .lean file that proves it."""
        from exact_relu.export import write_export

        with time_limit(timeout):
            write_export(self, path, native_decide)

    def plot(self, ax: Any = None) -> Any:
        """Draw the claim's picture, or on `ax` only its first panel, and return the `Axes`."""
        from exact_relu.plots.results import picture_of

        if self.certificate is None:
            raise InputError("an undecided result has no picture")
        if (picture := picture_of(self.certificate)) is None:
            raise InputError(f"there is no picture for a claim of the kind {self.kind}")
        return picture.draw(ax)

    def _repr_html_(self) -> str:
        colour = {"proved": "#1a7f37", "refuted": "#cf222e", "undecided": "#9a6700"}[self.verdict]
        verdict = f'<strong style="color: {colour}">{self.verdict}</strong>'
        notes = "".join(f"\n<small>{escape(note)}</small>" for note in self.notes)
        style = "white-space: pre-wrap; overflow-wrap: anywhere"
        return f'<p style="{style}">{verdict}: {escape(self.statement)}{notes}</p>'

    def __bool__(self) -> bool:
        return self.verdict == "proved"

    def __repr__(self) -> str:
        return "\n".join([f"{self.verdict}: {self.statement}", *self.notes])


def reply_to(claim: Claim, query: Query) -> Reply:
    """`reply`, where a graph stands for its layers, as it does when networks are compared."""
    asked: dict[str, Any] = {}
    for name in ("network", "against"):
        own, given = getattr(claim, name, None), getattr(query, name)
        if own is None or given is None or not (own.is_exact and given.is_exact):
            continue
        if claim.kind in _ABOUT_LAYERS:
            asked[name] = Network(given).flat.block
        elif graphs_in(own) + graphs_in(given) and Network(own) == Network(given):
            asked[name] = own
    return reply(claim, replace(query, **asked))


def result_of(
    theorem: Theorem, network: Network | None = None, query: Query | None = None
) -> Result:
    """What a theorem says, of the `query` if given. `network` is the claim's, with its hints."""
    claim = theorem.certificate.claim
    if network is None and hasattr(claim, "network"):
        network = Network.stated_as(claim.network)
    said = (statement(claim), facts(claim)) if query is None else reply_to(claim, query)
    arithmetic = arithmetic_of(getattr(claim, "network", None))
    return Result(
        claim.verdict, claim.kind, *said, network, theorem, label_notes(network), arithmetic
    )


def verified(claim: Claim, witness: Record | None = None, network: Network | None = None) -> Result:
    """Write a certificate, and have the kernel verify its bytes."""
    data = write_certificate(claim, NoWitness() if witness is None else witness)
    return result_of(verify(data), network)


def undecided(kind: str, statement: str, network: Network | None = None, **facts: Any) -> Result:
    """No verdict. `statement` says why, and `facts` are the best bounds found."""
    return Result("undecided", kind, statement, facts, network)


def consistent(result: Result, bound: Rational | None) -> Result:
    """The result, unless it is undecided with estimates that would settle the question.

    A search can find the answer just as the time runs out. Its figures have then not passed the
    kernel, so they are withheld.
    """
    lower, upper = result.facts.get("lower"), result.facts.get("upper")
    if result.verdict != "undecided" or lower is None:
        return result
    if bound is not None and lower > bound:
        finding = "a likely counterexample was found, but was not checked"
    elif upper is not None and upper < lower:
        finding = "the estimates found were not reliable"
    elif bound is not None and upper is not None and upper <= bound:
        finding = "a likely proof was found, but was not checked"
    else:
        return result
    cause, *_ = result.statement.rsplit("; ", 1)
    return replace(result, statement=f"{cause}; {finding}", facts={})
