"""Kernels that are made from pieces of CUDA C: elementwise operations, reductions and scans."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NoReturn

import numpy as np

from .. import _core, _types
from .._core import CudaArray
from .._runtime import devices
from .arrays import empty_like, placed
from .c_types import Argument, dtype_to_ctype
from .functions import Function
from .memory import DeviceAllocation, device_array
from .modules import SourceModule
from .streams import on

_THREADS = 256
_MOST_BLOCKS = 1 << 20
_MOST_PARTIAL_RESULTS = 2048
_LEAST_REDUCED_BY_BLOCK = 8 * _THREADS
_SCANNED_BY_THREAD = 8

# The user's pieces may use `i`, `n`, `tid`, `cta_start` and `total_threads`, as in PyCUDA.
_ELEMENTWISE = """
__global__ void {name}({arguments}, {bounds}) {{
  const size_t tid = threadIdx.x, cta_start = size_t(blockDim.x) * blockIdx.x;
  const size_t total_threads = size_t(gridDim.x) * blockDim.x;
  {index} i;
  {loop_prep};
  for ({loop}) {{
    {operation};
  }}
  {after_loop};
}}
"""
_ALL = {"bounds": "size_t n", "index": "size_t", "loop": "i = cta_start + tid; i < n; i += total_threads"}
_RANGE = {
    "bounds": "long start, long stop, long step",
    "index": "long",
    "loop": "i = start + long(cta_start + tid) * step; step < 0 ? i > stop : i < stop; i += long(total_threads) * step",
}

# The cells are raw bytes, since a shared variable cannot have a constructor.
_COMBINING = """
  typedef {ctype} out_type;
  static_assert(sizeof(out_type) == {itemsize}, "the C type and the dtype differ in size");
  const auto cpy_combine = [&](out_type a, out_type b) -> out_type {{ return ({combine}); }};
  __shared__ __align__(16) char cpy_bytes[{threads} * sizeof(out_type)];
  out_type* const cpy_cells = (out_type*)cpy_bytes;
  const unsigned cpy_me = threadIdx.x;
