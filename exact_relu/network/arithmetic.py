"""What a question is about: a network's real numbers, or its runs in some arithmetic."""

from exact_relu.kernel.affine import Affine
from exact_relu.kernel.blocks import Block, Layers
from exact_relu.kernel.budget import checkpoint
from exact_relu.kernel.errors import InputError, quoted
from exact_relu.kernel.numbers import Rational
from exact_relu.network.core import Network

ARITHMETICS = ("real", "file", "float64", "float32", "float16", "bfloat16")


def as_arithmetic(value: object) -> str:
    if (name := str(value).strip().lower().removeprefix("torch.")) not in ARITHMETICS:
        choices = f"{', '.join(ARITHMETICS[:-1])} or {ARITHMETICS[-1]}"
        raise InputError(f"the arithmetic is {choices}, not {quoted(value)}")
    return name


def meant(network: Network, arithmetic: str | None = None, no_saturation: bool = False) -> Block:
    """The block to make a claim about. By default it is what the network's file means."""
    name = network.arithmetic if arithmetic is None else as_arithmetic(arithmetic)
    if name == "real":
        return network.block
    from exact_relu.kernel.inexact.runs import Runs

    step = getattr(network.block, "step", network.block)
    saturates = any(getattr(node, "saturation", None) for node in getattr(step, "nodes", ()))
    return Runs(network.block, name, not (no_saturation and saturates))


def require_step(network: Network | None, step: bool) -> None:
    """A bound on one step is never given for one on a whole recurrent network unasked."""
    if network is not None and network.state and not step:
        raise InputError(
            "this network is recurrent, and only `range` covers all time: give --step for a "
            "claim about one step, with the state among the inputs"
        )


def as_written(network: Network, kind: str) -> Block:
    """The runs in this type of the file that `save` writes, which holds the flat layers."""
    block = network.flat.block
    return meant(Network(Layers(block.layers) if hasattr(block, "nodes") else block), kind)


def both_real(arithmetic: str | None) -> str | None:
    """The arithmetic of a network that another is compared against."""
    return "real" if arithmetic is not None and as_arithmetic(arithmetic) == "real" else None


def require_real(network: Network, arithmetic: str | None, job: str) -> None:
    """For a job that has no meaning for runs, which are defined at finitely many inputs."""
    if (network.arithmetic if arithmetic is None else as_arithmetic(arithmetic)) != "real":
        cause = "this model means its rounded runs" if arithmetic is None else "runs were asked for"
        raise InputError(f"{job} is about real numbers, but {cause}: give --arithmetic real")


def unheld(layers: tuple[Affine, ...], kind: str) -> Rational | None:
    """A weight or a bias that is not a number of this floating-point type, if there is one."""
    from exact_relu.kernel.weights.number_formats import NumberFormat  # Most checks do not load it.

    numbers = NumberFormat.named(kind)
    for layer in dict.fromkeys(layers):
        checkpoint()
        for weight in {*layer.bias, *(weight for row in layer.rows for _, weight in row)}:
            if weight not in numbers:
                return weight
    return None
