"""Finding a box that a system's states never leave, and the radii for which a loop holds."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from flint import fmpq_mat

from exact_relu.kernel.box import Box, includes
from exact_relu.kernel.budget import checkpoint
from exact_relu.kernel.errors import InvalidCertificate
from exact_relu.kernel.formulas.balls import Unenclosed
from exact_relu.kernel.formulas.hull import as_fmpq, from_fmpq
from exact_relu.kernel.formulas.operations import absolute
from exact_relu.kernel.limits import MAX_STEPS
from exact_relu.kernel.numbers import (
    ONE,
    ZERO,
    Point,
    Rational,
    bit_size,
    decimal_above,
    round_down,
    round_up,
)
from exact_relu.kernel.systems.invariant_box import (
    Dynamics,
    Loop,
    Matrix,
    Settling,
    applied,
    times,
    unit_matrix,
)
from exact_relu.kernel.systems.model import Model
from exact_relu.kernel.systems.sensitivity import Grids, dot, is_affine, slopes_less
from exact_relu.search.systems.grids import even_grids

MAX_ROUNDS = 60
MAX_RETREATS = 10


class NotShown(Exception):
    """A sufficient condition failed. The message says which, and the verdict is undecided."""


class GriddedDynamics(Dynamics):
    """It chooses its own grid, of at most so many pieces, for each box."""

    def __init__(self, model: Model, settling: Settling, pieces: int) -> None:
        super().__init__(model, settling)
        self.pieces = pieces

    def grids(self, box: Box) -> Grids:
        return even_grids(self.model.next, self.model.box(box), self.pieces)


def _plus(left: Matrix, right: Matrix, factor: Rational = ONE) -> Matrix:
    rows = zip(left, right, strict=True)
    return tuple(tuple(a + factor * b for a, b in zip(*pair, strict=True)) for pair in rows)


def _fixed_point(matrix: Matrix, shift: Sequence[Rational]) -> Point | None:
    """The solution of v = matrix v + shift, unless there is none without a negative entry."""
    rows = _plus(unit_matrix(len(matrix)), matrix, -ONE)
    left = fmpq_mat([list(map(as_fmpq, row)) for row in rows])
    try:
        solution = left.solve(fmpq_mat([[as_fmpq(value)] for value in shift])).entries()
    except ZeroDivisionError:
        return None
    values = tuple(map(from_fmpq, solution))
    return values if min(values) >= 0 else None


def _linearised(loop: Loop, radii: Point) -> tuple[Matrix, Point]:
    """The loop near these radii, as a matrix and the inputs' share."""
    size = len(radii)
    changes = loop.changes(radii)
    rows = [max(each.rows, key=lambda row: dot(row, changes)) for each in loop.remainders]
    slopes = tuple(tuple(dict(row).get(j, ZERO) for j in range(size)) for row in rows)
    from_inputs = tuple(dot(row, loop.changes((ZERO,) * size)) for row in rows)
    return _plus(loop.carried, times(loop.summed, slopes), 1 / loop.rate), from_inputs


def least_radii(loop: Loop, pushes: Point) -> Point | None:
    """By policy iteration: solve for the steepest slopes, until they stay the steepest."""
    radii: Point | None = (ZERO,) * len(pushes)
    for _ in range(MAX_ROUNDS):
        checkpoint()
        if radii is None or loop.holds(radii, pushes):
            return radii
        matrix, shares = _linearised(loop, radii)
        shift = applied(loop.summed, [a + b for a, b in zip(shares, pushes, strict=True)])
        radii = _fixed_point(matrix, shift)
        if radii is not None and max(map(bit_size, radii)) > 64:
            # A little room in every inequality lets the radii be rounded.
            roomy = _fixed_point(matrix, [a + v / 2**40 for a, v in zip(shift, radii, strict=True)])
            radii = roomy and tuple(round_up(radius, 60) for radius in roomy)
    return None


def state_loop(dynamics: GriddedDynamics, box: Box) -> Loop:
    """The loop for two runs on the same inputs."""
    return Loop(dynamics, dynamics.remainders(box, dynamics.grids(box), inputs_move=False), ONE)


def _slopes(model: Model, box: Box) -> list[list[tuple[Rational, Rational]]]:
    return [slopes_less(formula, model.box(box), (), len(box)) for formula in model.next]


def _not_forgetting(model: Model, box: Box) -> NotShown:
    factors = [sum((absolute(slope)[1] for slope in row), ZERO) for row in _slopes(model, box)]
    name = model.states[factors.index(max(factors))].name
    return NotShown(
        f"the system is not shown to forget: a difference in the state {name} is multiplied by up "
        f"to {decimal_above(max(factors), 4)} at each step, so old inputs and errors need not fade"
    )


