"""The gallery and the frozen certificates as plain JSON, and false claims made from them."""

import json

import pytest
from support import ROOT


def _documents(folder):
    return {path.stem: json.loads(path.read_bytes()) for path in sorted(folder.glob("*.json"))}


FOLDER = ROOT / "certificates"
GALLERY = _documents(FOLDER)

FORMAT1 = ROOT / "tests" / "format1"
FROZEN = _documents(FORMAT1)
_LINES = (FORMAT1 / "expected.jsonl").read_bytes().splitlines()
EXPECTED = {entry["name"]: entry for entry in map(json.loads, _LINES)}
FROZEN_FALSEHOODS = [
    pytest.param(name, changes, id=f"{name}:{','.join(changes)}")
    for name, entry in EXPECTED.items()
    for changes in entry["falsehoods"]
]

BEYOND_THE_ORACLE = {
    # It does not read these claims' weights, accuracies or targets.
    "entropy-listed_weights",
    "entropy-no_lag",
    "entropy-slow_decay",
    "entropy-tie",
    "entropy-tiny_eps",
    "sup_error-outputs",
    # These are too large or too fine for its brute force.
    "entropy-closed_form",
    "lipschitz-many_cells",
    "lookup-compact",
    "property-cases",
    "property-long",
    "property-long_halved",
    "regions-many",
    "sup_error-halved_twins",
    "sup_error-narrow_peak",
    "sup_error-needle",
}
"""Frozen certificates of which only the witness is mutated, under a claim known to be false."""

