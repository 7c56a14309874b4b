"""How kernels are compiled, and the arithmetic that they share.

Kernels release the GIL and run on a pool of plain threads. numba's own `parallel=True` would start OpenMP, which does
not survive the worker's fork. Hot loops index their arrays: `for line in matrix` loses the layout, and the loop within
it then runs on gathers, several times slower.
"""

import zlib
from collections.abc import Callable
from pathlib import Path
from pickle import UnpicklingError
from typing import Any, cast

import numba
import numpy as np

# Sums and minima vectorise only when they may be reordered. The price is that no kernel may meet NaN or infinity.
OPTIONS = {"nogil": True, "fastmath": True, "error_model": "numpy"}
HUGE = np.float32(1e30)
TINY = np.float32(1e-30)
ZERO = np.float32(0)
HALF = np.float32(0.5)
ONE = np.float32(1)

# numba tells a stale kernel by its own file alone, but compiles in pieces and constants from others.
SOURCES_STAMP = zlib.crc32(b"".join(map(Path.read_bytes, sorted(Path(__file__).parent.glob("*.py")))))

_kernels: list[Any] = []


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    # Its files in the cache are named after this.
    function.__qualname__ += f"_{SOURCES_STAMP:08x}"
    try:
        compiled = numba.njit(cache=True, **OPTIONS)(function)
    except RuntimeError:  # No cache folder is writable.
        compiled = numba.njit(**OPTIONS)(function)
    _kernels.append(compiled)
    return cast(Function, compiled)


def inlined[Function: Callable[..., Any]](function: Function) -> Function:
    """For a piece of a kernel. It is cached with its callers."""
    return cast(Function, numba.njit(forceinline=True, no_cpython_wrapper=True, **OPTIONS)(function))


def is_compiled() -> bool:
    """Whether every kernel is in numba's cache, so that a run starts at once."""
    return all(map(_indexes, _kernels))


def despite_torn_cache(call_kernels: Callable[[], object]) -> None:
    """numba does not sync its cache, so a power cut can leave files there that it would fail on at every start."""
    try:
        call_kernels()
    except EOFError, UnpicklingError:
        for compiled in _kernels:
            for index in _indexes(compiled):
                index.unlink(missing_ok=True)
        call_kernels()


def _indexes(compiled: Any) -> list[Path]:
    folder = compiled.stats.cache_path
    return list(Path(folder).glob(f"*.{compiled.py_func.__qualname__}-*.nbi")) if folder else []


@inlined
def decay(x: Any) -> Any:
    """exp(-x) for x > -80, within 1e-5 of itself. Unlike libm's, it vectorises, and it stops short of denormals."""
    power = np.float32(-1.442695041) * min(x, np.float32(40))
    whole = np.floor(power + HALF)
    y = (power - whole) * np.float32(0.693147181)
    series = ONE + y * (ONE + y * (HALF + y * (np.float32(1 / 6) + y * (np.float32(1 / 24) + y * np.float32(1 / 120)))))
    return series * np.int32((np.int32(whole) + 127) << 23).view(np.float32)


@inlined
def scramble(value: Any) -> Any:
    """SplitMix64's mixing function."""
    bits = np.uint64(value) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@inlined
def uniform(counter: int) -> Any:
    """A random number in [0, 1) that depends on `counter` alone."""
    return np.float32(np.int32(scramble(counter) >> np.uint64(40))) * np.float32(2.0**-24)


@inlined
def dot(left: Any, right: Any) -> Any:
    """Over the length of `left`."""
    total = ZERO
    for index in range(len(left)):
        total += left[index] * right[index]
    return total


@inlined
def add_scaled(total: Any, factor: Any, values: Any) -> None:
    """total += factor * values, over the length of `values`, with no temporary array."""
    for index in range(len(values)):
        total[index] += factor * values[index]
