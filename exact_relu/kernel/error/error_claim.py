"""What the claims about a network's error share."""

from contextlib import suppress

from exact_relu.kernel.blocks import Block
from exact_relu.kernel.box import Box, readable_box, require_box
from exact_relu.kernel.claim import Claim
from exact_relu.kernel.error.distance import least_size
from exact_relu.kernel.errors import InputError, require
from exact_relu.kernel.formulas.formula import Formula, targets
from exact_relu.kernel.formulas.intervals import enclose_at
from exact_relu.kernel.numbers import Point, Rational, decimal_above, decimal_below, readable


class ErrorClaim(Claim, kw_only=True):
    """Has either a `target`, whose variables may have `names`, or a network to be `against`."""

    network: Block
    target: str | None = None
    against: Block | None = None
    domain: Box
    names: tuple[str, ...] = ()

    def require_well_formed(self) -> None:
        inputs, outputs = self.network.inputs, self.network.outputs
        require((self.target is None) != (self.against is None), "give `target` or `against`")
        require_box(self.domain, inputs)
        named = len(set(self.names)) == len(self.names) == inputs
        require(named or not self.names, "the inputs need one name each, or none")
        require(all(map(str.isidentifier, self.names)), "an input's name is not a word")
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
            wanted = [(value, value) for value in self.against(point)]
        return max(map(least_size, self.network(point), wanted))

    def has_target(self, text: str, names: tuple[str, ...] = ()) -> bool:
        """`names` are the asker's own for the inputs, if any."""
        return self.target is not None and self.same_targets(text, names, self.target)

    def same_targets(self, text: str, names: tuple[str, ...], own: str) -> bool:
        """The claim's names come last, so that it cannot give x or pi another meaning."""
        for reading in (names, (), self.names):
            with suppress(InputError):
                wanted = targets(text, reading, self.network.inputs, self.network.outputs)
                return all(map(Formula.same_as, wanted, self.formulas(own)))
        return False

    def subject(self, text: str | None = None, box: Box | None = None) -> str:
        """Such as "from sin(x) on [0, 1]"."""
        other = " ".join((text or self.target or "the other network").split())
        order = f"({', '.join(self.names)}) in " if self.names else ""
        return f"from {other} on {order}{readable_box(box or self.domain)}"


def readable_bounds(lower: Rational, upper: Rational) -> str:
    if lower == upper and not (exact := readable(lower)).startswith("~"):
        return f"exactly {exact}"
    if lower <= 0:
        return f"at most {decimal_above(upper)}"
    return f"between {decimal_below(lower)} and {decimal_above(upper)}"
