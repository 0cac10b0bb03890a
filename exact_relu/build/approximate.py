"""From a formula to a network with a proof of its error."""

from bisect import bisect_left
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from math import inf
from typing import Any

from exact_relu.build.approximants.compact import plan_compact
from exact_relu.build.approximants.graded import certified_graded, through_spline
from exact_relu.build.approximants.hardware import Builder, for_runs
from exact_relu.build.approximants.job import Job, Plan, TooLarge
from exact_relu.build.approximants.paper import Space, plan_paper
from exact_relu.build.approximants.polynomial import plan_polynomial
from exact_relu.build.approximants.shallow import plan_exact, plan_simplex, plan_spline
from exact_relu.kernel.budget import DEFAULT_TIMEOUT, progress, time_limit
from exact_relu.kernel.errors import InputError, OutOfBudget, quoted, require
from exact_relu.kernel.formulas.balls import Unenclosed
from exact_relu.kernel.formulas.formula import Formula
from exact_relu.kernel.numbers import Number, Rational, decimal_above, readable
from exact_relu.kernel.weights.number_formats import NumberFormat
from exact_relu.network.arguments import as_eps, nonnegative, whole
from exact_relu.network.arithmetic import as_arithmetic
from exact_relu.network.domain import as_domain
from exact_relu.network.norms import as_norm
from exact_relu.network.targets import as_formula, names_for, target_text
from exact_relu.prove.check import Stored, answered
from exact_relu.prove.irrational_ends import irrational_ends
from exact_relu.result import Result, undecided
from exact_relu.search.error.aims import Missed
from exact_relu.search.error.defined import require_defined
from exact_relu.search.error.singular import require_target
from exact_relu.statements.query import Query

METHODS: dict[str, Callable[[Job], Plan]] = {
    "exact": plan_exact,
    "spline": plan_spline,
    "polynomial": plan_polynomial,
    "compact": plan_compact,
    "simplex": plan_simplex,
    "paper": plan_paper,
}
FOR_RUNS = ("exact", "spline", "polynomial", "simplex")
HAT_COST = 8 / 3
"""A hat has eight non-zero weights, and a ramp has three."""
ATTEMPTS = 6
EASY = 10**5
"""Advice is about networks up to this size, which are planned quickly."""
MAX_INPUTS = 30
MAX_SMOOTHNESS = 20


@irrational_ends
def approximate(
    formula: Any,
    domain: Any,
    eps: Number | None = None,
    *,
    norm: Number = "inf",
    smoothness: Number | None = None,
    integrability: Number | None = None,
    method: str = "auto",
    n: Number | None = None,
    arithmetic: str | None = None,
    certificate: Stored | None = None,
    timeout: float = DEFAULT_TIMEOUT,
) -> Result:
    """Build a network, and prove that it is within `eps` of the formula on the whole box.

    `auto` takes the method that is predicted to need the fewest non-zero weights. Those of
    `compact` and `paper` count double, as no float holds them. These two treat the formula as
    having `smoothness` derivatives in L_q, where q is `integrability`. `paper` may be given its
    resolution `n` in place of `eps`. With a float type as the `arithmetic`, the weights are of that
    type, and the claim is about every run in it.

    >>> result = xr.approximate("sin(pi*x)", domain=(0, 1), eps=1e-6)
    >>> result.verdict, result.upper <= 1e-6, result.network.nonzeros < 500
    ('proved', True, True)
    """
    method = _method(method, n)
    job = _job(formula, domain, eps, norm, smoothness, integrability, n)
    if numbers := _numbers(arithmetic, method):
        job = replace(job, numbers=numbers)
    if job.smoothness is not None or method == "paper":
        _require_embedding(job)
    kind = "sup_error" if job.p is None or job.numbers else "lp_error"
    try:
        with time_limit(timeout):
            require_target(job.formula, job.box, job.p)
            if certificate is not None:
                return _answered(job, kind, certificate, timeout)
            if job.p is not None and (fault := _fault(job)):
                return _graded(job, job.p, method, fault)
            if job.numbers:
                return for_runs(job, partial(_builders, method))
            return _best(job) if method == "auto" else _chosen(job, method)
    except (OutOfBudget, Missed, Unenclosed) as error:
        return undecided(kind, str(error))


def _fault(job: Job) -> str | None:
    """Why no network is near the formula in the sup norm, if it jumps or is singular."""
    try:
        require_defined(job.formula, job.box)
    except InputError as error:
        return str(error)
    return None


