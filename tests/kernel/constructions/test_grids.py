import math
from fractions import Fraction
from itertools import product

from hypothesis import given, settings
from hypothesis import strategies as st
from support import fraction

from exact_relu.kernel.box import contains
from exact_relu.kernel.constructions.grids import Grid, floor_sum, gaps_overlap
from exact_relu.kernel.constructions.multilevel import Level, Multilevel, Term
from exact_relu.kernel.numbers import ONE, ZERO, Rational
from exact_relu.kernel.polynomial import Atom, constant
from exact_relu.kernel.tables import Table

UNIT = (ZERO, ONE)
small = st.builds(Rational, st.integers(-40, 40), st.integers(1, 12))
grids = st.builds(
    lambda before, after, cells, gap: Grid(((-before / 6, 2 + after / 6),), cells, gap / 12),
    *[st.integers(0, 5).map(Rational)] * 2,
    st.integers(1, 12),
    st.integers(1, 5).map(Rational),
)


@settings(max_examples=200)
@given(st.integers(-2, 60), small, small)
def test_a_floor_sum_equals_its_terms_added_up(count, slope, start):
    terms = (math.floor(fraction(start) + fraction(slope) * k) for k in range(count))
    assert floor_sum(count, slope, start) == sum(terms)


def gaps_of(grid):
    [(lo, hi)] = (map(fraction, side) for side in grid.frame)
    step = (hi - lo) / grid.cells
    return [(lo + (j - fraction(grid.gap)) * step, lo + j * step) for j in range(-30, 60)]


@settings(max_examples=150)
@given(grids, grids)
def test_overlap_agrees_with_comparing_every_pair_of_gaps(one, other):
    relevant = [(a, b) for a, b in gaps_of(one) if a < 1 and b > 0]
    expected = any(a < d and c < b for a, b in relevant for c, d in gaps_of(other))
    assert gaps_overlap(one, other, 0, UNIT) == expected


def test_coprime_grids_of_any_size_have_disjoint_gaps_up_to_the_exact_width():
    def overlap(width):
        one, other = (Grid((UNIT,), cells, width * cells) for cells in (2**100, 3**70))
        return gaps_overlap(one, other, 0, (ZERO, 1 - width))

    widest = Rational(1, 2**100 * 3**70)
    assert not overlap(widest)
    assert overlap(widest * 1001 / 1000)


def value(polynomial, point):
    names = {Atom("x", axis): constant(x) for axis, x in enumerate(point)}
    return polynomial.substitute(names).constant_term


terms = st.builds(
    Term,
    st.tuples(st.integers(0, 2), st.integers(0, 1)),
    small,
    st.dictionaries(st.integers(-1, 40), st.integers(-9, 9), max_size=3).map(Table),
)


@settings(max_examples=20)
@given(st.lists(st.lists(terms, max_size=2).map(tuple), min_size=3, max_size=3))
def test_the_pieces_cover_the_good_points_with_the_functions_own_values(tables):
    grid = Grid(((ZERO, Rational(6)), (-ONE, Rational(5))), 6, ONE / 2)
    function = Multilevel(grid, ONE / 7, tuple(map(Level, (1, 3, 2), tables)))
    box = ((ONE / 2, Rational(11, 2)), (-ONE, Rational(3)))
    pieces, whole = list(function.pieces(box)), function.polynomial()
    for point in product([Rational(k, 2) for k in range(-2, 12)], repeat=2):
        if contains(box, point):
            values = {value(piece, point) for piece, cell in pieces if contains(cell, point)}
            assert values == {value(whole, point)}


def test_a_term_means_its_entry_times_the_local_coordinate():
    level = Level(4, (Term((2,), Rational(3), Table({3: 5})),))
    function = Multilevel(Grid((UNIT,), 4, ONE / 8), ONE, (level,))
    assert fraction(value(function.polynomial(), [Rational(5, 8)])) == 1 + 15 * Fraction(1, 4)


def test_one_entry_among_2_to_the_60_cells_gives_a_piece_for_each_level():
    last = Level(2, (Term((0,), ONE, Table({12345: 1})),))
    function = Multilevel(Grid((UNIT,), 2**60, ONE / 2), ZERO, (*[Level(2, ())] * 59, last))
    assert len(list(function.pieces(((ZERO, 1 - ONE / 2**61),)))) == 61