FIRST_WEIGHT = "network.layers.0.weights.0.2"
FALSEHOODS = [
    ("bit_extraction", "take", 2),
    ("bit_extraction", "length", 9),
    ("bit_extraction-runs", "take", 2),
    ("family_bits", "length.0.0", "2"),
    ("family_bits", "take.0.0", "2"),
    ("family_bits", "width", 3),
    ("family_broken", "values.n", 2),
    ("family_contract", "given.0.hi", "33/32"),
    ("family_error", "bound.0.0", "1/5"),
    ("family_error", "bound.0.0", "1/3"),
    ("family_error", "attained.point.0.0.0", "1/4"),
    ("family_size", "depth.0.0", "1"),
    ("family_size", "width", 7),
    ("lookup-runs", "table.0.1", "4"),
    ("values-runs", "upper", "1/8"),
    ("values-exact_runs", "values.0.1", "1"),
    ("value_missed-runs", "lower", "1/2"),
    ("rounding", "upper", "1/10000"),
    ("rounding", "lower", "1/100"),
    ("rounding", "network.runs.arithmetic", "bfloat16"),
    ("rounding_exceeds", "network.runs.arithmetic", "float32"),
    ("rounding_exceeds", "counterexample", ["1/3", "1/3"]),
    ("overflow", "counterexample", ["1/2"]),
    ("overflow", "network.runs.arithmetic", "bfloat16"),
    ("range-runs", "upper", "249/100"),
    ("range-runs", "reached.1", "251/100"),
    ("range-where", "where", []),
    ("range-where", "where.0.lo", "5/2"),
    ("sup_error-perturb", "network.runs.arithmetic", "bfloat16"),
    ("sup_error-curved", "where.0.hi", "3"),
    ("sup_error-curved", "target", "8*x*exp(y)"),
    ("sup_error-relative", "target", "1/8 + x"),
    ("contract", "shows.0.hi", "1/257"),
    ("contract-digit", "given.2.hi", "7/8"),
    ("contract-regroup", "network.layers.3.bias.1", "-1/3"),
    ("contract_broken", "counterexample", ["0"]),
    ("contract_broken", "counterexample", ["2"]),
    ("class_growth", "dimension", "log(2)^2/3"),
    ("class_growth", "type", "2"),
    ("class_growth-parameters", "dimension", "1/q"),
    ("class_growth-parameters", "order", 1),
    ("entropy", "below.lower", "48"),
    ("entropy", "above.horizon", 2),
    ("entropy", "bit_scale.upper", "22000000"),
    ("entropy", "ratio.upper", "19/10"),
    ("far_signs", "count", 3),
    ("hamming_ball", "lower", "300"),
    ("hamming_ball", "upper", "852"),
    ("history_packing", "count", 7),
    ("inequality", "right", "22.459"),
    ("inequality_broken", "left", "333/106"),
    ("least_depth", "lower", "1000"),
    ("lipschitz", "upper", "1.80277"),
    ("lipschitz", "norm", "inf"),
    ("lipschitz-many_inputs", "lower", "8.001"),
    ("lipschitz_exceeded", "bound", "5/4"),
    ("lipschitz-where", "where", []),
    ("maximal_regions", "count", 5),
    ("maximal_regions", "domain.0.1", "0"),
    ("pieces", "count", "2"),
    ("pieces-folded", "count", "5"),
    ("range-folded", "domain.0.1", "9/8"),
    ("lipschitz-folded", FIRST_WEIGHT, "2"),
    ("lp_error-folded", "upper", "1/97"),
    ("monotone", "where.0.hi", "3/2"),
    ("monotone", "decreasing", [0]),
    ("monotone-cells", "domain.0.1", "0.667"),
    ("monotone_broken", "output", 0),
    ("monotone_broken", "expected", "increasing"),
    ("lookup", "table.0.1", "4"),
    ("lookup_broken", "counterexample", ["1"]),
    ("lp_error", "upper", "0.0509"),
    ("lp_error-against", "lower", "1/143"),
    ("lp_error-level", "upper", "3.9"),
    ("lp_error-median", "upper", "1/100"),
    ("lp_error-singular", "upper", "1"),
    ("lp_error_exceeds", "lower", "0.513"),
    ("not_quantized", "counterexample", ["1"]),
    ("not_quantized", "layer", 0),
    ("order", "ranks", [3, 1, 2]),
    ("order_broken", "counterexample", ["1", "2"]),
    ("property", "unsafe.0.any_of.0.0.strict", False),
    ("property_violated", "counterexample", ["0", "0"]),
    ("quantized", FIRST_WEIGHT, "1/8"),
    ("quantized", FIRST_WEIGHT, "5"),
    ("range", "domain.0.1", "4"),
    ("range", "lower", "-1"),
    ("range_over_time", "upper", "0.9"),
    ("range_over_time_broken", "lower", "-1"),
    ("property-logits", "unsafe.0.box.0.1", "9"),
    ("regions", "count", 9),
    ("regions", "count", 11),
    ("robust", "radii.0.lower", "0.301"),
    ("robust", "radii.0.class_index", 1),
    ("robust", "radii.0.nearest", ["9/20", "3/10"]),
    ("robust", "clip.0.0", "0"),
    ("robust-threshold", "threshold", "0.6"),
    ("robust_broken", "radius", "1/6"),
    ("rounded", "to", "bfloat16"),
    ("rounded", "change", "1/20000"),
    ("shattering", "points.1", ["1"]),
    ("size", "limits.width", 7),
    ("size", "limits.nonzeros", 60),
    ("size_exceeded", "limits.width", 8),
    ("sup_error", "upper", "0.133974"),
    ("sup_error", "lower", "0.133975"),
    ("sup_error-against", "upper", "0.041666"),
    ("sup_error-circuit", "target", "exp(x) + 1/500"),
    ("sup_error-compare", "upper", "0.0806"),
    ("sup_error-median", "domain.0.1", "2"),
    ("sup_error-polynomial", "upper", "0.11111111"),
    ("sup_error-sandwich", "upper", "1/50"),
    ("sup_error-simplex", "upper", "0.0624"),
    ("sup_error-twins", "upper", "0.124"),
    ("sup_error-union", "also.0.target", "1 - x/3"),
    ("sup_error-unfold", "target", "x^2 + 0*log(x)"),
    ("sup_error_exceeds", "counterexample", ["0"]),
    ("system_error-filter", "upper", "1/50"),
    ("system_error-register", "bits", 1556),
    ("system_error-register", "memory.gain", "3/5"),
    ("system_error-state", "system.states.0.initial", "1/4"),
    ("system_error-traces", "system.runs.0.0.1", "-1/2"),
    ("system_packing", "count", 5),
    ("system_packing", "eps", "1"),
    ("unbounded_error", "against.layers.0.weights.0.2", "1.000000001"),
    ("unbounded_error-formula", "domain.0.0", None),
    ("unbounded_lipschitz", "upper", "1.414"),
    ("unbounded_lipschitz", "domain.0.0", None),
    ("unbounded_monotone", "domain.0.1", None),
    ("unbounded_property", "unsafe.0.box.1.1", None),
    ("unbounded_pieces", "domain.0.1", "6"),
    ("unbounded_range", "upper", "1.99"),
    ("unbounded_range", "lower", None),
    ("infinite_error", "domain.0.1", "1000000000"),
    ("order-counting", "ranks", [2]),
    ("value_missed", "bound", "1/6"),
    ("values", "upper", "1/7"),
]
"""Changes that make a claim false, most of them only just: (name, path in the claim, value)."""


def with_value(document, path, value):
    """A copy with another value at a path such as "claim.domain.0"."""
    key, _, rest = path.partition(".")
    key = int(key) if isinstance(document, list) else key
    document = document.copy()
    document[key] = with_value(document[key], rest, value) if rest else value
    return document


def falsified(name, changes):
    """A frozen certificate with other values at some paths in its claim."""
    document = FROZEN[name]
    for path, value in changes.items():
        document = with_value(document, f"claim.{path}", value)
    return document
