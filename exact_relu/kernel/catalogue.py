"""Every kind of claim and every rule that a certificate may use."""

import importlib
import pkgutil
from typing import Any, Union

from exact_relu.kernel import claims, rules
from exact_relu.kernel.claim import Claim
from exact_relu.kernel.judgement import Step


def _defined_in(package: Any, base: type) -> Any:
    names = [f"{package.__name__}.{found.name}" for found in pkgutil.iter_modules(package.__path__)]
    kinds = [
        value
        for name in names
        for value in vars(importlib.import_module(name)).values()
        if isinstance(value, type) and issubclass(value, base) and value.__module__ == name
        if value.__struct_config__.tag != value.__name__  # type: ignore[attr-defined]
    ]
    return Union[tuple(kinds or [base])]  # noqa: UP007


AnyStep: Any = _defined_in(rules, Step)
AnyClaim: Any = _defined_in(claims, Claim)
