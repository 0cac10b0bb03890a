"""Following each call of a PyTorch module's own `forward`, to get the network that it computes.

The input is a real tensor, so PyTorch itself decides which results are views and which are copies.
What each place in memory stands for is kept beside it. The memory itself holds NaN, so that a
copy which is taken without being followed is no number, and is refused.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from exact_relu.formats.arrays import type_named
from exact_relu.formats.recurrence import recurrent_layer
from exact_relu.formats.tensors import ENTRY, MISFITS, Tensor, entries, is_constant, settled
from exact_relu.formats.torch.operations import Operations
from exact_relu.formats.torch.runner import Runner, address_of, name_of
from exact_relu.formats.trace import Trace
from exact_relu.kernel.errors import InputError
from exact_relu.kernel.graph.tensor import Type
from exact_relu.network.core import Network

_BLIND = {
    *("shape", "size", "dim", "ndim", "ndimension", "numel", "nelement", "len", "dtype", "device"),
    *("is_floating_point", "is_contiguous", "is_cuda", "requires_grad"),
    *("zeros_like", "ones_like", "full_like", "new_zeros", "new_ones", "new_full"),
}
"""Calls that do not look at a tensor's entries."""
_CONVERSIONS = {
    *("to", "type", "type_as", "float", "double", "half", "bfloat16", "cpu"),
    *("contiguous", "clone", "detach", "positive", "data"),
}
_JOINS = {"cat", "concat", "concatenate", "stack", "hstack", "vstack", "column_stack"}
_MOVES = {
    *("view", "view_as", "reshape", "reshape_as", "flatten", "unflatten", "squeeze", "unsqueeze"),
    *("permute", "transpose", "t", "T", "mT", "flip", "roll", "expand", "expand_as", "repeat"),
    *("getitem", "narrow", "select", "index_select", "split", "chunk", "unbind", "pad"),
}
_WRITES = {"setitem", "copy"}
_RECURRENT = {"rnn_relu": "relu", "rnn_tanh": "tanh(x)"}
_KEYWORDS = {"axis": "dim", "keepdims": "keepdim"}
_UNWRITTEN = -1


def _places(tensor: Any) -> np.ndarray:
    """The place of each entry in the tensor's memory."""
    steps = (
        axis * stride
        for axis, stride in zip(np.indices(tensor.shape), tensor.stride(), strict=True)
    )
    return np.asarray(sum(steps, tensor.storage_offset()))


def _type_of(tensor: Any) -> Type:
    return type_named(str(tensor.dtype).removeprefix("torch."))


