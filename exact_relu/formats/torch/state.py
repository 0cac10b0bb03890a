"""Noticing, and undoing, what a run of a PyTorch module changes in it."""

import pickle
import random
from collections import deque
from collections.abc import Iterator, Set
from typing import Any

import numpy as np

from exact_relu.formats.torch.runner import address_of


def _ids(container: Any) -> list[int]:
    return list(map(id, container.values() if isinstance(container, dict) else container))


class Snapshot:
    """All that a module holds, by name, and the state of the global random generators."""

    def __init__(self, torch: Any, module: Any) -> None:
        self._torch, self._module = torch, module
        self._parts = dict(self._walk("self", module, set()))
        self._marks = {name: self._mark(part) for name, part in self._parts.items()}
        self._copies = [(part, self._copy(part)) for part in self._parts.values()]
        self._generators = self._generator_states()

    def drew_random_numbers(self) -> bool:
        return self._generator_states() != self._generators

    def changed(self, used: Set[int | None]) -> str | None:
        """The name of something that has changed. `used` has the addresses read since."""
        now = dict(self._walk("self", self._module, set()))
        for name in [*now, *self._parts]:
            if name not in now or name not in self._parts:
                return name
            old, new = self._parts[name], now[name]
            # Pruning and weight_norm replace a tensor on each run, and never read the old one.
            replaced = all(map(self._torch.is_tensor, (old, new))) and new is not old
            if (
                not (replaced and address_of(old) not in used)
                and self._mark(new) != self._marks[name]
            ):
                return name
        return None

    def restore(self) -> None:
        for part, saved in self._copies:
            if isinstance(part, dict | set | list | deque) and _ids(part) == _ids(saved):
                continue
            if isinstance(part, dict | set):
                part.clear()
                part.update(saved)
            elif isinstance(part, list | deque):
                part.clear()
                part.extend(saved)
            elif saved is not None and self._mark(part) != self._mark(saved):
                part.data = saved

    def _walk(self, name: str, part: Any, seen: set[int]) -> Iterator[tuple[str, Any]]:
        part = vars(part) if isinstance(part, self._torch.nn.Module) else part
        yield name, part
        if isinstance(part, dict | list | tuple | deque) and id(part) not in seen:
            seen.add(id(part))
            for key, item in part.items() if isinstance(part, dict) else enumerate(part):
                yield from self._walk(f"{name}.{key}", item, seen)

    def _copy(self, part: Any) -> Any:
        if self._torch.is_tensor(part):
            return part.detach().clone()
        if isinstance(part, dict):
            return dict(part)
        return list(part) if isinstance(part, set | list | deque) else None

    def _mark(self, part: Any) -> object:
        """A value that changes when the part does. A container's items have their own."""
        if isinstance(part, dict | list | tuple | deque):
            return type(part)
        if self._torch.is_tensor(part):
            entries = part.detach().to_dense()
            wide = entries.float() if entries.dtype == self._torch.bfloat16 else entries
            return part.shape, part.dtype, hash(wide.numpy(force=True).tobytes())
        try:
            return hash(
                pickle.dumps(
                    part.get_state().tolist() if isinstance(part, self._torch.Generator) else part
                )
            )
        except Exception:  # What cannot be written out, such as a lambda, may raise anything.
            return type(part)

    def _generator_states(self) -> object:
        numpy_state = pickle.dumps(np.random.get_state())
        return self._torch.get_rng_state().tolist(), numpy_state, random.getstate()
