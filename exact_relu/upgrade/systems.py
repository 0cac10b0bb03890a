"""The witness of `system_error` in format 1, whose checker chose the grids and the spans."""

from msgspec.structs import replace

from exact_relu.kernel.box import Box, Interval, require_box
from exact_relu.kernel.document import Record
from exact_relu.kernel.formulas.formula import Formula
from exact_relu.kernel.limits import MAX_SENSITIVITY_PIECES
from exact_relu.kernel.numbers import ONE, ZERO, Index, Point, Rational
from exact_relu.kernel.systems.contraction import Contraction, StepMap
from exact_relu.kernel.systems.fading import Fading
from exact_relu.kernel.systems.invariant_box import Matrix, Settling
from exact_relu.kernel.systems.model import Equations, Model
from exact_relu.kernel.systems.register import Register
from exact_relu.kernel.systems.surrogate import Spline, Wiring
from exact_relu.kernel.systems.system_error import SystemErrorBound, SystemWitness
from exact_relu.search.constructions.spans import tree_for_table
from exact_relu.search.systems.grids import even_grids


class OldSettling(Record):
    box: Box
    linear: Matrix = ()
    steps: Index = 1
    pieces: Index = 1


class OldSpline(Record):
    knots: Point
    values: Point
    error: Rational


class OldContraction(Record, tag_field="rule", tag="contraction"):
    margins: Point
    drifts: Point
    taps: tuple[Point, ...]
    splines: tuple[OldSpline, ...]
    numbers: Point
    bits: Index

    def upgraded(self, model: Model, box: Box, pieces: int) -> Contraction:
        rule = Contraction(self.margins, self.drifts, self.taps, (), self.numbers, self.bits)
        step, splines = rule.step(model, box), []
        for old, curve in zip(self.splines, _curves(step, self.bits), strict=False):
            spline = Spline(old.knots, old.values, old.error)
            spans = tree_for_table(curve, spline.lattice(), old.values, old.error, self.bits)
            splines.append(replace(spline, spans=spans))
        grids = even_grids(model.next, model.box(step.widened), pieces)
        return replace(rule, splines=tuple(splines), grids=grids)


def _curves(step: StepMap, bits: int) -> list[Formula]:
    """What each spline stands for. That depends on no wire, number or spline, so any will do."""
    curves = []

    def spline(formula: Formula, _: Interval) -> Spline:
        curves.append(formula)
        return Spline((ZERO,), (ZERO,), ZERO)

    wiring = Wiring(abs, lambda _: ZERO, spline, lambda _: ONE, bits)
    wires = [ZERO] * (len(step.model.inputs) + step.state)
    step.read(wiring, wires, step.advance(wiring, wires))
    return curves


class OldWitness(Record):
    recurrence: Register | OldContraction
    settling: OldSettling = OldSettling(())
    fading: Fading = Fading()

    def upgraded(self, claim: SystemErrorBound) -> SystemWitness:
        rule, old = self.recurrence, self.settling
        if not isinstance(claim.system, Equations):
            # Traces have no states or formulas, and the kernel refuses any other rule for them.
            other = Contraction((), (), (), (), (), 0)
            return SystemWitness(rule if isinstance(rule, Register) else other)
        model, pieces = Model(claim.system), min(max(old.pieces, 1), MAX_SENSITIVITY_PIECES)
        require_box(old.box, len(model.states))
        formulas = model.next + (model.outputs if claim.memory else [])
        grids = even_grids(formulas, model.box(old.box), pieces)
        return SystemWitness(
            rule if isinstance(rule, Register) else rule.upgraded(model, old.box, pieces),
            Settling(old.box, old.linear, old.steps, grids),
            self.fading,
        )
