import random
from itertools import combinations
from math import factorial

import pytest
from flint import fmpz_mat

from exact_relu.kernel.errors import OutOfBudget
from exact_relu.kernel.linear.faces import triangulation
from exact_relu.kernel.linear.polytope import Polytope, integer_form
from exact_relu.kernel.numbers import Rational
from exact_relu.network.domain import as_domain
from exact_relu.search.regions.region import facets, volume_of


def polytope(text, inputs=None):
    return Polytope.of_box(as_domain(text, inputs).box)


def split(whole, form):
    return whole.halves(form, whole.values(form))


def crosses(form, part):
    return min(part.values(form)) < 0 < max(part.values(form))


def vertices_by_brute_force(constraints, size):
    found = set()
    for chosen in combinations(constraints, size):
        matrix = fmpz_mat([row[:-1] for row in chosen])
        if matrix.det():
            solution = matrix.solve(fmpz_mat([[-row[-1]] for row in chosen])).entries()
            point = tuple(Rational(int(x.p), int(x.q)) for x in solution)
            if all(
                sum(a * x for a, x in zip(row, (*point, 1), strict=True)) >= 0
                for row in constraints
            ):
                found.add(point)
    return found


@pytest.mark.parametrize("size", [1, 2, 3, 4, 5])
@pytest.mark.parametrize("seed", range(8))
def test_clipping_by_tied_planes_gives_exactly_the_vertices(size, seed):
    generator, part = random.Random(seed), polytope("-1:1", size)
    constraints = list(part.constraints)
    for _ in range(5):
        constraints.append(tuple(generator.randint(-1, 1) for _ in range(size + 1)))
        part = part.clip(constraints[-1])
        if part is None:
            break
    points = [] if part is None else part.points()
    assert sorted(points) == sorted(vertices_by_brute_force(constraints, size))


@pytest.mark.parametrize(("size", "largest"), [(2, 1), (3, 1), (4, 1), (5, 1), (4, 1000)])
def test_the_halves_have_the_volume_of_the_whole(size, largest):
    generator, parts = random.Random(size), [polytope("-1:1", size)]
    for _ in range(4):
        form = tuple(generator.randint(-largest, largest) for _ in range(size + 1))
        parts = [half for p in parts for half in (split(p, form) if crosses(form, p) else [p])]
    assert len(parts) > 2
    assert all(volume_of(part) > 0 for part in parts)
    assert sum(volume_of(part) for part in parts) == 2**size


def test_a_large_simple_polytope_is_cut_along_every_edge_that_crosses():
    below, above = split(polytope("0:1", 8), (2,) * 8 + (-7,))
    # The 56 corners with three ones each have 5 edges to a corner with four.
    assert len(below.vertices) == 1 + 8 + 28 + 56 + 56 * 5
    assert len(above.vertices) == 256 - 93 + 56 * 5


@pytest.mark.parametrize("size", [1, 2, 3, 4, 5])
def test_the_corner_of_a_cube_is_a_simplex(size):
    corner, _ = split(polytope("0:1", size), (1,) * size + (-1,))
    assert volume_of(corner) == Rational(1, factorial(size))
    assert len(facets(corner)) == size + 1
    assert [sorted(simplex) for simplex in triangulation(corner)] == [list(range(size + 1))]


def test_clipping_keeps_a_face_that_only_touches():
    square = polytope("0:1", 2)
    edge = square.clip((-1, 0, 0))
    assert sorted(edge.points()) == [(0, 0), (0, 1)]
    assert square.clip((0, 0, 0)).points() == square.clip((1, 1, 0)).points() == square.points()
    assert sorted(edge.clip((0, 2, -1)).points()) == [(0, Rational(1, 2)), (0, 1)]
    assert square.clip((-1, -1, 0)).points() == [(0, 0)]
    assert square.clip((-1, -1, -1)) is None


def test_pinned_inputs_keep_their_values_and_have_no_extent():
    below, above = split(
        polytope("0:3,1/2:1/2"), integer_form([Rational(1), Rational(2)], Rational(-2))
    )
    assert sorted(below.points()) == [(0, Rational(1, 2)), (1, Rational(1, 2))]
    assert list(map(volume_of, [below, above, polytope("1:1,2:2")])) == [1, 2, 1]


def test_a_box_with_too_many_corners_is_refused_at_once():
    with pytest.raises(OutOfBudget, match="vertices"):
        polytope("0:1", 784)


def test_long_numbers_are_cut_exactly_up_to_the_limit_and_refused_past_it():
    below, _ = split(polytope("0:1"), (6 * 10**100_000, -6))
    assert sorted(below.vertices) == [(0, 1), (1, 10**100_000)]
    with pytest.raises(OutOfBudget, match="limit"):
        split(polytope("0:1"), (2**3_000_000, -1))
