"""What a job asks of a domain that may be unbounded."""

from exact_relu.kernel.blocks import Block
from exact_relu.kernel.box import Box
from exact_relu.kernel.errors import InputError
from exact_relu.kernel.linear.constraints import limits_of
from exact_relu.network.domain import Domain, is_bounded
from exact_relu.search.linear.limits import require_inhabited


def require_exact_if_unbounded(box: Box, *blocks: Block | None) -> None:
    if not (all(block.is_exact for block in filter(None, blocks)) or is_bounded(box)):
        raise InputError(
            "an unbounded domain needs a piecewise-linear network in real arithmetic: "
            "give every input both of its bounds"
        )


def require_some_input(block: Block, domain: Domain) -> None:
    """Refuse constraints that leave nothing of the domain."""
    if is_bounded(domain.box):
        require_inhabited(domain.box, limits_of(domain.where, block))
    elif domain.where:
        from exact_relu.search.unbounded.cone import point_of

        point_of(domain.box, domain.where)
