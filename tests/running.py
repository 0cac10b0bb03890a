"""Running models for real, and what the kernel allows their runs to give."""

from pathlib import Path

import numpy as np
import onnxruntime
import pytest

from exact_relu.kernel.inexact.bands import Banded

MODELS = Path(__file__).parents[2] / "shared" / "models"


def shared_model(name):
    if not (path := MODELS / f"{name}.onnx").exists():
        pytest.skip(f"{path} is absent")
    return path


def in_onnxruntime(path, points, optimised, **settings):
    """By point, the outputs. The points go in one by one, in the shape of the input."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    if not optimised:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    for key, value in settings.items():
        options.add_session_config_entry(f"session.{key}", value)
    session = onnxruntime.InferenceSession(path, options)
    [given] = session.get_inputs()
    shape = [size if isinstance(size, int) else 1 for size in given.shape]
    runs = (session.run(None, {given.name: point.reshape(shape)}) for point in points)
    return np.array([np.concatenate(list(map(_numbers, outputs))) for outputs in runs], float)


def _numbers(output):
    """A ZipMap gives a list of dicts."""
    return np.ravel([list(row.values()) for row in output] if isinstance(output, list) else output)


def bands_at(runs, points):
    centre = np.array(points, float)
    return Banded(runs, {}, centre, 0 * centre).built()


def allowed(runs, points):
    """By point and output, the kernel's bounds on the box that is only that point.

    Every proof about runs is made of such bounds on larger boxes, so these are the sharpest test.
    """
    signs = np.vstack([-np.eye(runs.outputs), np.eye(runs.outputs)])
    rows = np.broadcast_to(signs, (len(points), *signs.shape))
    below, above = np.split(bands_at(runs, points).upper([(len(runs.nodes), rows)]), 2, axis=1)
    return -below, above


def outside(outputs, lo, hi):
    """Which outputs break a bound. An overflow breaks every bound that is finite."""
    return ~((lo <= outputs) & (outputs <= hi) & np.isfinite(outputs)) & np.isfinite(hi - lo)
