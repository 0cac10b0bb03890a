"""Finding every cell's pattern: in floats where they are sure, and in the kernel elsewhere.

Both walk the same tree, so the patterns and their order never depend on which did what.
"""

import sys
import time
from bisect import bisect_left
from collections.abc import Iterator
from functools import cached_property
from operator import mul
from typing import TYPE_CHECKING, TypeAlias

from exact_relu.kernel.affine import Affine
from exact_relu.kernel.blocks import Block
from exact_relu.kernel.box import Box
from exact_relu.kernel.budget import checkpoint, time_left
from exact_relu.kernel.judgement import Constraints
from exact_relu.kernel.linear.cells import Node, Path, Walk
from exact_relu.kernel.linear.constraints import free_forms
from exact_relu.kernel.linear.subtrees import Trail, cut_down, in_tasks, on_free_inputs
from exact_relu.kernel.numbers import ONE
from exact_relu.search.regions.cache import is_cached

if TYPE_CHECKING:
    from exact_relu.search.regions.floats import FloatLayers

Run: TypeAlias = tuple[bytes, bytes]
"""A key that sorts like the paths, and the patterns of some consecutive cells."""

FIRST_SLICE, TASK_SLICE = 0.05, 0.4
MAX_SLICE_BYTES = 2**26
MAX_DENSE_WEIGHTS = 2**24
LOAD_SECONDS, COMPILE_SECONDS = 1.0, 10.0
"""The kernel's seconds that make it worth loading the compiled walk, and worth compiling it."""
SOLO_SECONDS = 0.5
"""How long a job that floats cannot take stays away from the workers."""

_kernel_seconds = 0.0
"""What earlier jobs of this process took without floats."""


def _floats_are_loaded() -> bool:
    descend = getattr(sys.modules.get(f"{__package__}.descent"), "descend", None)
    return bool(getattr(descend, "signatures", None))


def _worth_floats(seconds: float, done: float) -> bool:
    """Whether to pay for Numba, when a fraction of the job has taken the kernel this long."""
    if is_cached():  # A process that has run such jobs before is likely to run several more.
        return seconds + 4 * _kernel_seconds > LOAD_SECONDS * max(0.3, done)
    # The fraction is only a guess, so wait for the compiler no longer than has been spent already.
    return done < 0.5 and min(seconds + _kernel_seconds, time_left()) > COMPILE_SECONDS


class Search:
    """The cells of a block on a box, which is moved onto the cube [-1, 1]^d of its free inputs."""

    def __init__(self, block: Block, box: Box, where: Constraints = ()) -> None:
        (first, *others), free = on_free_inputs(block, box)
        cube, forms = ((-ONE, ONE),) * len(free), free_forms(block, box, where)
        if free != cube:
            radii, centre = [(hi - lo) / 2 for lo, hi in free], [(lo + hi) / 2 for lo, hi in free]
            rows = tuple(
                [tuple([(axis, w * radii[axis]) for axis, w in row]) for row in first.rows]
            )
            first = Affine(len(free), rows, tuple(first(centre)))
            forms = [(*map(mul, a, radii), sum(map(mul, a, centre), b)) for *a, b in forms]
        self.walk = Walk([first, *others], cut_down(cube, forms))
        self.size = 8 * max(1, -(-self.walk.starts[-1] // 64))
        dense = sum((layer.inputs + 1) * layer.outputs for layer in self.walk.layers[:-1])
        filled = all(layer.inputs for layer in self.walk.layers)
        self.suits_floats = filled and 0 < dense <= MAX_DENSE_WEIGHTS
        self.uses_floats = self.suits_floats and _floats_are_loaded()

    @cached_property
    def _float_layers(self) -> "FloatLayers | None":
        from numba import config

        from exact_relu.search.regions.floats import FloatLayers

        # The walk uses machine instructions, so Python cannot run it.
        return (
            layers if not config.DISABLE_JIT and (layers := FloatLayers(self.walk)).fits else None
        )

    def advance(
        self, paths: list[Path], seconds: float = TASK_SLICE
    ) -> tuple[list[Run], list[Path]]:
        """Work on the subtrees at these paths for a while. Returns the paths that are left too."""
        start, stop = time.monotonic(), None
        floats = None
        if self.uses_floats and self._float_layers is not None:
            from exact_relu.search.regions.floats import FloatWalk

            floats = FloatWalk(self._float_layers)
        trail, runs = Trail(self.walk), list[Run]()
        if floats and paths == [b""]:  # This way the kernel need not even scale the weights.
            runs, paths = floats.attempt(Node(b"", self.walk.domain, -1, None, 0, [])) or (
                runs,
                paths,
            )
        pending: list[tuple[Path, Node | None]] = [(path, None) for path in reversed(paths)]
        held = 0
        while pending:
            checkpoint()
            path, node = pending.pop()
            node = node or trail.at(path)
            if stop is None:  # Getting to the first node must not take most of every slice.
                now = time.monotonic()
                stop = now + min(max(seconds, 8 * (now - start)), time_left() / 2)
            if not node.crossing:
                runs.append((path, node.pattern.to_bytes(self.size, "little")))
                held += self.size
            elif floats and (outcome := floats.attempt(node)):
                runs += outcome[0]
                held += sum(len(patterns) for _, patterns in outcome[0])
                pending += [(path, None) for path in reversed(outcome[1])]
            else:
                pending += [(child.path, child) for child in self.walk.children(node, (1, 0))]
            if time.monotonic() > stop or held > MAX_SLICE_BYTES:
                break
        return runs, [path for path, _ in reversed(pending)]

    def _opening(self) -> Iterator[tuple[list[Run], list[Path]]]:
        """Short slices in this process, until the job is done or has turned out to be large."""
        global _kernel_seconds
        left, seconds = [b""], 0.0
        while left and not self.uses_floats and (self.suits_floats or seconds < SOLO_SECONDS):
            start = time.process_time()
            runs, left = self.advance(left, FIRST_SLICE)
            seconds += time.process_time() - start
            yield runs, left
            done = 1 - sum(0.5 ** len(path) for path in left)
            self.uses_floats = self.suits_floats and bool(left) and _worth_floats(seconds, done)
        if seconds > FIRST_SLICE:
            _kernel_seconds += seconds
        if left:  # Workers that start after this inherit the compiled walk.
            yield self.advance(left, FIRST_SLICE)

    def unordered(self) -> Iterator[list[Run]]:
        """Every run, found on the job's workers."""
        left: list[Path] = []
        for runs, left in self._opening():  # noqa: B007
            yield runs
        yield from in_tasks(self.advance, left)

    def _slices(self) -> Iterator[tuple[list[Run], list[Path]]]:
        left: list[Path] = []
        for runs, left in self._opening():
            yield runs, left
        while left:
            runs, left = self.advance(left)
            yield runs, left

    def ordered(self) -> Iterator[bytes]:
        """Every pattern in order, a slice of work at a time."""
        held = list[Run]()
        for runs, left in self._slices():
            held = sorted(held + runs)
            ready = bisect_left(held, (left[0], b"")) if left else len(held)
            yield b"".join(patterns for _, patterns in held[:ready])
            del held[:ready]