"""

# Each block reduces `cpy_share` items: the user's, or the results of an earlier launch.
_REDUCTION = """
__global__ void {name}({arguments}, {ctype}* cpy_out, const {ctype}* cpy_partial, size_t cpy_share, size_t n) {{
{combining}
  out_type cpy_total = {neutral};
  const size_t cpy_begin = blockIdx.x * cpy_share, cpy_end = cpy_begin + cpy_share < n ? cpy_begin + cpy_share : n;
  for (size_t i = cpy_begin + cpy_me; i < cpy_end; i += {threads}) {{
    if (cpy_partial) cpy_total = cpy_combine(cpy_total, cpy_partial[i]);
    else cpy_total = cpy_combine(cpy_total, ({map_expr}));
  }}
  cpy_cells[cpy_me] = cpy_total;
  for (unsigned cpy_half = {threads} / 2; cpy_half > 0; cpy_half /= 2) {{
    __syncthreads();
    if (cpy_me < cpy_half) cpy_cells[cpy_me] = cpy_combine(cpy_cells[cpy_me], cpy_cells[cpy_me + cpy_half]);
  }}
  if (cpy_me == 0) cpy_out[blockIdx.x] = cpy_cells[0];
}}
"""

# Without `cpy_out`, a block leaves the total of its tile in `cpy_totals`. With it, those have been scanned.
_SCAN = """
__global__ void {name}(const {ctype}* cpy_in, {ctype}* cpy_out, {ctype}* cpy_totals,
                       size_t cpy_count, bool cpy_shifts) {{
{combining}
  const size_t cpy_begin = (size_t(blockIdx.x) * {threads} + cpy_me) * {items};
  const size_t cpy_end = cpy_begin + {items} < cpy_count ? cpy_begin + {items} : cpy_count;
  const bool cpy_active = cpy_begin < cpy_count;
  out_type cpy_sum = cpy_active ? cpy_in[cpy_begin] : out_type();
  for (size_t cpy_at = cpy_begin + 1; cpy_at < cpy_end; ++cpy_at) cpy_sum = cpy_combine(cpy_sum, cpy_in[cpy_at]);
  cpy_cells[cpy_me] = cpy_sum;
  __syncthreads();
  for (unsigned cpy_back = 1; cpy_back < {threads}; cpy_back *= 2) {{
    if (cpy_active && cpy_me >= cpy_back) cpy_sum = cpy_combine(cpy_cells[cpy_me - cpy_back], cpy_sum);
    __syncthreads();
    cpy_cells[cpy_me] = cpy_sum;
    __syncthreads();
  }}
  if (!cpy_active) return;
  if (!cpy_out) {{
    if (cpy_me == {threads} - 1 || cpy_end == cpy_count) cpy_totals[blockIdx.x] = cpy_sum;
    return;
  }}
  if (cpy_me > 0) cpy_sum = cpy_cells[cpy_me - 1];
  if (blockIdx.x > 0 && cpy_me > 0) cpy_sum = cpy_combine(cpy_totals[blockIdx.x - 1], cpy_sum);
  if (blockIdx.x > 0 && cpy_me == 0) cpy_sum = cpy_totals[blockIdx.x - 1];
  for (size_t cpy_at = cpy_begin; cpy_at < cpy_end; ++cpy_at) {{
    out_type cpy_next = cpy_in[cpy_at];
    if (cpy_at > 0) cpy_next = cpy_combine(cpy_sum, cpy_next);
    else cpy_sum = out_type({neutral});
    cpy_out[cpy_at] = cpy_shifts ? cpy_sum : cpy_next;
    cpy_sum = cpy_next;
  }}
}}
"""


class _Program:
    """The text of one kernel, which is built for each device at its first use there."""

    def __init__(self, template: str, name: str, preamble: str, options: Any, **pieces: Any) -> None:
        self._name, self._options = f"{name}_kernel", options
        kernel = template.format(name=self._name, threads=_THREADS, **pieces)
        self._text = f"#include <pycuda-complex.hpp>\n{preamble}\n{kernel}"
        self._functions: dict[str, Function] = {}

    def function(self, device: str) -> Function:
        if device not in self._functions:
            with devices.device(device):
                self._functions[device] = SourceModule(self._text, options=self._options).get_function(self._name)
        return self._functions[device]

    def prepare(self, args: Sequence[Any], added: int, stream: Any) -> tuple[Function, CudaArray]:
        """The function for the user's arguments, and the first array among them, which sets the size."""
        arrays = (device_array(value, f"argument {k} of `{self._name}`", stream) for k, value in enumerate(args, 1))
        number, first = next(((k, array) for k, array in enumerate(arrays) if array is not None), (0, None))
        if first is None or isinstance(args[number], DeviceAllocation):
            self._refuse_first_array()
        function = self.function(first.device)
        for value, parameter in zip(args[:number], function._parameters, strict=False):
            if parameter.is_pointer and value is not None:  # An address or a page-locked array, which a launch takes.
                self._refuse_first_array()
        if len(args) != (wanted := len(function._parameters) - added):
            raise TypeError(f"`{self._name}` takes {wanted} arguments, but was given {len(args)}")
        return function, first

    def _refuse_first_array(self) -> NoReturn:
        raise TypeError(
            f"`{self._name}` takes its size from its first array, which must be a device array, as from `to_gpu`"
        )


def _declared(arguments: str | Sequence[Argument]) -> str:
    return arguments if isinstance(arguments, str) else ", ".join(argument.declarator() for argument in arguments)


def _combining(dtype: np.dtype[Any], combine: str) -> dict[str, str]:
    ctype = dtype_to_ctype(dtype)
    text = _COMBINING.format(ctype=ctype, itemsize=dtype.itemsize, combine=combine, threads=_THREADS)
    return {"ctype": ctype, "combining": text}


