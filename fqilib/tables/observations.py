"""A Gymnasium environment's observations, and how they become numbers."""

from dataclasses import dataclass
from functools import reduce
from operator import getitem
from typing import Any

import numpy as np
from numpy import ndarray


@dataclass(frozen=True)
class Observations:
    """What ``gymnasium.spaces.flatten`` does to one space, in a form that can be saved.

    Each part is (the keys that lead to it, its width, its first value). A discrete part is one-hot.
    Any other has no first value, and is copied.
    """

    parts: list[tuple[list[Any], int, int | None]]

    @classmethod
    def of(cls, space: Any, path: tuple[Any, ...] = ()) -> "Observations":
        from gymnasium import spaces

        if isinstance(space, spaces.Discrete):
            return cls([(list(path), int(space.n), int(space.start))])
        inner: Any = space.items() if isinstance(space, spaces.Dict) else None
        if isinstance(space, spaces.Tuple | spaces.MultiDiscrete):
            inner = ((i, space[i]) for i in range(len(space)))
        if inner is None:
            return cls([(list(path), spaces.flatdim(space), None)])
        return cls([part for key, each in inner for part in cls.of(each, (*path, key)).parts])

    @property
    def names(self) -> list[str]:
        return ["observation" + "".join(f"[{key!r}]" for key in path) for path, _, _ in self.parts]

    @property
    def widths(self) -> list[int]:
        return [width for _, width, _ in self.parts]

    def _flatten(self, observation: Any) -> ndarray:
        numbers = []
        for path, width, first in self.parts:
            value = np.asarray(reduce(getitem, path, observation), float)
            if first is not None and not (value.ndim == 0 and value - first in range(width)):
                raise ValueError(f"{observation!r} is not an observation of the environment.")
            numbers.append(
                value.reshape(width) if first is None else np.arange(width) == value - first
            )
        return np.concatenate(numbers, dtype=float)

    def decode(self, states: ndarray) -> ndarray:
        """Masks and rules see flattened states, as the policy of ``collect`` does."""
        return states.copy()

    def read(self, states: Any) -> Any:
        """Flatten one observation, or a list of them. Flattened states are passed on."""
        for guess in (lambda: np.array(states, float), lambda: self._flatten(states)):
            try:
                if (array := guess()).ndim in (1, 2) and array.shape[-1] == sum(self.widths):
                    return array
            except (ValueError, TypeError, LookupError):
                continue
        try:
            return np.array([self._flatten(observation) for observation in states])
        except (ValueError, TypeError, LookupError):
            raise ValueError(
                f"states must be one of the environment's observations, a list of them, or "
                f"flattened to shape (n, {sum(self.widths)}), but got {states!r:.200}."
            ) from None