class Recorder:
    """Follows each call that involves the input, or refuses it by name."""

    def __init__(self, runner: Runner, state: int = 0) -> None:
        self._runner, self._torch = runner, runner.torch
        self._given = runner.input(np.zeros(runner.shape))
        self._trace = Trace([runner.shape], _type_of(self._given), state)
        self._memory: dict[int | None, tuple[Any, Tensor]] = {}
        """By address: the storage, kept alive, and the value of each place that was written."""
        self._following = False
        self._refusals: list[InputError] = []
        self.used: set[int | None] = set()
        """The addresses of all operands, constant ones included."""

    @property
    def trace(self) -> Trace:
        return self._trace

    def wrote_any(self, addresses: set[int | None]) -> bool:
        return not addresses.isdisjoint(self._memory)

    def network(self) -> Network:
        self._write(self._given, self._trace.inputs[0])
        try:
            with self._watch():
                outputs = self._runner.run(self._given, self._call)
        finally:
            if self._refusals:  # The module may have caught it, and TorchScript garbles it.
                raise self._refusals[0] from None
        return self._trace.network(list(map(self._read, outputs)))

    def _refusal(self, cause: str) -> InputError:
        self._refusals.append(InputError(cause))
        return self._refusals[-1]

    def _watch(self) -> Any:
        """A context that refuses what compiled code does to the input behind `_call`'s back."""

        def dispatch(_: Any, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
            with self._torch._C.DisableTorchFunction():  # These calls are not the module's.
                addresses = set(map(address_of, self._runner.tensors([args, kwargs])))
                if self.wrote_any(addresses) and not self._following and not function.is_view:
                    raise self._refusal(f"compiled code calls {function}, which cannot be followed")
                return function(*args, **kwargs or {})

        # Without the second entry, PyTorch would spend seconds on importing its compiler.
        members = {"__torch_dispatch__": dispatch, "_should_skip_dynamo": lambda: False}
        return type("Watch", (self._torch.utils._python_dispatch.TorchDispatchMode,), members)()

    def _read(self, value: Any) -> Any:
        """A tensor's exact entries. Anything else is returned as it is."""
        if not self._torch.is_tensor(value):
            return value
        held = self._runner.entries(value)
        if address_of(value) not in self._memory:
            return held
        known = self._memory[address_of(value)][1][_places(value).ravel()]
        unwritten = known["place"] == _UNWRITTEN
        if not value.is_floating_point() and unwritten.any():
            raise InputError("the index of a maximum or minimum is read only from `argmax`")
        known[unwritten] = entries(held.ravel()[unwritten])
        return settled(known.reshape(held.shape))

    def _converted(self, tensor: Any, like: Any) -> Tensor:
        """The tensor's entries, as they are once they are copied into one of another type."""
        values, self._trace.type = self._read(tensor), _type_of(like)
        same = tensor.dtype == like.dtype or is_constant(values)
        return values if same else self._trace.cast(values)

    def _write(self, tensor: Any, values: Tensor) -> None:
        if np.shape(values) != tuple(tensor.shape):
            raise InputError(f"its result has the unexpected shape {tuple(tensor.shape)}")
        if tensor.numel():
            self._claim(tensor)[_places(tensor).ravel()] = entries(values).ravel()
            tensor.fill_(math.nan if tensor.is_floating_point() else 0)

    def _claim(self, tensor: Any) -> Tensor:
        if (address := address_of(tensor)) not in self._memory:
            size = tensor.untyped_storage().nbytes() // tensor.element_size()
            known = np.zeros(size, ENTRY)
            known["place"] = _UNWRITTEN
            self._memory[address] = tensor.untyped_storage(), known
        return self._memory[address][1]

    def _call(self, function: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
        name, operands = name_of(function), list(self._runner.tensors([args, kwargs]))
        self.used.update(map(address_of, operands))
        variables = [operand for operand in operands if address_of(operand) in self._memory]
        if not variables:
            return function(*args, **kwargs)
        self._following = True
        try:
            if name.strip("_") in _BLIND:
                return function(*args, **kwargs)
            if not all(variable.is_floating_point() for variable in variables):
                raise InputError("the index of a maximum or minimum may only be returned")
            result = self._follow(name, function, args, kwargs)
            widest = max(variable.element_size() for variable in variables)
            for part in self._runner.tensors(result):
                if part.is_floating_point() and part.element_size() < min(4, widest):
                    raise InputError(f"rounding to {part.dtype} is not piecewise linear")
            return result
        except (*MISFITS, AttributeError, RuntimeError) as error:
            raise self._refusal(f"the module's call of {name}: {error}") from None
        finally:
            self._following = False

    def _follow(self, name: str, function: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
        bare = name.strip("_")
        if kwargs.pop("out", None) is not None:
            raise InputError("`out` is not supported")
        if bare in _WRITES:
            return self._assign(function, args, kwargs)
        if bare in _CONVERSIONS | _JOINS | _MOVES and name != "__float__":
            return self._move(bare, function, args, kwargs)
        if bare in _RECURRENT:
            return self._recur(_RECURRENT[bare], function, *args, **kwargs)
        if not hasattr(Operations, bare):
            raise InputError("it is not a supported operation")
        if name == f"{bare}_":
            self._require_apart(args[0], [args[1:], kwargs])
        operands = list(map(self._read, args))
        named = {_KEYWORDS.get(k, k): self._read(v) for k, v in kwargs.items() if k != "inplace"}
        result = function(*args, **kwargs)
        first, *indices = self._runner.tensors(result)
        if first.is_complex():
            raise InputError("its result is not real")
        typed = next(self._runner.tensors([args, kwargs])) if bare == "argmax" else first
        self._trace.type = _type_of(typed)
        scalar = np.float64 if first.element_size() == 8 else np.float32
        self._write(first, getattr(Operations(self._trace, scalar), bare)(*operands, **named))
        for index in indices:
            self._claim(index)
        return result

    def _recur(self, activation: str, function: Any, *args: Any) -> Any:
        """The call that `torch.nn.RNN` makes."""
        given, initial, weights, _, layers, dropout, training, both_ways, batch_first = args
        if both_ways or (dropout and training):
            raise InputError("a recurrent layer must run forward in time, and with no dropout")
        x, initial, lasts = self._read(given), self._read(initial), []
        x, count = x.swapaxes(0, 1) if batch_first else x, len(weights) // layers
        self._trace.type = _type_of(given)
        for start in range(0, len(weights), count):
            own = list(map(self._read, weights[start : start + count]))
            lasts.append((x := recurrent_layer(self._trace, x, initial, own, activation))[-1])
        outputs, states = result = function(*args)
        self._write(outputs, x.swapaxes(0, 1) if batch_first else x)
        self._write(states, np.stack(lasts))
        return result

    def _move(self, name: str, function: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
        """A view needs no work. For a copy, the same call is made on numbered entries."""
        if not args:
            key = "tensors" if name in _JOINS else "input"
            args = [kwargs.pop(key)]
        result = function(*args, **kwargs)
        sources = list(self._runner.tensors(args[0]))
        if not any(address_of(source) in self._memory for source in sources):
            return result  # Such as `constant.type_as(x)`.
        for part in self._runner.tensors(result):
            shared = address_of(part) == address_of(sources[0])
            if not part.is_floating_point() or (shared and part.dtype != sources[0].dtype):
                raise InputError("a conversion or view to another type is not piecewise linear")
        if all(address_of(part) == address_of(sources[0]) for part in self._runner.tensors(result)):
            return result
        if name in _CONVERSIONS:
            self._write(result, self._converted(sources[0], result))
            return result
        fill = 0
        if name == "pad" and kwargs.get("value"):
            fill, kwargs = result.new_tensor(kwargs["value"]).item(), {**kwargs, "value": 0}
        pool, numbered, start = [entries([fill])], [], 1
        for source in sources:
            numbers = self._torch.arange(
                start,
                start := start + source.numel(),
                dtype=self._torch.float64,
                device=source.device,
            )
            numbered.append(numbers.reshape(source.shape))
            pool.append(entries(self._read(source)).ravel())
        moved = function(numbered if name in _JOINS else numbered[0], *args[1:], **kwargs)
        self._write(result, np.concatenate(pool)[self._runner.entries(moved).astype(int)])
        return result

    def _assign(self, function: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
        """`tensor[key] = value`, or `tensor.copy_(value)`."""
        target, value = (
            (args[0][args[1]], args[2]) if name_of(function) == "__setitem__" else args[:2]
        )
        if address_of(target) != address_of(args[0]):
            raise InputError("only numbers and slices may index what is assigned to")
        self._require_apart(target, value)
        variable = self._torch.is_tensor(value) and address_of(value) in self._memory
        if not target.is_floating_point() or (
            variable and target.element_size() < min(4, value.element_size())
        ):
            raise InputError(f"rounding to {target.dtype} is not piecewise linear")
        values = self._converted(value, target) if variable else None
        result = function(*args, **kwargs)
        if values is None:
            values = self._runner.entries(target)
        leading = max(0, values.ndim - target.ndim)
        self._write(target, np.broadcast_to(values.reshape(values.shape[leading:]), target.shape))
        return result

    def _require_apart(self, target: Any, operands: Any) -> None:
        for operand in self._runner.tensors(operands):
            if address_of(operand) == address_of(target):
                written, read = np.broadcast_arrays(_places(target), _places(operand))
                if np.isin(read[read != written], written).any():
                    raise InputError("it overwrites entries that it also reads: clone the operand")