class ElementwiseKernel:
    """Runs `operation`, a statement of CUDA C, for each index `i` of the first array among the `arguments`."""

    def __init__(
        self,
        arguments: str | Sequence[Argument],
        operation: str,
        name: str = "kernel",
        keep: bool = False,
        options: Any = None,
        preamble: str = "",
        loop_prep: str = "",
        after_loop: str = "",
    ) -> None:
        pieces = {"operation": operation, "loop_prep": loop_prep, "after_loop": after_loop}
        self._whole, self._ranged = (
            _Program(_ELEMENTWISE, name, preamble, options, arguments=_declared(arguments), **pieces, **loop)
            for loop in (_ALL, _RANGE)
        )

    def __call__(self, *args: Any, range: Any = None, slice: Any = None, stream: Any = None) -> None:
        """`slice` chooses the indices as it would of the first array, and `range` gives them as they are."""
        if range is not None and slice is not None:
            raise TypeError("give `range` or `slice`, not both")
        is_whole = range is None and slice is None
        function, first = (self._whole if is_whole else self._ranged).prepare(args, 1 if is_whole else 3, stream)
        if is_whole:
            bounds: tuple[int, ...] = (first.size,)
            count = first.size
        else:
            bounds = slice.indices(first.size) if range is None else (range.start or 0, range.stop, range.step or 1)
            count = max(0, -((bounds[0] - bounds[1]) // bounds[2]))
        function.prepared_async_call(min(-(-count // _THREADS), _MOST_BLOCKS), _THREADS, stream, *args, *bounds)


class ReductionKernel:
    """Combines `map_expr` for each index `i` by `reduce_expr`, an expression in `a` and `b` whose order is free."""

    def __init__(
        self,
        dtype_out: Any,
        neutral: Any,
        reduce_expr: str,
        map_expr: str | None = None,
        arguments: str | Sequence[Argument] | None = None,
        name: str = "reduce",
        keep: bool = False,
        options: Any = None,
        preamble: str = "",
    ) -> None:
        self.dtype_out = np.dtype(dtype_out)
        pieces = _combining(self.dtype_out, reduce_expr)
        pieces["arguments"] = _declared(arguments or f"const {pieces['ctype']}* in")
        self._program = _Program(
            _REDUCTION, name, preamble, options, neutral=neutral, map_expr=map_expr or "in[i]", **pieces
        )

    def __call__(self, *args: Any, stream: Any = None, out: Any = None, allocator: Any = None) -> CudaArray:
        """Gives an array with no dimensions, or stores in the first element of `out` and gives that."""
        function, first = self._program.prepare(args, 4, stream)
        if out is not None and not (isinstance(out, CudaArray) and out.size and out.dtype == self.dtype_out):
            raise TypeError(f"`out` must be a device array of {self.dtype_out}; for an element, pass `a[i : i + 1]`")
        element = _types.as_element(self.dtype_out)
        result = _core.empty((), element, first.device, stream) if out is None else out
        share = max(-(-first.size // (_MOST_PARTIAL_RESULTS * _THREADS)) * _THREADS, _LEAST_REDUCED_BY_BLOCK)
        partial, count = None, first.size
        if count > share:
            partial = _core.empty(-(-count // share), element, first.device, stream)
            function.prepared_async_call(partial.size, _THREADS, stream, *args, partial, None, share, count)
            count = partial.size
        function.prepared_async_call(1, _THREADS, stream, *args, result, partial, count, count)
        with on(stream):
            return placed(result, allocator if out is None else None)


class _ScanKernel:
    _is_exclusive: bool

    def __init__(
        self,
        dtype: Any,
        scan_expr: str,
        neutral: Any = None,
        name_prefix: str = "scan",
        options: Any = None,
        preamble: str = "",
        devices: Any = None,
    ) -> None:
        if self._is_exclusive and neutral is None:
            raise ValueError("an exclusive scan starts from `neutral`; give it, as in `neutral='0'`")
        self.dtype = np.dtype(dtype)
        pieces = _combining(self.dtype, scan_expr) | {"neutral": neutral if self._is_exclusive else ""}
        self._program = _Program(_SCAN, name_prefix, preamble, options, items=_SCANNED_BY_THREAD, **pieces)

    def __call__(
        self, input_ary: CudaArray, output_ary: Any = None, allocator: Any = None, stream: Any = None
    ) -> CudaArray:
        """Scans in place, or into `output_ary`, which may be "new". Gives the array that holds the result."""
        self._check(input_ary, "the input")
        with on(stream):
            if isinstance(output_ary, str) and output_ary == "new":
                output_ary = placed(empty_like(input_ary), allocator)
        output: CudaArray = input_ary if output_ary is None else output_ary
        self._check(output, "the output")
        if output.shape != input_ary.shape:
            raise ValueError(f"the input has the shape {input_ary.shape}, but the output has {output.shape}")
        self._scan(input_ary, output, self._is_exclusive, stream)
        return output

    def _check(self, array: Any, subject: str) -> None:
        if not isinstance(array, CudaArray) or array.ndim != 1 or array.dtype != self.dtype:
            raise TypeError(f"{subject} must be a device array of {self.dtype} with one dimension")

    def _scan(self, source: CudaArray, target: CudaArray, is_exclusive: bool, stream: Any) -> None:
        launch = self._program.function(source.device).prepared_async_call
        tiles, totals = -(-source.size // (_THREADS * _SCANNED_BY_THREAD)), None
        if tiles > 1:
            totals = _core.empty(tiles, source._element, source.device, stream)
            launch(tiles, _THREADS, stream, source, None, totals, source.size, False)
            self._scan(totals, totals, False, stream)
        launch(tiles, _THREADS, stream, source, target, totals, source.size, is_exclusive)


class InclusiveScanKernel(_ScanKernel):
    """Gives each element combined with all before it by `scan_expr`, an associative expression in `a` and `b`."""

    _is_exclusive = False


class ExclusiveScanKernel(_ScanKernel):
    """As `InclusiveScanKernel`, without the element itself. The first result is `neutral`."""

    _is_exclusive = True
