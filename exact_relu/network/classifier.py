"""A classifier's logits and labels, whichever head it was exported with."""

from dataclasses import replace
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


def logits_of(network: Network) -> tuple[Network, tuple[int | str, ...]]:
    """The network whose greatest output picks the class, and the label of each of its outputs.

    With no head that is the network itself. A lone sigmoid of z has the two logits 0 and z.
    """
    graph: Any = network.block
    if graph.is_exact or graph.parts:
        return network, tuple(range(network.outputs))
    from exact_relu.kernel.graph.nodes import Gather
    from exact_relu.kernel.graph.tensor import Tensor
    from exact_relu.kernel.inexact.block import graph_with
    from exact_relu.kernel.inexact.logits import LABEL, classifier_of

    if (classifier := classifier_of(graph)) is None:
        return network, tuple(range(network.outputs))
    logits: Any = classifier.logits
    roles, label = classifier.roles[network.inputs :], classifier.label
    labels: list[Any] = list(range(logits.outputs))
    if label and LABEL in roles:
        labels = label.labels.stored.tolist()
        labels = [label.names[own] for own in labels] if label.names else labels
    elif roles != list(range(1, logits.outputs + 1)):  # Its outputs are not just the classes.
        return network, tuple(range(network.outputs))
    elif logits.outputs == 1:
        indices = Tensor("int8", (2,), b"\xff\0")
        pair = Gather(sources=(len(logits.nodes),), shape=(2,), length=1, indices=indices)
        logits, labels = graph_with(logits.inputs, [*logits.nodes, pair], logits.type), [0, 1]
    shapes = network.shapes and (network.shapes[0], ((logits.outputs,),))
    return replace(network, block=logits, shapes=shapes), tuple(labels)
