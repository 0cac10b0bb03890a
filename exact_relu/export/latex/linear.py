"""The theorems about ranges, properties, regions, slopes, tables and classes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from exact_relu.export.latex.draft import AT_LEAST, MOST_LISTED, NETWORK, THEOREMS, Draft
from exact_relu.export.latex.numbers import below, between, bounded, counted, enclosed, number
from exact_relu.export.latex.terms import (
    Term,
    applied,
    commas,
    display,
    indexed,
    items,
    maths,
    norm,
)
from exact_relu.statements.within import within_query

if TYPE_CHECKING:
    from exact_relu.kernel.linear.failures import Inequality
    from exact_relu.kernel.linear.lipschitz import Lipschitz, LipschitzExceeded
    from exact_relu.kernel.linear.lookup import Lookup, LookupBroken
    from exact_relu.kernel.linear.maximal_regions import MaximalRegions
    from exact_relu.kernel.linear.monotone import Monotone, MonotoneBroken
    from exact_relu.kernel.linear.piece_count import PieceCount
    from exact_relu.kernel.linear.property import Property, Unsafe
    from exact_relu.kernel.linear.property_violated import PropertyViolated
    from exact_relu.kernel.linear.range import Range
    from exact_relu.kernel.linear.regions import RegionCount
    from exact_relu.kernel.robustness.radii import Robust

P, Q, X = r"\mathbf{p}", r"\mathbf{q}", r"\mathbf{x}"
UNSAFE = "unsafe set of pairs of an input and an output"
MOST_POINTS = 12


def _each_output(draft: Draft, arguments: list[str]) -> tuple[str, str]:
    """Any one output at these arguments, and the words that let it be each."""
    k = draft.letter("k")
    each = f" and every output ${k}$" if draft.block.outputs > 1 else ""
    return applied(draft.output(k), *arguments).text, each


@THEOREMS.of("range")
def _range(claim: Range, draft: Draft) -> str:
    member, (value, each) = rf"{draft.x} \in {draft.domain}", _each_output(draft, draft.arguments)
    p = draft.point(claim.least_at, "point of the least value")
    q = draft.point(claim.greatest_at, "point of the greatest value", Q)
    k = draft.letter("k")
    least, greatest = (
        (rf"\{end}_{{{k}}} " if each else "") + draft.at(draft.output(k), at).text
        for end, at in (("min", p), ("max", q))
    )
    inside = f"{maths([p, q])} are in ${draft.domain}$"
    if claim.reached is None and not draft.runs:
        over = f"{member}, \\, {k}" if each else member
        return f"Then {inside}, and" + display(
            bounded(claim.lower, rf"\min_{{{over}}} {value} = {least}", claim.lower),
            bounded(claim.upper, rf"\max_{{{over}}} {value} = {greatest}", claim.upper),
        )
    low, high = claim.reached or (claim.lower, claim.upper)
    return (
        draft.every(f"every ${member}${each}")
        + display(bounded(claim.lower, value, claim.upper))
        + f"The points {inside}, and{draft.some_run}"
        + display(bounded(None, least, low), bounded(high, greatest, None))
    )


def _inequality(draft: Draft, inequality: Inequality) -> str:
    return draft.relation(inequality.value, (">", "<") if inequality.strict else AT_LEAST)


def _is_long(unsafe: Sequence[Unsafe]) -> bool:
    return sum(1 + len(way) for part in unsafe for way in (*part.any_of, ())) > MOST_LISTED


def _unsafe_outputs(draft: Draft, part: Unsafe) -> str:
    """What makes an input of the part's box unsafe, to follow "satisfies"."""
    ways = [[_inequality(draft, own) for own in way] or ["0 = 0"] for way in part.any_of]
    if len(ways) == 1:
        return ("all of" if ways[0][1:] else "") + display(*ways[0])
    lines = [r" \quad\text{and}\quad ".join(way) for way in ways] or ["0 = 1"]
    return "one or more of the lines" + display(*lines)


