"""Every kind of claim and every rule that a certificate may use, with the module that defines it.

A module is imported only when a certificate names it, so a check loads, and trusts, no other.
"""

from importlib import import_module
from typing import Any

from exact_relu.kernel.claim import Claim
from exact_relu.kernel.document import Reader, Record
from exact_relu.kernel.errors import InputError, quoted


def _by_tag(modules: dict[str, str]) -> dict[str, str]:
    return {tag: module for module, tags in modules.items() for tag in tags.split()}


CLAIMS = _by_tag(
    {
        "weights.values": "values value_missed",
        "weights.size": "size size_exceeded",
        "weights.quantized": "quantized rounded not_quantized",
        "linear.range": "range",
        "linear.property": "property",
        "linear.property_violated": "property_violated",
        "linear.regions": "regions",
        "linear.maximal_regions": "maximal_regions",
        "linear.piece_count": "pieces",
        "linear.lipschitz": "lipschitz lipschitz_exceeded",
        "linear.monotone": "monotone monotone_broken",
        "linear.lookup": "lookup lookup_broken",
        "inexact.claims": "rounding rounding_exceeds overflow",
        "robustness.radii": "robust robust_broken",
        "formulas.inequality": "inequality inequality_broken",
        "error.sup_error": "sup_error sup_error_exceeds",
        "error.lp_error": "lp_error lp_error_exceeds",
        "symbolic.contract": "contract contract_broken",
        "symbolic.bits": "bit_extraction",
        "symbolic.order": "order order_broken",
        "families.claims": "family_size family_contract family_bits family_error family_broken",
        "unbounded.property": "unbounded_property",
        "unbounded.pieces": "unbounded_pieces",
        "unbounded.range": "unbounded_range",
        "unbounded.slopes": "unbounded_lipschitz unbounded_monotone",
        "unbounded.error": "unbounded_error infinite_error",
        "systems.system_error": "system_error",
        "systems.over_time": "range_over_time range_over_time_broken",
        "entropy.bounds": "entropy",
        "entropy.growth": "class_growth",
        "entropy.packing": "history_packing system_packing",
        "entropy.counting": "hamming_ball least_depth",
        "entropy.signs": "shattering far_signs",
    }
)

RULES = {
    "split": "linear.split",
    "fold": "linear.fold",
    "sweep": "linear.sweep",
    "exact": "inexact.exactness",
    "logits": "inexact.logits",
    "enclose": "error.enclose",
    "perturb": "error.perturb",
    "sandwich": "error.sandwich",
    "subtract": "error.subtract",
    "unfold": "error.unfold",
    "compare": "error.compare",
    "regroup": "symbolic.regroup",
    "symbolic": "symbolic.execution",
    "invariant": "symbolic.invariant",
    "induction": "families.induction",
    "order_statistic": "symbolic.order_statistic",
    "cone": "unbounded.cone",
    "counting": "unbounded.counting",
    "circuit": "constructions.circuit",
    "median": "constructions.median",
    "piecewise": "constructions.piecewise",
    "simplex": "constructions.simplex",
}


def tagged(module: str, tag: str, base: type[Record] = Record) -> Any:
    """The one record in the module that has this tag."""
    [found] = (
        value
        for value in vars(import_module(module)).values()
        if isinstance(value, type) and issubclass(value, base)
        if value.__struct_config__.tag == tag
    )
    return found


def claim_type(kind: str) -> type[Claim]:
    if kind not in CLAIMS:
        raise InputError(f"there is no kind of claim {quoted(kind)}")
    return tagged(f"exact_relu.kernel.{CLAIMS[kind]}", kind)


def step_type(rule: str) -> Any:
    if rule not in RULES:
        raise InputError(f"there is no rule {quoted(rule)}")
    return tagged(f"exact_relu.kernel.{RULES[rule]}", rule)


def _tag(value: object, field: str) -> str:
    if not isinstance(value, dict) or not isinstance(value.get(field), str):
        raise InputError(f"expected an object with a `{field}`")
    return value[field]


def read_claim(value: object, reader: Reader) -> Claim:
    return reader.read(value, claim_type(_tag(value, "kind")))


def read_step(value: object, reader: Reader) -> Any:
    return reader.read(value, step_type(_tag(value, "rule")))
