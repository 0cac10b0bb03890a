"""The slopes of a graph's curves, in the cases of linear/gradient_cases.py."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from exact_relu.kernel.graph.tensor import Array
from exact_relu.kernel.inexact.bands import Banded
from exact_relu.kernel.linear.gradient_cases import CaseRelaxation
from exact_relu.kernel.linear.gradients import Slopes


@dataclass
class BandedCases(CaseRelaxation, Banded):
    @cached_property
    @np.errstate(all="ignore")
    def slopes(self) -> Slopes:
        nodes = self.graph.nodes
        curves = {v: np.stack(nodes[v - 1].slopes(*self.ranges[v])) for v in self.bands}
        return super().slopes | curves

    @property
    def finite(self) -> Array:
        each = [self.noise[-1], *(end for value in self.bands for end in self.slopes[value])]
        return np.isfinite(np.hstack(each)).all(axis=1)
