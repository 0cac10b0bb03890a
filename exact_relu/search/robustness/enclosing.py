"""Enclosing the radii of many points, which take turns of ever greater length.

A point is attacked first. Then one proof, on a ball just inside the nearest input, is usually all
that it needs. Where that proof takes too long, the ball is bisected.
"""

import time
from contextlib import suppress
from dataclasses import dataclass, field

from msgspec.structs import replace

from exact_relu.kernel.budget import progress, spread, time_left, time_limit, watching
from exact_relu.kernel.errors import InvalidCertificate, OutOfBudget
from exact_relu.kernel.judgement import Proof
from exact_relu.kernel.linear.split import Split
from exact_relu.kernel.numbers import ONE, ZERO, Point, Rational, ceil, decimal_above, rational
from exact_relu.kernel.robustness.radii import Radius, distance
from exact_relu.search.linear.split import confidently, find_split
from exact_relu.search.robustness.nearest import Balls
from exact_relu.statements.robustness import is_enclosed

FARTHEST = 2**20
"""With no clip, no ball is larger than this times the size of its point."""
MOST_ATTACKS = 24
SHORTEST_TURN, LONGEST_FIRST_TURN = 0.25, 10.0
RESERVE = 0.05
"""Of the time, for writing and reading the certificate."""


@dataclass
class Enclosing:
    """The search for one point's radius, or for whether it is above `asked`."""

    balls: Balls
    asked: Rational | None
    found: Radius = field(init=False)
    proof: Proof = field(default_factory=Proof)
    proof_seconds: float = 0
    run_seconds: float = 0
    """How long the kernel takes on the proof, and on one input."""
    turns: int = 0
    gap: Rational = ZERO
    """How far inside the nearest input to aim. It grows each time that a proof finds a nearer."""
    slow: Rational | None = None
    """A radius whose proof ran out of time."""
    beyond: Rational | None = None
    """A radius at which the search gave way, as where some run may change the class."""

    def __post_init__(self) -> None:
        point, clip = self.balls.point, self.balls.clip
        self.found = Radius(point, self.balls.class_index)
        if clip is None:
            self.size = max(map(abs, point)) or ONE
        else:
            self.size = max(distance(point, corner) for corner in zip(*clip, strict=True))
        self.reach = self.size * (FARTHEST if clip is None else 1)
        self.reach = self.reach if self.asked is None else self.asked

    @property
    def is_answered(self) -> bool:
        if self.asked is not None:
            return self.found.holds_at(self.asked) or self.found.fails_at(self.asked)
        return is_enclosed(self.found, self.balls.classifier, self.balls.clip, self.balls.rtol)

    @property
    def is_open(self) -> bool:
        """Whether more time could help."""
        if self.beyond is not None and self.asked is not None:
            return False
        if self.beyond is not None and self.beyond <= self._lower * (1 + self.balls.rtol):
            return False
        return not (self.is_answered or self.found.holds_at(self.reach))

    @property
    def _lower(self) -> Rational:
        return self.found.lower or ZERO

    def _begin(self, seconds: float) -> None:
        """Widen the ball until an attack succeeds. Then get both ends quickly, if not tightly."""
        start = time.monotonic()
        nearest = self.balls.point if self.balls.changes_at(self.balls.point) else None
        self.run_seconds = time.monotonic() - start
        radius = self.size / 16 if self.asked is None else self.asked
        while not (nearest := nearest or self.balls.attacked(radius, 0)) and radius < self.reach:
            radius = min(2 * radius, self.reach)
        self._narrow(nearest)
        if self.asked is None and self.is_open:
            self._try(self._short((self.found.upper or self.size) / 4), seconds)

    def _look_again(self, slow: Rational, seconds: float) -> None:
        """A slow proof may be false. Where gradients vanish, bounds may lead to a nearer input."""
        self._narrow(self.found.nearest)
        radius = self.reach if (upper := self.found.upper) is None else self._short(upper / 2)
        if self.asked is None and self.beyond is None and self.is_open and radius > 2 * slow:
            with suppress(OutOfBudget):
                self._try(radius, seconds)

    def _narrow(self, nearest: Point | None) -> None:
        """Take this input, and attack ever smaller balls until that fails."""
        for attempt in range(MOST_ATTACKS):
            if nearest is None:
                return
            self.found = replace(self.found, nearest=nearest)
            radius = distance(self.balls.point, nearest) / (1 + self.balls.rtol / 4)
            nearest = self.balls.attacked(radius, self.turns * MOST_ATTACKS + attempt)

    def _short(self, radius: Rational) -> Rational:
        """A short decimal that is above it by at most a tenth of `rtol`, or of 1%."""
        digits = len(str(ceil(max(1 / self.balls.rtol, 100 * ONE) - 1))) + 2
        return rational(decimal_above(radius, digits))

    def _between(self, radius: Rational) -> Rational:
        return self._short((self._lower + radius) / 2)

    def _aim(self) -> Rational:
        lower, upper, rtol = self._lower, self.found.upper, self.balls.rtol
        aim = self.reach
        if upper is not None:
            inside = max(upper / (1 + self.gap), (lower + upper) / 2 if lower else ZERO)
            aim = self._short(min(upper / (1 + rtol), inside))
        if self.beyond is not None:
            aim = ZERO if self.found.lower is None else min(aim, self._between(self.beyond))
        # A smaller ball does nothing for a verdict, but one is worth having if the time runs out.
        if self.slow is not None and (self.asked is None or not lower):
            if self.slow - lower < self.slow / 16:
                self.slow *= Rational(9, 8)
            aim = min(aim, self._between(self.slow))
        return aim

    def _try(self, radius: Rational, seconds: float) -> None:
        goal = self.balls.goal(radius)

        def attempt(careful: bool) -> Point | None:
            if not isinstance(step := find_split(goal, careful), Split):
                return step
            start = time.monotonic()
            (proof := Proof([step])).establish(goal)
            self.proof_seconds, self.proof = time.monotonic() - start, proof
            self.found = replace(self.found, lower=radius)
            self.slow = self.slow if radius < (self.slow or ZERO) else None
            return None

        with time_limit(seconds):
            try:
                if (point := confidently(attempt)) is None:
                    return
            except (OutOfBudget, InvalidCertificate):
                if not time_left():
                    self.slow = min(radius, self.slow or radius)
                    raise OutOfBudget from None
                point = None
        if point is None or not self.balls.changes_at(point):
            self.beyond = radius
            return
        self.found = replace(self.found, nearest=point)
        self._narrow(self.balls.nearer(point))
        self.gap = 4 * self.gap + self.balls.rtol

    def take_turn(self, first: float) -> "Enclosing":
        """Each turn has twice the seconds of the last, and ends at a proof that needs more."""
        seconds, start = first * 2.0 ** (self.turns - 1), time.monotonic()
        if time_left():
            with suppress(OutOfBudget):
                if not self.turns:
                    self._begin(seconds)
                elif self.slow is not None:
                    self._look_again(self.slow, seconds / 2)
                while self.turns and self.is_open and time.monotonic() < start + seconds:
                    self._try(self._aim(), seconds)
            self.turns += 1
        return self


