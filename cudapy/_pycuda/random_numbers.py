"""The generators of `pycuda.curandom`. Their distributions are cuRAND's, and their numbers those of `cp.random`."""

from __future__ import annotations

import importlib
from collections.abc import Callable
from typing import Any

import numpy as np

from .._core import CudaArray
from .._runtime import devices
from . import missing
from .arrays import to_gpu
from .snippets import ElementwiseKernel
from .streams import on

# Spends the uniform number on the likeliest counts first, outwards from the mode: about 2 sqrt(mean) steps.
_to_poisson = ElementwiseKernel(
    "double *uniform, const double *means, long mean_step",
    """
    const double mean = means[i * mean_step];
    double high = floor(mean), low = high, count = high;
    double above = mean > 0 ? exp(high * log(mean) - mean - lgamma(high + 1)) : 1, below = above;
    for (double rest = uniform[i] - above; rest >= 0 && above + below > 1e-20;) {
      count = ++high;
      rest -= above *= mean / high;
      below = low > 0 ? below * low / mean : 0;
      if (rest >= 0 && low > 0) count = --low, rest -= below;
    }
    uniform[i] = mean >= 0 ? count : NAN
    """,
    "poisson",
)


def _default_rng(seed: int) -> Any:
    return importlib.import_module("cudapy.random").default_rng(seed)


def _numpys_seed() -> int:
    """From NumPy's global generator, so that `np.random.seed` makes a program repeat, as it does in PyCUDA."""
    return int(np.random.randint(2**63 - 1))


def _floats(dtype: Any) -> np.dtype[Any]:
    if np.dtype(dtype) not in (np.float32, np.float64):
        raise TypeError(f"these random numbers are float32 or float64, not {np.dtype(dtype)}")
    return np.dtype(dtype)  # type: ignore[no-any-return]


def _uniform(rng: Any, shape: Any, dtype: Any) -> Any:
    if np.dtype(dtype) in (np.int32, np.uint32):
        return rng.integers(0, 2**32, shape, dtype=np.uint32).view(dtype)
    return rng.random(shape, dtype=_floats(dtype))


def rand(shape: Any, dtype: Any = np.float32, stream: Any = None) -> Any:
    """Uniform floats in [0, 1), or 32-bit integers of any value."""
    with on(stream):
        return _uniform(_default_rng(_numpys_seed()), shape, dtype)


def seed_getter_uniform(n: int) -> CudaArray:
    """One seed, repeated."""
    return to_gpu(np.full(n, _numpys_seed() >> 32, np.int32))


def seed_getter_unique(n: int) -> CudaArray:
    """That many seeds."""
    return to_gpu(np.random.randint(0, 2**31 - 1, n).astype(np.int32))


class XORWOWRandomNumberGenerator:
    """Makes or fills arrays. The same seed from `seed_getter(1)` and the same `offset` give the same numbers."""

    def __init__(self, seed_getter: Callable[[int], Any] | None = None, offset: int = 0) -> None:
        seed = _numpys_seed() if seed_getter is None else int(seed_getter(1)[0]) % 2**64
        self._rng = _default_rng(int(np.random.SeedSequence([seed, offset]).generate_state(1, np.uint64)[0]))

    def gen_uniform(self, shape: Any, dtype: Any, stream: Any = None) -> Any:
        """Uniform floats in (0, 1], or 32-bit integers of any value."""
        with on(stream):
            numbers = _uniform(self._rng, shape, dtype)
            return np.subtract(1, numbers, out=numbers) if numbers.dtype.kind == "f" else numbers

    def gen_normal(self, shape: Any, dtype: Any, stream: Any = None) -> Any:
        """With mean 0 and deviation 1."""
        with on(stream):
            return self._rng.standard_normal(shape, dtype=_floats(dtype))

    def gen_log_normal(self, shape: Any, dtype: Any, mean: float, stddev: float, stream: Any = None) -> Any:
        """Numbers whose logarithms are normal, with that mean and deviation."""
        with on(stream):
            return np.exp(self.gen_normal(shape, dtype) * float(stddev) + float(mean))

    def gen_poisson(self, shape: Any, dtype: Any, lambda_value: Any, stream: Any = None) -> Any:
        """Counts with that mean, which may also be a device array of the same shape."""
        with on(stream):
            counts = self._rng.random(shape)
            if isinstance(lambda_value, CudaArray) and lambda_value.shape == counts.shape:
                _to_poisson(counts, lambda_value.astype(np.float64).ravel(), 1)
            elif 0 <= float(lambda_value) < 2**32:
                _to_poisson(counts, to_gpu(np.array([lambda_value], np.float64)), 0)
            else:
                raise ValueError(f"the mean of Poisson counts must be from 0 to 2**32, not {lambda_value}")
            return counts.astype(dtype, copy=False)

    def fill_uniform(self, data: CudaArray, stream: Any = None) -> None:
        """As `gen_uniform`."""
        _fill(data, stream, self.gen_uniform)

    def fill_normal(self, data: CudaArray, stream: Any = None) -> None:
        """As `gen_normal`."""
        _fill(data, stream, self.gen_normal)

    def fill_log_normal(self, data: CudaArray, mean: float, stddev: float, stream: Any = None) -> None:
        """As `gen_log_normal`."""
        _fill(data, stream, self.gen_log_normal, mean, stddev)

    def fill_poisson(self, data: CudaArray, lambda_value: Any = None, stream: Any = None) -> None:
        """As `gen_poisson`. Without a mean, each element is its own."""
        _fill(data, stream, self.gen_poisson, data if lambda_value is None else lambda_value)

    def __getattr__(self, name: str) -> Any:
        missing.refuse("RandomNumberGenerator", name)


class MRG32k3aRandomNumberGenerator(XORWOWRandomNumberGenerator):
    """The same as `XORWOWRandomNumberGenerator`."""


def _fill(data: CudaArray, stream: Any, generate: Callable[..., Any], *parameters: Any) -> None:
    if not isinstance(data, CudaArray):
        raise TypeError(f"a generator fills a device array, not a `{type(data).__name__}`; make one with `gpuarray`")
    with devices.device(data.device), on(stream):
        data[...] = generate(data.shape, data.dtype, *parameters)
