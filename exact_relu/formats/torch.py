"""PyTorch modules, read by running their own `forward` on a stand-in for the input.

A stand-in has a shape but no data, and PyTorch hands it every call that it takes part in. So each
operation is carried out exactly or refused by name, and none can be skipped.
"""

import sys
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from exact_relu.formats.tensors import MISFITS, Tensor, Trace, numbers
from exact_relu.formats.torch_operations import Operations
from exact_relu.kernel.errors import InputError, quoted
from exact_relu.network.core import Network

_QUERIES = {"shape", "size", "dim", "ndim", "numel", "len", "dtype", "is_floating_point"}
_UNCHANGED = {"float", "double", "detach", "cpu", "positive", "data"}
_JOINS = {"cat", "concat", "concatenate", "stack", "hstack", "column_stack"}
_MOVES = {
    *("view", "reshape", "flatten", "unflatten", "squeeze", "unsqueeze", "contiguous", "clone"),
    *("permute", "transpose", "t", "T", "mT", "flip", "roll", "expand", "repeat"),
    *("getitem", "narrow", "select", "index_select", "split", "chunk", "unbind"),
}


def _name(function: Callable[..., Any]) -> str:
    name = function.__name__
    return function.__self__.__name__ if name == "__get__" else name  # type: ignore[attr-defined]


class _Recorder:
    """Keeps every value in one list. A stand-in holds a real tensor of `places` in that list.

    So PyTorch itself moves the entries about, and views share them just as they would share data.
    """

    def __init__(self, torch: Any, shape: tuple[int, ...], dtype: Any) -> None:
        def dispatch(_: Any, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
            return self._call(_name(function), function, args, dict(kwargs or {}))

        self.torch, self.dtype, self.trace = torch, dtype, Trace([shape])
        self.kind: Any = type(
            "StandIn", (torch.Tensor,), {"__torch_function__": classmethod(dispatch)}
        )
        self._operations = Operations(self.trace, np.float64 if dtype.itemsize == 8 else np.float32)
        self._values: list[Any] = []
        self.input = self._stand_in(self._places(self.trace.inputs[0]))

    def array(self, value: Any) -> Any:
        """A tensor's exact entries. Anything else is returned as it is."""
        if isinstance(value, self.kind):
            entries = [self._values[place] for place in value.places.flatten().tolist()]
            return np.array(entries, dtype=object).reshape(tuple(value.places.shape))
        if isinstance(value, self.torch.Tensor):
            return (value.double() if value.is_floating_point() else value).numpy(force=True)
        return value

    def _places(self, array: Tensor) -> Any:
        start = len(self._values)
        self._values += numbers(array).ravel().tolist()
        return self.torch.arange(start, len(self._values)).reshape(np.shape(array))

    def _stand_in(self, places: Any) -> Any:
        if isinstance(places, tuple):
            return tuple(map(self._stand_in, places))
        if places.dtype != self.torch.int64:
            raise InputError("a view in another type is not piecewise linear")
        shell = self.torch.empty(places.shape, dtype=self.dtype, device="meta")
        stand_in = shell.as_subclass(self.kind)
        stand_in.places = places
        return stand_in

    def _call(self, name: str, function: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
        try:
            return self._result(name, function, args, kwargs)
        except (*MISFITS, AttributeError, RuntimeError) as error:
            raise InputError(f"the module's call of {name}: {error}") from None

    def _result(self, name: str, function: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
        bare = name.strip("_")
        if bare in _QUERIES or bare == "device":
            like = self.torch.empty((), dtype=self.dtype).expand(args[0].places.shape)
            return function(like, *args[1:], **kwargs)
        if bare in _UNCHANGED and name != "__float__":
            return args[0]
        if bare in _JOINS and "out" not in kwargs:
            parts = [self._places(self.array(part)) for part in args[0]]
            return self._stand_in(function(parts, *args[1:], **kwargs))
        if name in _MOVES or name == "__getitem__":
            return self._stand_in(function(args[0].places, *args[1:], **kwargs))
        if not hasattr(self._operations, bare):
            raise InputError("it is not a supported rational, piecewise-linear operation")
        in_place = kwargs.pop("inplace", False) or name == f"{bare}_"
        operands = list(map(self.array, args))
        named = {key: self.array(value) for key, value in kwargs.items()}
        result = getattr(self._operations, bare)(*operands, **named)
        if result is next(iter(operands), None):  # Dropout returns the very same tensor.
            return args[0]
        if not in_place:
            return self._stand_in(self._places(result))
        if not isinstance(args[0], self.kind):
            raise InputError("write `a = a + b`: a constant tensor cannot be changed in place")
        args[0].places.copy_(self._places(result))
        return args[0]


def _input_shape(module: Any, shape: Any) -> tuple[int, ...]:
    if shape is None:
        first = next((part for part in module.modules() if hasattr(part, "weight")), None)
        if not hasattr(first, "in_features"):
            raise InputError("give the shape of the module's input, such as shape=(1, 3, 8, 8)")
        shape = first.in_features  # type: ignore[union-attr]
    sizes = (1, shape) if isinstance(shape, int) else tuple(shape)
    if not all(isinstance(size, int) and size > 0 for size in sizes):
        raise InputError(f"the shape {quoted(shape)} is not a list of positive integers")
    return sizes


def from_torch(module: Any, shape: int | Sequence[int] | None = None) -> Network:
    """The exact network that a `torch.nn.Module` computes on an input of this shape.

    The default is a batch of one, with as many features as the module's first `Linear` takes.
    """
    torch = sys.modules.get("torch")
    if torch is None or not isinstance(module, torch.nn.Module):
        raise InputError(f"expected a torch.nn.Module, got a {type(module).__name__}")
    if any(isinstance(part, torch.jit.ScriptModule) for part in module.modules()):
        raise InputError("a TorchScript module cannot be followed: export it to ONNX")
    floats = (parameter.dtype for parameter in module.parameters() if parameter.is_floating_point())
    recorder = _Recorder(torch, _input_shape(module, shape), next(floats, torch.float32))
    random_state = torch.get_rng_state()
    try:
        with torch.no_grad():
            result = module(recorder.input)
            results = result if isinstance(result, tuple | list) else [result]
            if not all(isinstance(part, torch.Tensor) for part in results):
                raise InputError("the module must return a tensor, or a tuple of tensors")
            outputs = list(map(recorder.array, results))
    except InputError:
        raise
    except (*MISFITS, RuntimeError) as error:
        raise InputError(f"the module's forward cannot be followed: {error}") from error
    if not torch.equal(random_state, torch.get_rng_state()):
        raise InputError("the module draws random numbers, so it is not one function")
    return recorder.trace.network(outputs)
