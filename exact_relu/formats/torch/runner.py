"""Running a PyTorch module, with a handler that is given every call that it makes."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeAlias

import numpy as np

from exact_relu.formats import runtimes
from exact_relu.kernel.errors import InputError

Handler: TypeAlias = Callable[[Any, Sequence[Any], dict[str, Any]], Any]
"""Takes a PyTorch function, its arguments and its keywords, and carries the call out."""


def name_of(function: Callable[..., Any]) -> str:
    name = function.__name__
    return function.__self__.__name__ if name == "__get__" else name  # type: ignore[attr-defined]


def address_of(tensor: Any) -> int | None:
    """Where a tensor's memory starts, which all its views share."""
    return (tensor.untyped_storage().data_ptr() or None) if not tensor.is_sparse else None


class Runner:
    """Runs a module on one input, and returns its outputs."""

    def __init__(self, torch: Any, module: Any, shape: tuple[int, ...]) -> None:
        self.torch, self.module, self.shape = torch, module, shape
        floats = (
            part for part in (*module.parameters(), *module.buffers()) if part.is_floating_point()
        )
        self._like = next(floats, torch.empty(()))

    def input(self, point: np.ndarray) -> Any:
        return self._like.new_tensor(point.reshape(self.shape))

    def tensors(self, value: Any) -> Iterator[Any]:
        if self.torch.is_tensor(value):
            yield value
        elif isinstance(value, list | tuple | dict):
            for item in value.values() if isinstance(value, dict) else value:
                yield from self.tensors(item)

    def entries(self, tensor: Any) -> np.ndarray:
        if tensor.dtype == self.torch.bfloat16:  # NumPy itself has no such type.
            import ml_dtypes

            return tensor.float().numpy(force=True).astype(ml_dtypes.bfloat16)
        return tensor.numpy(force=True).copy()

    def run(self, given: Any, handler: Handler | None = None) -> Sequence[Any]:
        def dispatch(_: Any, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
            return handler(function, args, dict(kwargs or {}))  # type: ignore[misc]

        if handler is None:
            result = self.module(given)
        else:
            base = self.torch.overrides.TorchFunctionMode
            with type("Mode", (base,), {"__torch_function__": dispatch})():
                result = self.module(given)
        results = result if isinstance(result, tuple | list) else [result]
        if not results or not all(map(self.torch.is_tensor, results)):
            raise InputError("the module must return a tensor, or a tuple of tensors")
        return results

    def outputs(self, given: Any, handler: Handler | None = None) -> np.ndarray:
        return runtimes.flattened(list(map(self.entries, self.run(given, handler))))

    def shaken_outputs(self, point: np.ndarray, random: np.random.Generator) -> np.ndarray:
        """The outputs when the input, and all that is computed from it, is shaken."""
        shaken: dict[int | None, Any] = {}

        def shake(tensor: Any) -> Any:
            kind = self.torch.finfo(tensor.dtype)
            values = runtimes.shake(self.entries(tensor).astype(float), kind.eps, kind.tiny, random)
            shaken[address_of(tensor)] = tensor.copy_(self.torch.as_tensor(values))
            return tensor

        def handler(function: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
            result = function(*args, **kwargs)
            name = name_of(function)
            operands = set(map(address_of, self.tensors([args, kwargs])))
            if not operands.isdisjoint(shaken):
                if name == "__setitem__":
                    shaken[address_of(args[0])] = args[0]
                for part in self.tensors(result):
                    in_place = name == f"{name.strip('_')}_"
                    if part.is_floating_point() and (in_place or address_of(part) not in operands):
                        shake(part)
            return result

        return self.outputs(shake(self.input(point)), handler)
