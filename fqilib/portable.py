"""Compiling and arithmetic that behave the same on every machine."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numba import njit


def compiler(*uses: str, **options: Any) -> Callable[[Any], Any]:
    """Return a decorator that compiles a function, and caches the code if any folder is writable.

    Numba notices a change only in the function's own file. It names the cache after the function,
    so the name gets a hash of this file and of the files that the function ``uses``.
    """
    sources = b"".join(Path(file).read_bytes() for file in (__file__, *uses))
    options = {"nogil": True, "error_model": "numpy"} | options

    def decorate(function: Any) -> Any:
        function.__qualname__ += "_" + hashlib.sha256(sources).hexdigest()[:8]
        try:
            return njit(cache=True, **options)(function)
        except RuntimeError:
            return njit(**options)(function)

    return decorate


jit = compiler()


def power(x: Any, exponent: float) -> Any:
    """Return ``x ** exponent``, by multiplying if it is whole, since pow is not portable."""
    if exponent % 1:
        return x**exponent
    result = np.ones_like(x, float)[()]
    for bit in f"{int(exponent):b}":
        result = result * result * x if bit == "1" else result * result
    return result
