"""A safety net for readers: comparing a reading with the source's own runtime at a few points.

Agreement proves nothing, but a disagreement that rounding cannot explain shows a misreading. How
much rounding can explain is measured, by running the source again with every value shaken a little.
"""

from collections.abc import Callable, Sequence
from typing import Any, cast

import numpy as np

from exact_relu.kernel.errors import InputError, InvalidCertificate
from exact_relu.kernel.graph.block import Graph, relu
from exact_relu.kernel.graph.nodes import Relu
from exact_relu.network.core import Network
from exact_relu.network.points import as_point

_SHAKEN_RUNS = 8
_MARGIN = 32
"""How many times further than any shaken run a reading must be, to count as different."""
_CLOSE = 1e-4
"""The share of the largest output within which nothing counts as different."""


def sample_points(size: int) -> np.ndarray:
    """Three fixed points of growing magnitude, which even a bfloat16 holds exactly."""
    return np.random.default_rng(0).integers(-127, 128, (3, size)) / [[128], [32], [2]]


def shake(values: np.ndarray, eps: float, tiny: float, random: np.random.Generator) -> np.ndarray:
    """Each value moved by a few rounding errors of a type with this spacing and least normal."""
    if not np.isfinite(values).all():
        raise OverflowError("after an overflow, rounding can explain anything")
    return values + (abs(values) + tiny) * eps * random.uniform(-8, 8, values.shape)


def flattened(tensors: Sequence[np.ndarray]) -> np.ndarray:
    return np.concatenate([np.ravel(tensor).astype(float) for tensor in tensors])


def _excess(found: np.ndarray, expected: np.ndarray) -> np.ndarray:
    return abs(found - expected) - _CLOSE * abs(expected).max(initial=0)


def differs(
    found: np.ndarray, expected: np.ndarray, shaken: Callable[[np.random.Generator], np.ndarray]
) -> bool:
    """Whether `found` is further from `expected` than rounding explains. A NaN never is."""
    if found.shape != expected.shape:
        return True
    with np.errstate(all="ignore"):
        excess = _excess(found, expected)
        if not (excess > 0).any():
            return False
        random = np.random.default_rng(0)
        try:
            moved = np.max([abs(shaken(random) - expected) for _ in range(_SHAKEN_RUNS)])
        except Exception:  # A runtime that fails when shaken shows nothing, whatever it raises.
            return False
        return bool((excess > _MARGIN * moved).any())


def _roughly(node: Any, x: np.ndarray) -> np.ndarray:
    return relu(node, x) if isinstance(node, Relu) else node.enclosed(x, x).lo


def require_agreement(
    network: Network,
    point: np.ndarray,
    expected: np.ndarray,
    shaken: Callable[[np.random.Generator], np.ndarray],
    runtime: str,
) -> None:
    """Refuse the reading unless it gives what the runtime gave at this point."""
    try:
        with np.errstate(all="ignore"):  # Floats are quicker, but only exact values can refuse.
            [rough] = cast(Graph, network.block).values(point.reshape(1, -1), _roughly)[-1]
            if rough.shape == expected.shape and (_excess(rough, expected) <= 0).all():
                return
        found = np.array(network.block.enclosure(as_point(point)), float).mean(axis=1)
    except (OverflowError, InvalidCertificate):  # Such as a logarithm of a negative number.
        return
    if differs(found, expected, shaken):
        raise InputError(
            f"{runtime} computes something other than the network that was read, "
            "so the reading cannot be trusted"
        )