def _growth(dynamics: GriddedDynamics, box: Box, reached: Box, spare: Rational) -> Point:
    """How far each lower end and then each upper end must move, if the slopes stay as they are."""
    size, loop = len(box), state_loop(dynamics, box)
    radii = least_radii(loop, (ONE,) * size)
    if radii is None:
        raise _not_forgetting(dynamics.model, box)
    pairs = list(zip(box, reached, strict=True))
    excess = [max(ZERO, a[0] - b[0]) for a, b in pairs] + [max(ZERO, b[1] - a[1]) for a, b in pairs]
    matrix, _ = _linearised(loop, radii)
    # A rising formula passes growth to the same side, and a falling one to the other.
    signs = _slopes(dynamics.model, box)
    shares = [[Rational(sum(slope) >= 0) for slope in row] for row in signs]
    if len(dynamics.powers) > 2:
        shares = [[ONE / 2] * size] * size
        excess = [max(pair) for pair in zip(excess[:size], excess[size:], strict=True)] * 2
    same = tuple(
        tuple(a * share for a, share in zip(*rows, strict=True))
        for rows in zip(matrix, shares, strict=True)
    )
    halves = list(zip(same, _plus(matrix, same, -ONE), strict=True))
    both = (*(a + b for a, b in halves), *(b + a for a, b in halves))
    least = _fixed_point(both, excess) or excess
    room = spare / max(radii)
    return _fixed_point(both, [a + v * room for a, v in zip(excess, least, strict=True)]) or (
        *excess,
    )


def _invariant_box(dynamics: GriddedDynamics) -> Box:
    """Grow a box from the initial state, and step back where it has grown too far to be bounded."""
    safe = box = tuple((value, value) for value in dynamics.model.initial)
    size, growth, failures = len(box), None, []
    for attempt in range(MAX_ROUNDS):
        checkpoint()
        try:
            reached = dynamics.reached(box, dynamics.grids(box))
            safe, growth = box, _growth(dynamics, box, reached, Rational(2) ** (attempt // 3 - 10))
            if includes(box, reached):
                return box
        except (Unenclosed, NotShown) as error:
            failures.append(error)
            if growth is None or len(failures) > MAX_RETREATS:
                break
            growth = tuple(step / 2 for step in growth)
        box = tuple(
            (lo - round_up(down, 24), hi + round_up(up, 24))
            for (lo, hi), down, up in zip(safe, growth[:size], growth[size:], strict=True)
        )
    if not failures:
        raise NotShown("no bounded box was found that the states never leave")
    if isinstance(failures[-1], NotShown):
        raise failures[-1]
    raise NotShown(
        "the system is not shown to forget: where the states may go, a `next` formula or its "
        f"slope meets {failures[-1]}"
    )


def _linear_part(model: Model) -> Settling | None:
    """The slopes at the start as A, with enough steps for its powers to be small."""
    start = tuple((value, value) for value in model.initial)
    middles = [[sum(slope, ZERO) / 2 for slope in row] for row in _slopes(model, start)]
    linear = tuple(
        tuple(a if bit_size(a) <= 64 else round_down(a, 24) for a in row) for row in middles
    )
    matrix, steps = linear, 1
    while True:
        checkpoint()
        matrix = tuple(tuple(round_down(a, 128) for a in row) for row in times(matrix, matrix))
        steps, norm = 2 * steps, max(sum(map(abs, row)) for row in matrix)
        if not 2**-10 < norm < 2**64 or 2 * steps > MAX_STEPS:
            return Settling((), linear, steps) if norm < 1 else None


def _attempts(model: Model) -> Iterator[tuple[Settling, int]]:
    """Linear parts to try, each with a number of pieces."""
    curved = not all(map(is_affine, model.next + model.outputs))
    for pieces in (16, 256) if curved else (1,):
        yield Settling(()), pieces
        with suppress(Unenclosed):
            if len(model.states) > 1 and (found := _linear_part(model)):
                yield found, pieces


def settlings(model: Model) -> Iterator[tuple[GriddedDynamics, Settling]]:
    """Proofs that the states are bounded and forget, the simplest first. There is at least one."""
    failures, found = [], False
    for attempt, pieces in _attempts(model):
        try:
            dynamics = GriddedDynamics(model, attempt, pieces)
            box = _invariant_box(dynamics) if model.states else ()
        except (InvalidCertificate, NotShown) as failure:
            failures.append(failure)
        else:
            found = True
            grids = even_grids(model.next + model.outputs, model.box(box), pieces)
            yield dynamics, Settling(box, attempt.linear, attempt.steps, grids)
    if not found:
        raise NotShown(str(failures[0]))
