"""Every kind of claim and every rule that a certificate may use, with the module that defines it.

A module is imported only when a certificate names it, so a check loads, and trusts, no other.
"""

from importlib import import_module
from typing import Any

from exact_relu.kernel.document import Reader, Record
from exact_relu.kernel.errors import InputError, quoted

CLAIMS = {
    "bit_extraction": "bits",
    "contract": "contract",
    "contract_broken": "contract",
    "entropy": "entropy",
    "far_signs": "signs",
    "hamming_ball": "counting",
    "history_packing": "packing",
    "inequality": "inequality",
    "inequality_broken": "inequality",
    "least_depth": "counting",
    "lipschitz": "lipschitz",
    "lipschitz_exceeded": "lipschitz",
    "lookup": "lookup",
    "lookup_broken": "lookup",
    "lp_error": "lp_error",
    "lp_error_exceeds": "lp_error",
    "not_quantized": "quantized",
    "order": "order",
    "order_broken": "order",
    "property": "property",
    "property_violated": "property",
    "quantized": "quantized",
    "range": "range",
    "regions": "regions",
    "rounded": "quantized",
    "shattering": "signs",
    "size": "size",
    "size_exceeded": "size",
    "sup_error": "sup_error",
    "sup_error_exceeds": "sup_error",
    "system_error": "system_error",
    "system_packing": "packing",
    "value_missed": "values",
    "values": "values",
}

RULES = (
    "circuit",
    "enclose",
    "invariant",
    "median",
    "order_statistic",
    "piecewise",
    "sandwich",
    "simplex",
    "split",
    "subtract",
    "sweep",
    "symbolic",
    "unfold",
)
"""Each is in the module of its own name."""


def _tagged(module: str, field: str, tag: str) -> Any:
    [found] = (
        value
        for value in vars(import_module(f"exact_relu.kernel.{module}")).values()
        if isinstance(value, type) and issubclass(value, Record)
        if (value.__struct_config__.tag_field, value.__struct_config__.tag) == (field, tag)
    )
    return found


def claim_type(kind: str) -> Any:
    if kind not in CLAIMS:
        raise InputError(f"there is no kind of claim {quoted(kind)}")
    return _tagged(f"claims.{CLAIMS[kind]}", "kind", kind)


def step_type(rule: str) -> Any:
    if rule not in RULES:
        raise InputError(f"there is no rule {quoted(rule)}")
    return _tagged(f"rules.{rule}", "rule", rule)


def _tag(value: object, field: str) -> str:
    if not isinstance(value, dict) or not isinstance(value.get(field), str):
        raise InputError(f"expected an object with a `{field}`")
    return value[field]


def read_claim(value: object, reader: Reader) -> Any:
    return reader.read(value, claim_type(_tag(value, "kind")))


def read_step(value: object, reader: Reader) -> Any:
    return reader.read(value, step_type(_tag(value, "rule")))
