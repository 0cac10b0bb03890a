"""Proving a judgement about a classifier on its logits, where the search is that of any network."""

from exact_relu.kernel.inexact.logits import Logits, on_logits
from exact_relu.kernel.inexact.rounding import Overflowed
from exact_relu.kernel.judgement import Judgement, Step
from exact_relu.kernel.linear.failures import failures
from exact_relu.kernel.numbers import Point
from exact_relu.search.linear.split import find_split


def through_logits(goal: Judgement, careful: bool) -> list[Step] | Point | None:
    """The steps or a counterexample. None if the logits alone do not decide the goal."""
    if (premise := on_logits(goal)) is None:
        return None
    if not isinstance(found := find_split(premise, careful), tuple):
        return [found, Logits(0)]
    try:
        outputs = goal.block.enclosure(found)
    except Overflowed:
        return found
    return found if any(way.happens(found, outputs) for way in failures(goal)) else None