@THEOREMS.of("property", "unbounded_property")
def _property(claim: Property, draft: Draft) -> str:
    if (query := within_query(claim)) is not None:
        member = rf"{draft.x} \in {draft.region(claim.unsafe[0].box, query.where)}"
        (lo, hi), (value, each) = query.details["within"], _each_output(draft, draft.arguments)
        return draft.every(f"every ${member}${each}") + display(between(lo, value, hi))
    runs = f", in any run ${draft.net}$," if draft.runs else ""
    if _is_long(claim.unsafe) or not claim.unsafe:
        unsafe = draft.left_out(UNSAFE)
        pair = commas([draft.x, applied(draft.net, *draft.arguments)])
        sentences = [f"no input ${draft.x}$ that{runs} has $({pair}) \\in {unsafe}$. "]
    else:
        boxes = [draft.region(part.box, (), index) for index, part in enumerate(claim.unsafe)]
        sentences = [
            f"no ${draft.x} \\in {box}$ that{runs} satisfies {_unsafe_outputs(draft, part)}"
            for box, part in zip(boxes, claim.unsafe, strict=True)
        ]
    overflow = "No run overflows on these inputs." if draft.runs else ""
    return "Then there is " + "There is ".join(sentences) + overflow


@THEOREMS.of("property_violated")
def _property_violated(claim: PropertyViolated, draft: Draft) -> str:
    part = next(filter(claim.reaches, claim.unsafe))
    p, box = draft.point(claim.counterexample, "counterexample"), draft.region(part.box)
    found = display(enclosed(draft.at(draft.net, p), claim.outputs), end=",")
    start = f"Then{draft.some_run} the input ${draft.x} = {p}$, which is in ${box}$, has{found}"
    if _is_long([part]):
        unsafe = draft.left_out(UNSAFE)
        return f"{start}and with this output it is in ${unsafe}$."
    return f"{start}and so satisfies {_unsafe_outputs(draft, part)}"


@THEOREMS.of("regions")
def _regions(claim: RegionCount, draft: Draft) -> str:
    draft.is_about_layers = True
    draft.note("a pattern says which neurons have a positive argument")
    return (
        f"Then ${NETWORK}$ has exactly {counted(claim.count, 'activation region')} on "
        f"${draft.domain}$: so many patterns hold on a part of it that has its full dimension."
    )


@THEOREMS.of("maximal_regions")
def _maximal_regions(claim: MaximalRegions, draft: Draft) -> str:
    subsets = counted(claim.count, "maximal connected open subset")
    return (
        f"Then the relative interior of ${draft.domain}$ has exactly {subsets} on which "
        f"${NETWORK}$ is affine."
    )


@THEOREMS.of("pieces", "unbounded_pieces")
def _pieces(claim: PieceCount, draft: Draft) -> str:
    subsets = counted(int(claim.count), "maximal connected subset")
    line = draft.region(claim.domain, ())
    return f"Then ${line}$ has exactly {subsets} on which ${NETWORK}$ is affine."


def _slope(claim: Lipschitz | LipschitzExceeded, draft: Draft, factor: Term, relation: str) -> str:
    network, order = claim.network, r"\infty" if claim.norm == "inf" else claim.norm
    change = norm(f"{NETWORK}({P}) - {NETWORK}({Q})", network.outputs)
    return f"{change} {relation} {factor * norm(f'{P} - {Q}', network.inputs, order)}"


@THEOREMS.of("lipschitz", "unbounded_lipschitz")
def _lipschitz(claim: Lipschitz, draft: Draft) -> str:
    constant = Term(r"\mathcal{L}")
    slope = _slope(claim, draft, constant, r"\le")
    return (
        rf"Let ${constant} \ge 0$ be the least number with ${slope}$ for all "
        rf"${P}, {Q} \in {draft.domain}$. Then"
    ) + display(bounded(claim.lower, constant, claim.upper))


def _pair(claim: LipschitzExceeded | MonotoneBroken, draft: Draft) -> str:
    """The two points of a counterexample."""
    points = draft.listing(claim.counterexample, "counterexample")
    second = draft.listing(claim.second_point, "second point")
    return f"the points ${P} = {points}$ and ${Q} = {second}$ are in ${draft.domain}$"


@THEOREMS.of("lipschitz_exceeded")
def _lipschitz_exceeded(claim: LipschitzExceeded, draft: Draft) -> str:
    slope = _slope(claim, draft, number(claim.bound), ">")
    return f"Then {_pair(claim, draft)}, and{display(slope)}"


@THEOREMS.of("monotone", "unbounded_monotone")
def _monotone(claim: Monotone, draft: Draft) -> str:
    domain, x = draft.domain, draft.x
    (first, each), (second, _) = _each_output(draft, [P]), _each_output(draft, [Q])
    clauses = [
        f"${first} {relation} {second}$ if that is {maths((draft.inputs[i] for i in axes), 'or')}"
        for relation, axes in ((r"\le", claim.increasing), (r"\ge", claim.decreasing))
        if axes
    ]
    return (
        rf"Consider all values ${P}, {Q} \in {domain}$ of ${x}$ that differ in just one input, "
        f"which is greater at ${Q}${each and ','}{each}. Then {', and '.join(clauses)}."
    )


