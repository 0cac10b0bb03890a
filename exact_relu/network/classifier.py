"""What a classifier's labels stand for."""

from typing import Any

from exact_relu.kernel.errors import quoted
from exact_relu.network.core import Network


def _label_node(network: Network) -> Any:
    step = getattr(network.block, "step", network.block)
    return next((n for n in getattr(step, "nodes", ())[::-1] if hasattr(n, "labels")), None)


def label_notes(network: Network | None) -> tuple[str, ...]:
    """What its label stands for, if the model's own is text."""
    if network is None or not (names := getattr(_label_node(network), "names", ())):
        return ()
    listed = ", ".join(f"{index} is {quoted(name)}" for index, name in enumerate(names[:12]))
    return (f"The model's text labels are numbered: {listed}{', ...' * (len(names) > 12)}.",)
