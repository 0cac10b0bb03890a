"""Handing a question about a family to the prover for families."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Any, ParamSpec

from exact_relu.kernel.errors import InputError
from exact_relu.network.core import as_part
from exact_relu.network.parameters import varies
from exact_relu.result import Result

P = ParamSpec("P")


def also_for_families(job: Callable[P, Result]) -> Callable[P, Result]:
    """The function of the same name in `families` answers, and says which options it takes.

    One network is a family too, if the question has a parameter.
    """

    @wraps(job)
    def dispatched(*arguments: P.args, **keywords: P.kwargs) -> Result:
        network: Any = arguments[0] if arguments else keywords.get("network")
        if not getattr(network, "is_family", False) and not varies(arguments, *keywords.values()):
            return job(*arguments, **keywords)
        from exact_relu.network.families import NetworkFamily
        from exact_relu.prove import families

        own, signature = getattr(families, job.__name__), inspect.signature(job)
        call = signature.bind(*arguments, **keywords)
        call.apply_defaults()
        _, *taken = inspect.signature(own).parameters
        for name, value in call.arguments.items():
            usual = signature.parameters[name].default, *["real"] * (name == "arithmetic")
            if name not in ("network", *taken) and value not in usual:
                raise InputError(f"a family takes no `{name}`: choose one network with .at()")
        part = as_part(network)
        return own(NetworkFamily(part.block, part.hints), *map(call.arguments.__getitem__, taken))

    return dispatched
