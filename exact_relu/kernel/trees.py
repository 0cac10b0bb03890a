"""Trees of cases, which a witness lists in preorder.

Theorem. If the children of every inner node cover it, the leaves cover the root.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

from exact_relu.kernel.budget import checkpoint
from exact_relu.kernel.errors import require

Hint = TypeVar("Hint")
Case = TypeVar("Case")


def replay(
    tree: Iterable[Hint], root: Case, branch: Callable[[Hint, Case], Sequence[Case] | None]
) -> Iterator[tuple[Hint, Case]]:
    """Each leaf's hint with its case. The caller must take them all, or the tree is not checked.

    `branch` gives the cases into which a hint divides its case, or None if the hint is a leaf.
    """
    pending = [root]
    for hint in tree:
        checkpoint()
        require(pending, "a tree has nodes left over")
        case = pending.pop()
        if (children := branch(hint, case)) is None:
            yield hint, case
        else:
            pending += reversed(children)
    require(not pending, "a tree leaves a case out")
