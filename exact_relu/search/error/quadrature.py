"""The search for a quadrature: patches are halved while their integrals are too uncertain."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from typing import NamedTuple

from exact_relu.kernel.box import Box, Interval
from exact_relu.kernel.budget import checkpoint, in_chunks, progress
from exact_relu.kernel.error.covers import Division, Halve, Slice
from exact_relu.kernel.error.jumps import without_jumps
from exact_relu.kernel.error.lp_error import LpClaim
from exact_relu.kernel.error.moments import volume
from exact_relu.kernel.error.parts import Part, over_parts
from exact_relu.kernel.error.patches import Patch, as_patch
from exact_relu.kernel.error.quadrature import (
    Integrand,
    Integrate,
    Quadrature,
    Tree,
    greatest_norm,
    total,
)
from exact_relu.kernel.error.singular import Singular
from exact_relu.kernel.formulas.balls import Unenclosed, precision
from exact_relu.kernel.formulas.formula import Formula
from exact_relu.kernel.limits import MAX_PRECISION, MAX_QUADRATURE_ORDER, MAX_ZOOMS
from exact_relu.kernel.numbers import ZERO, Rational, round_down
from exact_relu.kernel.polynomial import Polynomial
from exact_relu.search.error.covers import usual_and_special
from exact_relu.search.error.dividing import flat_jump, flat_kink, widest_axis
from exact_relu.search.error.singular import singular_leaf

MAX_HALVINGS, SINGULAR_HALVINGS = 400, 4000
CELLS_IN_A_TASK = 64


class Refinement(NamedTuple):
    """A patch is halved while the enclosure of its integral is wider than `tolerance`."""

    bits: int
    order: int
    tolerance: Rational | None = None
    singular: bool = False
    """Whether a patch with no model may get the leaf `Singular`."""

    def accepts(self, enclosure: Interval) -> bool:
        return self.tolerance is None or enclosure[1] - enclosure[0] <= self.tolerance


class _Tile(NamedTuple):
    """A leaf, with its patch, how often that was halved, and the enclosure that it gives."""

    leaf: Integrate | Singular
    patch: Patch
    halvings: int
    enclosure: Interval
    may_zoom: bool


class _Cell(NamedTuple):
    """A part's tree. A node is named by its path in 0s and 1s, so names sort into preorder."""

    part: Part
    cuts: dict[str, Division]
    tiles: dict[str, _Tile]

    def enclosures(self) -> list[Interval]:
        return [self.tiles[path].enclosure for path in sorted(self.tiles)]

    def tree(self) -> Tree:
        leaves = {path: tile.leaf for path, tile in self.tiles.items()}
        nodes: dict[str, Division | Integrate | Singular] = {**self.cuts, **leaves}
        return tuple(nodes[path] for path in sorted(nodes))