@THEOREMS.of("monotone_broken")
def _monotone_broken(claim: MonotoneBroken, draft: Draft) -> str:
    pair, output = _pair(claim, draft), draft.output(claim.output)
    relation = ">" if claim.expected == "increasing" else "<"
    return (
        f"Then as values of ${draft.x}$, {pair}. They differ only in "
        f"${draft.inputs[claim.input]}$, which is greater at ${Q}$, and"
    ) + display(f"{output}({P}) {relation} {output}({Q})")


@THEOREMS.of("lookup")
def _lookup(claim: Lookup, draft: Draft) -> str:
    indices = draft.typed(rf"\{{1, \dots, {number(claim.length)}\}}", 1)
    equation = f"{draft.net}(n) = {draft.table(claim.table)}(n)"
    return draft.every(rf"every integer $n \in {indices}$") + display(equation)


@THEOREMS.of("lookup_broken")
def _lookup_broken(claim: LookupBroken, draft: Draft) -> str:
    n, entry = number(claim.counterexample[0]), claim.entry()
    found, table = number(entry + claim.miss()), draft.table(claim.table)
    return rf"Then at the index ${n} \in \{{1, \dots, {number(claim.length)}\}}$," + display(
        rf"{NETWORK}({n}) = {found} \ne {number(entry)} = {table}({n})"
    )


def _class_rule(claim: Robust, draft: Draft) -> str:
    value = f"{draft.net}({X})"
    if claim.classifier.gives_label:
        return f"the label that ${value}$ holds"
    if claim.network.outputs == 1:
        return f"$1$ if ${value} > {number(claim.threshold)}$, and $0$ otherwise"
    return f"the index, from $0$, of the first greatest entry of ${value}$"


def _stays(draft: Draft, inputs: str, centre: object, radius: object, label: object) -> str:
    near = norm(f"{X} - {centre}", len(draft.inputs))
    every = rf"every ${X} \in {inputs}$ with ${near} \le {radius}${draft.every_run}"
    return f"For {every}, the class is ${label}$."


def _radius(claim: Robust, draft: Draft, inputs: str, index: int) -> str:
    own, p, q = claim.radii[index], indexed(P, index), indexed(Q, index)
    label = claim.classifier.labels[own.class_index]
    sentences = [f"Let ${p} = {draft.listing(own.point, f'point ${index}$')}$."]
    if own.lower is not None:
        sentences.append(_stays(draft, inputs, p, below(own.lower), label))
    if own.nearest is not None:
        nearest = draft.listing(own.nearest, f"nearest input to point ${index}$")
        distance = bounded(None, norm(q - p, len(own.point)), own.upper)
        sentences.append(
            rf"The input ${q} = {nearest} \in {inputs}$ has ${distance}$, "
            f"and{draft.some_run} its class is not ${label}$."
        )
    return " ".join(sentences)


def _many_radii(claim: Robust, draft: Draft, inputs: str) -> str:
    points = draft.left_out(f"list of ${len(claim.radii)}$ points")
    text = f" Take any point ${P}$ of ${points}$, with the class $c$ that is listed for it. "
    if lowers := [own.lower for own in claim.radii if own.lower is not None]:
        text += (
            rf"For ${len(lowers)}$ of them a radius $r \ge {below(min(lowers))}$ is listed. "
            f"{_stays(draft, inputs, P, 'r', 'c')} "
        )
    if count := sum(own.nearest is not None for own in claim.radii):
        text += (
            rf"For ${count}$ of them an input ${Q} \in {inputs}$ is listed, "
            f"and{draft.some_run} its class is not $c$. "
        )
    return text


@THEOREMS.of("robust", "robust_broken")
def _robust(claim: Robust, draft: Draft) -> str:
    inputs, count = draft.region(claim.clip), len(claim.radii)
    text = f"Let the class of an input ${X}$ be {_class_rule(claim, draft)}."
    if count <= MOST_POINTS:
        text += items(_radius(claim, draft, inputs, index) for index in range(count))
    else:
        text += _many_radii(claim, draft, inputs)
    if (radius := getattr(claim, "radius", None)) is not None:
        text += (
            f"So for at least ${sum(own.fails_at(radius) for own in claim.radii)}$ of the points, "
            f"an input within ${number(radius)}$ in the sup norm lacks the class."
        )
    return text
