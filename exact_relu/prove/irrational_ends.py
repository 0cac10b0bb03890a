"""Questions on a box with ends such as pi. A certificate can speak only of rational boxes.

The user's box lies between an inner and an outer rational one. What is proved on the outer box
holds on the user's, and so does what is refuted on the inner one.
"""

import inspect
import os
import re
from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from typing import Any, ParamSpec, cast

from exact_relu.kernel.budget import DEFAULT_TIMEOUT, time_limit
from exact_relu.kernel.errors import InputError, OutOfBudget
from exact_relu.kernel.numbers import ZERO, Rational
from exact_relu.network.core import Network
from exact_relu.network.domain import Domain, as_domain, bracket, is_bounded, is_finite
from exact_relu.prove.arguments import bracket_span
from exact_relu.result import Result, undecided

P = ParamSpec("P")

_QUESTIONS = ("bound", "eps", "n", "within", "increasing", "decreasing")
"""The options that ask for a verdict, and not for a number."""
_RANGES = ("range", "unbounded_range")
_NEGLIGIBLE = Rational(1, 2**40)
_ROUNDED = "The domain's irrational ends were rounded {}, by about 2^-64 of each range."
_EXTENDED = "The formula is undefined just past those ends, so it was extended there."
_UNSTABLE = "the answer differs between the rational boxes just inside and just around the domain"
_UNSTABLE_INTERVAL = "an output comes too near an irrational end of the interval"
_GUARDS = {"sqrt": "relu({})"} | dict.fromkeys(
    ("asin", "acos", "arcsin", "arccos"), "max(-1, min(1, {}))"
)


def irrational_ends(job: Callable[P, Result]) -> Callable[P, Result]:
    """Let a job with a `domain` and a `timeout` take ends that are not rational."""

    @wraps(job)
    def bracketed(*arguments: P.args, **keywords: P.kwargs) -> Result:
        call = inspect.signature(job).bind(*arguments, **keywords)
        call.apply_defaults()
        given = call.arguments
        if given["domain"] is None:
            return job(*arguments, **keywords)
        inner, outer = bracket(given["domain"], unbounded=True)

        def ask(domain: Domain) -> Result:
            given["domain"] = domain
            return job(*call.args, **call.kwargs)

        if inner == outer:
            return ask(outer)
        notes = [_ROUNDED.format("outward")]
        with time_limit(given["timeout"]):
            for name in given.keys() & {"target", "formula"}:
                with suppress(OutOfBudget):  # The job will report it.
                    if text := _extended(given[name], inner, outer, given["norm"]):
                        given[name], notes = text, [*notes, _EXTENDED]
            result = ask(outer)
            # A bound that is asked for is settled by the outer box. A number needs both boxes.
            settled = any(given.get(name) is not None for name in _QUESTIONS)
            if result.verdict == "undecided" or (result and settled):
                return result.noting(*notes)
            if result and "certificate" in given:
                # It gives the number for the outer box only, so the inner one's is found afresh.
                given["certificate"] = None
            inside = ask(inner)
        if not inside:
            return inside.noting(_ROUNDED.format("inward"))
        if result and _agree(inside, result):
            return result.noting(*notes)
        return undecided(inside.kind, _UNSTABLE, result.network)

    return bracketed


def irrational_interval(job: Callable[P, Result]) -> Callable[P, Result]:
    """Let a job's `within` have such ends: prove the inner interval, or refute the outer one."""

    @wraps(job)
    def bracketed(*arguments: P.args, **keywords: P.kwargs) -> Result:
        if (within := keywords.get("within")) is None:
            return job(*arguments, **keywords)
        inner, outer = bracket_span(within)
        with time_limit(cast(float, keywords.get("timeout", DEFAULT_TIMEOUT))):
            keywords["within"] = inner
            result = job(*arguments, **keywords)
            if inner == outer or result.verdict == "undecided":
                return result
            if result:
                return result.noting("The interval's irrational ends were rounded inward.")
            keywords["within"] = outer
            if not (result := job(*arguments, **keywords)):
                return result.noting("The interval's irrational ends were rounded outward.")
        return undecided(result.kind, _UNSTABLE_INTERVAL, result.network)

    return bracketed


def _agree(inside: Result, outside: Result) -> bool:
    """Whether what is attained on the outer box is all but attained on the inner one."""
    if outside.count is not None:
        return inside.count == outside.count
    lo, hi, inner_lo, inner_hi = (
        end if is_finite(end) else ZERO  # An infinite end is that of both boxes.
        for own in (outside, inside)
        for end in (own.facts["lower"], own.facts["upper"])
    )
    excess = max(inner_lo - lo, hi - inner_hi) if outside.kind in _RANGES else lo - inner_hi
    return excess <= _NEGLIGIBLE * max(abs(lo), abs(hi))


def _extended(target: Any, inner: Domain, outer: Domain, norm: Any) -> str | None:
    """If the target is defined on the inner box only, an extension of it to the outer one.

    So sqrt(sin(x)) on [0, pi] becomes sqrt(relu(sin(x))).
    """
    from exact_relu.kernel.formulas.formula import Formula
    from exact_relu.kernel.formulas.grammar import split_list
    from exact_relu.network.norms import as_norm
    from exact_relu.network.targets import names_for, target_text
    from exact_relu.search.error.singular import require_target

    if target is None or isinstance(target, Network | os.PathLike) or not is_bounded(outer.box):
        return None
    text = target_text(target)

    def require(text: str, domain: Domain) -> None:
        for part in split_list(text):
            formula = Formula(part, names_for(text, domain) or None)
            inputs = max(len(domain.box), 1 + max(formula.variables, default=0))
            box = as_domain(domain, inputs if len(domain.box) == 1 else None).box
            require_target(formula.require_inputs(len(box)), box, as_norm(norm))

    with suppress(InputError):
        require(text, outer)
        return None
    require(text, inner)
    try:
        require(guarded := _guarded(text), outer)
    except InputError as error:
        raise InputError(
            f"{error}. That is at or just past an irrational end of the domain: "
            "give a rational end, or write a base that reaches 0 there as relu(...) or abs(...)"
        ) from None
    return guarded


def _guarded(text: str) -> str:
    """The formula with the argument of each root, inverse sine and inverse cosine clipped."""
    closings: list[str] = []

    def rewritten(found: re.Match[str]) -> str:
        if found[0] == ")":
            return closings.pop() + ")"
        opening, closing = _GUARDS.get(found[1].lower(), "{}").split("{}")
        closings.append(closing)
        return found[0] + opening

    return re.sub(r"(\b\w+|)\s*\(|\)", rewritten, text)
