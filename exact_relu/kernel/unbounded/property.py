"""Whether any input reaches an unsafe set, whose boxes may have infinite ends."""

from exact_relu.kernel.blocks import Block
from exact_relu.kernel.box import require_box
from exact_relu.kernel.judgement import Judgement
from exact_relu.kernel.linear.failures import Never
from exact_relu.kernel.linear.property import Property, Unsafe
from exact_relu.kernel.unbounded.domains import Ranges, domain_of


class UnboundedUnsafe(Unsafe):
    box: Ranges

    def avoided_by(self, block: Block) -> Judgement:
        require_box(self.box, block.inputs)
        return Judgement(block, domain_of(self.box), tuple(map(Never, self.any_of)))


class UnboundedProperty(Property, tag="unbounded_property"):
    unsafe: tuple[UnboundedUnsafe, ...]
