"""Carrying a proved bound over to the runs of the network's flat layers in a float type."""

from dataclasses import replace as with_fields
from typing import Any

from msgspec.structs import replace

from exact_relu.kernel.box import Box
from exact_relu.kernel.error.error_claim import ErrorClaim
from exact_relu.kernel.error.perturb import Perturb
from exact_relu.kernel.error.sup_error import SupErrorWitness
from exact_relu.kernel.inexact.claims import RoundingError, RoundingWitness
from exact_relu.kernel.inexact.runs import Runs
from exact_relu.kernel.judgement import Constraints, Proof
from exact_relu.kernel.numbers import ONE, ZERO, Rational, decimal_above, decimal_below, readable
from exact_relu.network.core import Network
from exact_relu.network.domain import Domain
from exact_relu.prove.property import decide
from exact_relu.prove.range import enclosed_range
from exact_relu.result import Result, undecided, verified
from exact_relu.search.error.demand import DEFAULT_RTOL, Demand
from exact_relu.search.error.error_results import fields_of
from exact_relu.search.error.inexact import prove_inexact_error
from exact_relu.search.inexact.drift import Drifted, find_drift, problem_of
from exact_relu.search.inexact.floats import typed_box
from exact_relu.statements.inexact import same_runs

SLIGHT = Rational(1, 16)
WORK = {"float64": 2**32}
QUICK_WORK = 2**27
"""In products, for the drift in a type that float64 can stand in for."""
SHALLOW = 8


def _opened(stored: Result, kind: str) -> tuple[Any, Runs, bool]:
    """The claim, the runs of what is written, and whether those are the runs of its own block."""
    claim: Any = stored.certificate and stored.certificate.claim
    network = Network.stated_as(claim.network)
    flat = Network.from_layers(network.layers)
    flat = flat if network.state is None else flat.recurrent(network.state)
    own, written = Runs(network.block, kind), Runs(flat.block, kind)
    return (claim, own, True) if same_runs(own, written) else (claim, written, False)


def _promised(claim: Any) -> Rational | None:
    """The error that runs must meet. One that is attained leaves no room, so it binds no run."""
    if claim.eps is not None:
        return claim.eps if claim.lower < claim.eps else None
    is_attained = claim.upper <= claim.lower * (1 + DEFAULT_RTOL)
    is_loose = claim.kind == "sup_error" and claim.network.is_exact and not is_attained
    return claim.upper if is_loose else None


def _room(claim: Any, kind: str) -> Rational | None:
    """What rounding may add. Where nothing was promised, float32 must still add little."""
    if (bound := _promised(claim)) is not None:
        return bound - claim.upper
    return claim.upper * SLIGHT if claim.upper and kind != "float64" else None


def drift_of(
    runs: Runs, box: Box, room: Rational | None, work: float | None = None, where: Constraints = ()
) -> Drifted:
    typed_box(box, runs.type)  # With no input of the type, a claim would be empty.
    return find_drift(
        problem_of(runs, box, where), room, work or WORK.get(runs.arithmetic, QUICK_WORK)
    )


def perturbed(stored: Result, runs: Runs, drifts: list[Drifted]) -> Result:
    """A `sup_error` about the runs, from the proof for real numbers and each box's finite drift."""
    certificate: Any = stored.certificate
    claim, witness = certificate.claim, certificate.witness
    most = max(drift.upper or ZERO for drift in drifts)
    first, *others = (
        Proof([*proof.steps, Perturb(most, drift.hints, len(proof.steps) - 1)])
        for proof, drift in zip((witness.proof, *witness.also), drifts, strict=True)
    )
    upper = claim.upper + most
    eps = claim.eps if claim.eps is not None and upper <= claim.eps else None
    about_runs = replace(claim, network=runs, lower=ZERO, upper=upper, eps=eps)
    return verified(about_runs, SupErrorWitness(first, also=tuple(others)))


def _too_far(drift: Rational | None, room: Rational | None) -> str | None:
    if drift is None:
        return "a run may overflow"
    if room is not None and drift > room:
        return f"rounding may add {decimal_above(drift, 2)}, with room for {decimal_below(room, 2)}"
    return None


def sup_error(stored: Result, kind: str) -> Result:
    claim, runs, is_own = _opened(stored, kind)
    if same_runs(claim.network, runs):
        return with_fields(stored, arithmetic=kind)
    bound, room = _promised(claim), _room(claim, kind)
    if is_own and claim.network.is_exact and not (claim.against or claim.relative) and room != 0:
        drifts = [drift_of(runs, box, room, where=claim.where) for _, box in claim.sections()]
        if not (fault := next(filter(None, (_too_far(d.upper, room) for d in drifts)), None)):
            return perturbed(stored, runs, drifts)
        # A new proof may find more room, but a deep network has too many pieces to list.
        is_hopeless = bound is None or max(d.allowed for d in drifts) >= bound - claim.lower
        if kind != "float64" or is_hopeless or claim.network.depth > SHALLOW:
            return undecided("sup_error", fault)
    question = replace(ErrorClaim(**fields_of(claim)), network=runs)
    questions = [replace(question, target=text, domain=box) for text, box in claim.sections()]
    return prove_inexact_error(Network.stated_as(runs), questions, Demand(bound))


def lp_error(stored: Result, kind: str) -> Result:
    """Runs have finitely many inputs, and so no integral. What is proved is their drift."""
    claim, runs, _ = _opened(stored, kind)
    room, measure = _room(claim, kind), claim.bound_from_level(ONE)
    room = room and room / measure
    drift = drift_of(runs, claim.domain, room)
    if fault := _too_far(drift.upper, room):
        return undecided("lp_error", fault)
    most, corner = drift.upper or ZERO, tuple(lo for lo, _ in typed_box(claim.domain, runs.type))
    rounding = RoundingError(network=runs, domain=claim.domain, lower=ZERO, upper=most)
    return verified(rounding, RoundingWitness(corner, drift.hints)).noting(
        "Runs have finitely many inputs, and so no integral. A function that near the exact "
        f"network is within {decimal_above(claim.upper + most * measure)} of the target in "
        f"L_{readable(claim.norm)}."
    )


def output_range(stored: Result, kind: str) -> Result:
    """A range is attained, so that of the runs is a little wider."""
    claim, runs, _ = _opened(stored, kind)
    if same_runs(claim.network, runs):
        return with_fields(stored, arithmetic=kind)
    return enclosed_range(
        Network.stated_as(runs), runs, Domain(claim.domain, claim.names, claim.where)
    )


def safety(stored: Result, kind: str) -> Result:
    claim, runs, _ = _opened(stored, kind)
    if same_runs(claim.network, runs):
        return with_fields(stored, arithmetic=kind)
    return decide(Network.stated_as(runs), runs, claim.unsafe)