def _graded(job: Job, p: Rational, method: str, fault: str) -> Result:
    if job.numbers:
        raise InputError(f"arithmetic: a claim about runs bounds the error everywhere, but {fault}")
    if not job.eps or job.n is not None:
        raise InputError(f"eps: give one above 0, and no n, as {fault}")
    is_direct = method in ("auto", "spline")
    if not is_direct and (method == "exact" or len(job.box) > 1):
        raise InputError(f"the method `{method}` does not fit, as {fault}; use auto")
    try:
        if is_direct:
            return certified_graded(job, p, job.eps)
        return through_spline(job, p, job.eps, partial(_built, method))
    except TooLarge as obstacle:
        raise InputError(f"the method `{method}` does not fit, as {obstacle}") from None


def _answered(job: Job, kind: str, certificate: Stored, timeout: float) -> Result:
    """Any network with one output will do, however it was built."""
    if job.eps is None:
        raise InputError("eps: say what error the certificate must show, as n alone asks for none")
    query = Query(
        (kind,),
        domain=job.box,
        names=job.formula.names or (),
        target=job.formula.text,
        norm="inf" if job.numbers else job.p or "inf",
        bound=job.level if job.numbers else job.eps,
        at_most={"outputs": 1},
    )
    result, asked = answered(query, certificate, timeout), getattr(job.numbers, "name", "real")
    same = not result or result.arithmetic == asked
    require(same, f"the claim's arithmetic is {result.arithmetic}, and not {asked}")
    return result


def _numbers(arithmetic: str | None, method: str) -> NumberFormat | None:
    if (name := as_arithmetic("real" if arithmetic is None else arithmetic)) == "real":
        return None
    if name == "file":
        raise InputError("arithmetic: there is no file yet, so name a type, such as float32")
    if method not in ("auto", *FOR_RUNS):
        raise InputError(
            f"the method `{method}` packs many digits into each weight, which no float can hold: "
            f"with an arithmetic, use auto, {', '.join(FOR_RUNS)}"
        )
    return NumberFormat.named(name)


def _method(method: str, n: Number | None) -> str:
    name = str(method).strip().lower()
    if name != "auto" and name not in METHODS:
        raise InputError(f"method: {quoted(method)} is not one of auto, {', '.join(METHODS)}")
    if n is not None and name not in ("auto", "paper"):
        raise InputError("n: only the method `paper` takes it")
    return name if n is None else "paper"


def _job(
    target: Any,
    ranges: Any,
    eps: Number | None,
    norm: Number,
    smoothness: Number | None,
    integrability: Number | None,
    n: Number | None,
) -> Job:
    domain = as_domain(ranges)
    if len(domain.box) == 1 and not domain.names:
        text = target_text(target)
        used = Formula(text, names_for(text, domain) or None).variables
        if used and used[-1] >= MAX_INPUTS:
            raise InputError(f"the formula has over {MAX_INPUTS} inputs, which is the limit")
        domain = as_domain(domain, 1 + max(used, default=0))
    if len(domain.box) > MAX_INPUTS:
        raise InputError(f"domain: it has over {MAX_INPUTS} inputs, which is the limit")
    if eps is None and n is None:
        raise InputError("eps: say how large the error may be")
    bound = None if eps is None else as_eps(eps)
    s = None if smoothness is None else nonnegative(smoothness, "smoothness")
    if s is not None and not 0 < s <= MAX_SMOOTHNESS:
        raise InputError(f"smoothness: {readable(s)} is not above 0 and at most {MAX_SMOOTHNESS}")
    p = as_norm(norm)
    try:
        q = p if integrability is None else as_norm(integrability)
    except InputError as error:
        raise InputError(str(error).replace("norm", "integrability", 1)) from None
    return Job(
        as_formula(target, domain),
        domain,
        bound,
        p,
        smoothness=s,
        q=q,
        n=None if n is None else whole(n, "n"),
    )


def _require_embedding(job: Job) -> None:
    space = Space.of(job)
    if space.margin <= 0:
        least = readable(space.s - space.margin)
        raise InputError(
            f"smoothness: {readable(space.s)} breaks the embedding condition 1/q - 1/p < s/d, "
            f"which needs a smoothness above {least} for this norm, integrability and dimension"
        )


