"""Redraw docs/overview.png."""

from itertools import pairwise
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import exact_relu as xr

chance = np.random.default_rng(3)
network = xr.Network.from_arrays(
    (chance.normal(size=(n, m)) / m**0.5, chance.normal(size=n) / 3)
    for m, n in pairwise([2, 16, 16, 1])
)
figure = Figure(figsize=(10, 3.6), layout="constrained")
left, right = figure.subplots(1, 2)
xr.approximate("sin(pi*x)", domain=(0, 1), eps="1e-3", method="spline").plot(left)
xr.regions(network, domain=(-1, 1)).plot(right)
figure.savefig(Path(__file__).parents[1] / "docs" / "overview.png", dpi=90)
