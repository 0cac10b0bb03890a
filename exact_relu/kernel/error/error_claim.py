"""What the claims about a network's error share."""

from exact_relu.kernel.blocks import Block
from exact_relu.kernel.box import Box, apart, require_box, require_names
from exact_relu.kernel.budget import memoized
from exact_relu.kernel.claim import Claim
from exact_relu.kernel.errors import require
from exact_relu.kernel.formulas.formula import Formula, targets
from exact_relu.kernel.formulas.intervals import enclose_at
from exact_relu.kernel.judgement import Constraints
from exact_relu.kernel.linear.constraints import is_inside
from exact_relu.kernel.numbers import Point, Rational

# A point is often tried at one precision after another, which only the formula needs.
_outputs_at = memoized(1)(lambda network, point: network.enclosure(point))


class ErrorClaim(Claim, kw_only=True):
    """Has either a `target`, whose variables may have `names`, or a network to be `against`."""

    network: Block
    target: str | None = None
    against: Block | None = None
    domain: Box
    names: tuple[str, ...] = ()
    where: Constraints = ()
    relative: bool = False
    """Whether each error is divided by the magnitude of what is wanted, which is then never 0."""

    def admits(self, box: Box, point: Point) -> bool:
        return is_inside(self.network, box, self.where, point)

    def require_well_formed(self) -> None:
        inputs, outputs = self.network.inputs, self.network.outputs
        require((self.target is None) != (self.against is None), "give `target` or `against`")
        require_box(self.domain, inputs)
        require_names(self.names, inputs)
        other = self.against or self.network
        require((other.inputs, other.outputs) == (inputs, outputs), "the networks' sizes differ")

    def formulas(self, text: str | None = None) -> tuple[Formula, ...]:
        """A target for each output, from this text or the claim's. It is 0 for a difference."""
        text = next(t for t in (text, self.target, "0") if t is not None)
        return targets(text, self.names, self.network.inputs, self.network.outputs)

    def error_at(self, point: Point, bits: int, text: str | None = None) -> Rational:
        """A lower bound on the worst output's error at this point."""
        if self.against is None:
            wanted = [enclose_at(formula, point, bits) for formula in self.formulas(text)]
        else:
            wanted = list(self.against.enclosure(point))
        errors = map(apart, _outputs_at(self.network, tuple(point)), wanted)
        sizes = [max(-lo, hi) if self.relative else 1 for lo, hi in wanted]
        require(all(sizes), "the relative error is undefined where the target is 0")
        return max(error / size for error, size in zip(errors, sizes, strict=True))