@dataclass(frozen=True)
class _Refiner:
    formulas: Sequence[Formula]
    extent: Box
    p: Rational
    refinement: Refinement

    def start(self, parts: Sequence[Part]) -> list[_Cell]:
        return [self._grown(_Cell(part, {}, {}), [("", as_patch(part.cell), 0)]) for part in parts]

    def resume(self, cells: Sequence[_Cell]) -> list[_Cell]:
        return [self._grown(cell, self._reopened(cell)) for cell in cells]

    def _reopened(self, cell: _Cell) -> list[tuple[str, Patch, int]]:
        """The patches to enclose in place of the tiles that are too uncertain."""
        patches = []
        for path, tile in list(cell.tiles.items()):
            if self.refinement.accepts(tile.enclosure):
                continue
            del cell.tiles[path]
            axis = self._axis(cell.part, tile.patch, tile.halvings)
            # Unless p is even, the doubt is mostly about zeros, which no higher order removes.
            order = tile.leaf.order if isinstance(tile.leaf, Integrate) else MAX_QUADRATURE_ORDER
            too_low = self.p % 2 == 0 and order < self.refinement.order
            if axis is None or tile.may_zoom or too_low:
                patches.append((path, tile.patch, tile.halvings))
            else:
                patches += _divided(cell, path, tile.patch, tile.halvings + 1, Halve(axis))
        return patches

    def _grown(self, cell: _Cell, unenclosed: list[tuple[str, Patch, int]]) -> _Cell:
        # Patches with no enclosure go first: refining those beside a pole might never end.
        wide: list[tuple[str, Patch, int]] = []
        while unenclosed or wide:
            checkpoint()
            path, patch, halvings = (unenclosed or wide).pop()
            pending = unenclosed
            formula = without_jumps(self.formulas[cell.part.position], patch)
            if plane := flat_kink(formula, patch) or flat_jump(formula, patch):
                pending += _divided(cell, path, patch, halvings, Slice(plane))
                continue
            axis = self._axis(cell.part, patch, halvings)
            with suppress(Unenclosed):
                tile = self._tile(cell.part.polynomial, formula, patch, halvings)
                if axis is None or self.refinement.accepts(tile.enclosure):
                    cell.tiles[path] = tile
                    continue
                pending = wide
            if axis is None:
                raise Unenclosed("the integrand is undefined or too large somewhere")
            pending += _divided(cell, path, patch, halvings + 1, Halve(axis))
        return cell

    def _axis(self, part: Part, patch: Patch, halvings: int) -> int | None:
        # A low power is integrated exactly along the inputs in which the error is affine.
        low_and_even = self.p % 2 == 0 and 2 * self.p <= self.refinement.order
        is_exact = low_and_even or (self.refinement.singular and self.p == 1)
        axes = (is_exact and self.formulas[part.position].variables) or range(len(self.extent))
        limit = SINGULAR_HALVINGS if self.refinement.singular else MAX_HALVINGS
        return widest_axis(patch.box, self.extent, axes) if halvings < limit else None

    def _tile(self, line: Polynomial, formula: Formula, patch: Patch, halvings: int) -> _Tile:
        bits, order, _, singular = self.refinement
        # The ends of a tiny patch must still be told apart.
        bits = min(bits + singular * (halvings - halvings % 32), MAX_PRECISION)
        try:
            return self._modelled(Integrand(line, formula, self.p, patch, order), bits, halvings)
        except Unenclosed:
            if singular and (found := singular_leaf(line, formula, self.p, patch, bits)):
                return _Tile(found[0], patch, halvings, found[1], False)
            raise

    def _modelled(self, integrand: Integrand, bits: int, halvings: int) -> _Tile:
        tolerance = self.refinement.tolerance
        with precision(bits):
            zooms, may_zoom = 0, False
            for doubt in islice(self._doubts(integrand), MAX_ZOOMS):
                if may_zoom := tolerance is None or 4 * doubt <= tolerance:
                    break
                zooms += 1
        leaf = Integrate(bits, integrand.order, zooms)
        return _Tile(leaf, integrand.patch, halvings, leaf.enclosure(integrand), may_zoom)

    def _doubts(self, integrand: Integrand) -> Iterator[Rational]:
        """For each band in turn, what is at stake if it gets no model of its own."""
        if len(self.extent) == 1 and self.p % 2 == 1:
            while integrand.affine_error is None and (band := integrand.band):
                yield integrand.strip[1] ** int(self.p) * volume(band.patch)
                integrand = band


def _divided(
    cell: _Cell, path: str, patch: Patch, halvings: int, cut: Division
) -> Iterable[tuple[str, Patch, int]]:
    cell.cuts[path] = cut
    first, second = cut.halves(patch)
    return (path + "0", first, halvings), (path + "1", second, halvings)


class Mesh:
    """The trees of all the network's cells. Refining keeps the leaves that are good enough."""

    def __init__(self, claim: LpClaim, refinement: Refinement) -> None:
        formulas, self._p, self._bits = claim.formulas(), claim.norm, refinement.bits
        self._refiner = partial(_Refiner, formulas, claim.domain, claim.norm)
        self._outputs = range(len(formulas))
        self.cells: list[_Cell] = []
        task = self._refiner(refinement).start
        for cells in over_parts(claim.block(), claim.domain, self._outputs, task):
            self.cells += cells
            progress("integrating over cells", len(self.cells))

    def refine(self, refinement: Refinement) -> None:
        task = self._refiner(refinement).resume
        chunks = in_chunks(task, self.cells, CELLS_IN_A_TASK, "integrating over cells")
        self.cells, self._bits = list(chain.from_iterable(chunks)), refinement.bits

    def _enclosures(self, output: int) -> list[list[Interval]]:
        return [cell.enclosures() for cell in self.cells if cell.part.position == output]

    def _integrals(self) -> list[Interval]:
        """Added up in the kernel's order, so that they are rounded as it will round them."""
        bits = self._bits
        return [total((total(e, bits) for e in self._enclosures(k)), bits) for k in self._outputs]

    def norm(self) -> Interval:
        return greatest_norm(self._integrals(), self._p, self._bits)

    def tolerance_for(self, ratio: Rational) -> Rational:
        """If no leaf were wider than this, the greatest integral's enclosure would shrink so."""
        los, his = zip(*self._integrals(), strict=True)
        allowed, caps = (max(his) - max(los)) * ratio, []
        for output in self._outputs:
            if his[output] > max(los) + allowed:
                widths = [hi - lo for own in self._enclosures(output) for lo, hi in own]
                caps.append(_cap(widths, allowed))
        return min(caps, default=ZERO)

    def quadrature(self) -> Quadrature:
        trees = {cell.part.name: cell.tree() for cell in self.cells}
        return Quadrature(self._bits, *usual_and_special(trees))


def _cap(widths: list[Rational], allowed: Rational) -> Rational:
    """About the greatest t for which the sum of min(width, t) is at most `allowed`."""
    for kept, width in enumerate(sorted(widths)):
        if width > (share := allowed / (len(widths) - kept)):
            break
        allowed -= width
    return round_down(share, 8)
