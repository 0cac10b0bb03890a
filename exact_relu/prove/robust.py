"""The radii within which a classifier's classes stay."""

from dataclasses import replace
from itertools import takewhile
from typing import Any

import numpy as np

from exact_relu.formats.examples import read_examples
from exact_relu.formats.tables import Table
from exact_relu.kernel.blocks import Block
from exact_relu.kernel.box import Box, contains
from exact_relu.kernel.budget import DEFAULT_TIMEOUT, time_limit
from exact_relu.kernel.errors import InputError, InvalidCertificate, OutOfBudget
from exact_relu.kernel.graph.nodes import Convolution, Dense, Gather
from exact_relu.kernel.inexact.heads import ArgMax, Softmax
from exact_relu.kernel.inexact.nodes import Function
from exact_relu.kernel.numbers import ONE, ZERO, Number, Point, Rational, rational, readable
from exact_relu.kernel.robustness.classifier import Classifier
from exact_relu.kernel.robustness.radii import Robust, RobustBroken, RobustWitness, ball
from exact_relu.network.arguments import nonnegative
from exact_relu.network.arithmetic import meant
from exact_relu.network.core import Network, NetworkLike, arithmetic_of, as_network
from exact_relu.network.domain import as_domain
from exact_relu.prove.check import Stored, answered
from exact_relu.prove.runs import require_no_failing_run
from exact_relu.result import Result, result_of, undecided, verified
from exact_relu.search.inexact.floats import input_type, of_type
from exact_relu.search.robustness.enclosing import Enclosing, enclose
from exact_relu.search.robustness.nearest import Balls
from exact_relu.statements.query import Query
from exact_relu.statements.robustness import listing

KINDS = ("robust", "robust_broken")
DEFAULT_RTOL = Rational(1, 100)


def _threshold(network: Network, given: Number | None) -> Rational:
    """By default, the value of a single output where its logit is 0."""
    nodes = getattr(network.block, "nodes", ())
    has_label = any(isinstance(node, ArgMax) for node in nodes)
    if network.outputs > 1 or has_label:
        if given is not None:
            raise InputError("a threshold is for a network whose one output is no label")
        return ZERO
    if given is not None:
        return rational(given)
    tail = takewhile(lambda node: not isinstance(node, Dense | Convolution), nodes[::-1])
    match [node for node in tail if not isinstance(node, Gather)]:
        case [Softmax(logarithm=False), *_]:
            return ONE / 2
        case [Function(is_s_shaped=True) as curve, *_]:
            return Rational(curve.stretch[1])
        case rest if any(isinstance(node, Softmax | Function) for node in rest):
            raise InputError("the one output is no plain logit or probability: give a threshold")
    return ZERO


def _classifier(block: Block, threshold: Rational) -> Classifier:
    classifier = Classifier.of(block, threshold)
    if any(isinstance(node, ArgMax) for node in getattr(classifier.block, "nodes", ())):
        raise InputError("this model's label cannot be traced to its logits in this arithmetic")
    if len(set(classifier.labels)) < len(classifier.labels):
        raise InputError("this model gives two of its classes the same label")
    return classifier


def _as_clip(clip: Any, inputs: int) -> Box | None:
    try:
        return None if clip is None else as_domain(clip, inputs).box
    except InputError as error:
        raise InputError(str(error).replace("domain", "clip", 1)) from None


def _as_inputs(table: Table, block: Block, clip: Box | None) -> Table:
    """The points, which a run takes in its own type."""
    for row, point in enumerate(table.rows):
        if clip is not None and not contains(clip, point):
            raise InputError(f"{table.place(row)}: the point is outside the clip")
    if arithmetic_of(block) == "real":
        return table
    given, kind = np.array(table.rows, object), input_type(block)
    if ((rows := of_type(given, clip, kind)) == given).all():
        return table
    note = f"The points were rounded to {kind}, as a run takes them."
    return replace(table, columns=rows.T.tolist(), notes=(*table.notes, note))


def _class(classifier: Classifier, point: Point, label: Rational | None, place: str) -> int:
    if label is not None:
        if label not in classifier.labels:
            raise InputError(f"{place}: the label {readable(label)} is not a class of the model")
        return classifier.labels.index(label)
    try:
        lower_ends = [lo for lo, _ in classifier.scores_at(point)]
    except InvalidCertificate as error:
        raise InputError(f"{place}: the point has no class, as {error}") from None
    return lower_ends.index(max(lower_ends))