def _turn(task: tuple[Enclosing, float]) -> Enclosing:
    with watching(None):
        return task[0].take_turn(task[1])


def enclose(searches: list[Enclosing]) -> None:
    """Advance the searches in place, and leave the time to check them. A refutation ends it."""
    reserve = min(RESERVE * time_left(), 60)
    first = min(max(SHORTEST_TURN, time_left() / len(searches) / 16), LONGEST_FIRST_TURN)
    while waiting := [index for index, search in enumerate(searches) if search.is_open]:
        waiting.sort(key=lambda index: searches[index].turns)
        spare = time_left() - reserve - 2 * sum(s.proof_seconds + s.run_seconds for s in searches)
        refuted = any(s.asked is not None and s.found.fails_at(s.asked) for s in searches)
        if spare <= reserve or (refuted and searches[waiting[0]].turns > 1):
            return
        done = len(searches) - len(waiting)
        with suppress(OutOfBudget), time_limit(spare * 2 / 3):
            # A single point keeps the workers for its own tasks.
            turns = (spread if waiting[1:] else map)(_turn, [(searches[i], first) for i in waiting])
            for index, search in zip(waiting, turns, strict=True):
                searches[index] = search
                done += not search.is_open
                with suppress(OutOfBudget):
                    progress("enclosing radii", done, len(searches))