def _plan(job: Job, method: str) -> Plan:
    if job.eps == 0:
        if method not in ("exact", "spline"):
            raise TooLarge("it cannot reach an error of 0")
        plan_exact(job)  # Refuses a formula that is not piecewise linear.
    return METHODS[method](job)


def _after(job: Job, missed: Missed) -> Job:
    """A fit to samples can miss a narrow feature. The proof finds it, and the fit is done again."""
    if len(job.misses) >= ATTEMPTS or job.n is not None:
        raise missed
    return replace(job, misses=(*job.misses, missed.point))


def _built(method: str, job: Job, hats: bool = False) -> Result:
    while True:
        try:
            return _plan(replace(job, hats=hats), method).certify()
        except Missed as missed:
            job = _after(job, missed)


def _builders(method: str, job: Job) -> Iterator[tuple[str, Builder]]:
    """The ways to build for a float type, smallest first. One that seemed too large comes last."""
    names = FOR_RUNS if method == "auto" else (method,)
    plans = _fitting(_survey(job, names))
    sizes = {(name, False): plans[name].nonzeros if name in plans else inf for name in names}
    if "spline" in plans:
        sizes["spline", True] = HAT_COST * plans["spline"].nonzeros
    for name, hats in sorted(sizes, key=sizes.__getitem__):
        if name != "exact" or name in plans or name == method:
            yield name + ", as hats" * hats, partial(_built, name, hats=hats)


def _fitting(survey: dict[str, Plan | TooLarge]) -> dict[str, Plan]:
    return {method: plan for method, plan in survey.items() if not isinstance(plan, TooLarge)}


def _survey(job: Job, methods: Collection[str] = METHODS) -> dict[str, Plan | TooLarge]:
    """Each method's plan. One that is already far behind the best is not followed to its end."""
    found: dict[str, Plan | TooLarge] = {}
    for method in methods:
        progress("comparing methods", len(found), len(methods))
        try:
            found[method] = plan = _plan(job, method)
        except TooLarge as obstacle:
            found[method] = obstacle
        else:
            job = replace(job, rival=min(job.rival, max(4 * plan.nonzeros, 5000)))
    return found


def _costs(survey: dict[str, Plan | TooLarge], besides: str) -> list[str]:
    return [
        f"{method}: {plan}"
        if isinstance(plan, TooLarge)
        else f"{method}: about {plan.nonzeros:,} non-zero weights"
        for method, plan in survey.items()
        if method != besides and not (method == "exact" and isinstance(plan, TooLarge))
    ]


def _best(job: Job) -> Result:
    while plans := _fitting(survey := _survey(job)):
        method = min(plans, key=lambda name: plans[name].nonzeros * (1 if name in FOR_RUNS else 2))
        try:
            result = plans[method].certify()
        except Missed as missed:
            job = _after(job, missed)
        else:
            others = (f"  {cost}" for cost in _costs(survey, method))
            return result.noting(f"method: {method}. The others, as predicted:", *others)
    if job.eps == 0:
        raise InputError(f"eps: an error of 0 is out of reach, as {survey['exact']}")
    reasons = "; ".join(_costs(survey, "exact"))
    raise InputError(f"no method fits ({reasons}){_looser(job, list(METHODS)[1:-1])}")


def _chosen(job: Job, method: str) -> Result:
    try:
        return _built(method, job)
    except TooLarge as obstacle:
        advice = _advice(job, method) if job.eps is not None else ""
        raise InputError(f"the method `{method}` does not fit, as {obstacle}{advice}") from None


def _advice(job: Job, method: str) -> str:
    advice = _looser(job, [method]) if job.n is None else ""
    plans = _fitting(_survey(replace(job, n=None, rival=EASY)))
    others = sorted((plan.nonzeros, name) for name, plan in plans.items() if name != method)
    if others:
        advice += f"; `{others[0][1]}` would need about {others[0][0]:,} non-zero weights"
    return advice


def _looser(job: Job, methods: list[str]) -> str:
    """Advice on a larger eps at which one of the methods fits with ease."""

    def fits(tens: int) -> bool:
        looser = replace(job, eps=job.eps * 10**tens, rival=EASY)
        for method in methods:
            with suppress(TooLarge):
                return bool(_plan(looser, method))
        return False

    enough = next(filter(fits, (2**k for k in range(8))), None) if job.eps else None
    if enough is None:
        return ""
    tens = bisect_left(range(enough), True, lo=enough // 2 + 1, key=fits)
    return f"; eps = {decimal_above(job.eps * 10**tens, 2)} would fit"