def _searched(network: Network, searches: list[Enclosing], query: Query) -> Result:
    enclose(searches)
    balls, radius = searches[0].balls, searches[0].asked
    radii = tuple(search.found for search in searches)
    fields: Any = {"network": query.network, "threshold": query.details["threshold"]}
    fields |= {"clip": balls.clip, "radii": radii}
    claim = Robust(**fields)
    if radius is not None and any(own.fails_at(radius) for own in radii):
        claim = RobustBroken(**fields, radius=radius)
    result: Any = verified(claim, RobustWitness(tuple(s.proof for s in searches)), network)
    left = [search for search in searches if not search.is_answered]
    if unfinished := [search for search in left if search.is_open]:
        left, cause = unfinished, "the time limit ran out"
    elif all(search.beyond is None for search in left):
        cause = "no input was found that changes the class, so give a clip or a radius"
    elif query.is_about_runs and radius is None:
        left = []  # No run need reach what the rounding model allows.
    else:
        cause = "the bounds allow another class, though no input that was tried has one"
    if not left or result.verdict == "refuted":
        return result_of(result.theorem, network, query)
    words = f"{cause}, for {len(left):,} of {len(radii):,} points; this much was checked"
    words = f"{words}, {listing(claim)}"
    return undecided("robust", words, network, **result.facts).noting(*result.notes)


def prove_robust(
    network: NetworkLike,
    points: Any,
    *,
    radius: Number | None = None,
    clip: Any = None,
    rtol: Number | None = None,
    labels: Any = None,
    threshold: Number | None = None,
    arithmetic: str | None = None,
    no_saturation: bool = False,
    certificate: Stored | None = None,
    timeout: float = DEFAULT_TIMEOUT,
) -> Result:
    """For each point, the sup-norm radius within which its class stays, enclosed to `rtol`.

    With a `radius`, that every class stays within it is proved or refuted. Only inputs in the box
    `clip` count. `points` is a file, an array or a list of rows. The class that is to stay is the
    network's own, unless `labels` lists them or names their column. A single output gives the
    class 1 above `threshold`.

    >>> x, y = xr.inputs(2)
    >>> prove_robust(xr.Network.of([x, y], [x, y]), [(3, 1)], radius=1).verdict
    'proved'
    """
    network = as_network(network)
    if network.state is not None:
        raise InputError("a recurrent network takes sequences, and has no class at a point")
    if radius is not None and rtol is not None:
        raise InputError("give a radius to decide, or an rtol to enclose the radii to")
    asked = None if radius is None else nonnegative(radius, "radius")
    if not (tolerance := DEFAULT_RTOL if rtol is None else nonnegative(rtol, "rtol")):
        raise InputError("rtol must be above 0")
    block, box = meant(network, arithmetic, no_saturation), _as_clip(clip, network.inputs)
    classifier = _classifier(block, level := _threshold(network, threshold))
    try:
        with time_limit(timeout):
            table, given = read_examples(points, network, labels)
            table = _as_inputs(table, block, box)
            pairs = [
                (point, _class(classifier, point, given[row] if given else None, table.place(row)))
                for row, point in enumerate(table.rows)
            ]
            details = {"points": pairs, "clip": box, "threshold": level, "radius": asked}
            query = Query(KINDS, block, rtol=tolerance if asked is None else None, details=details)
            if certificate is None:
                balls = (Balls(classifier, *pair, box, tolerance) for pair in pairs)
                result = _searched(network, [Enclosing(own, asked) for own in balls], query)
            else:
                result = answered(query, certificate, timeout)
            if result and asked is not None and arithmetic is None and not query.is_about_runs:
                for point, own in pairs:
                    unsafe = (classifier.leaving(own, ball(point, asked, box)),)
                    require_no_failing_run(Query((), classifier.block, details={"unsafe": unsafe}))
            result = result.noting(*table.notes)
    except OutOfBudget as error:
        result = undecided("robust", f"{error}, before any radius was checked", network)
    return replace(result, arithmetic=arithmetic_of(block))
