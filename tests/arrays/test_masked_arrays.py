"""No way onto a device drops a mask."""

import numpy as np
import pytest

import cudapy as cp
from cudapy import cuda, driver, gpuarray

MASKED = np.ma.masked_array([1.0, 2.0], [False, True])


@cp.kernel
def first(values, out):
    out[0] = values[0]


USES = {
    "launch": lambda: first(1)(MASKED, [0.0]),
    "row": lambda: first(1)([MASKED], np.zeros((1, 2))),
    "item": lambda: first(1)(list(MASKED), [0.0]),
    "captured": lambda: cp.compile("def f(g, out):\n    out[0] = g()")(1)(lambda: MASKED[0], [0.0]),
    "constructor": lambda: cp.CudaArray(MASKED),
    "asarray": lambda: cp.asarray([MASKED]),
    "full": lambda: cp.full(2, MASKED),
    "assignment": lambda: cp.zeros(2).__setitem__(..., MASKED),
    "assigned rows": lambda: cp.zeros((1, 2)).__setitem__(..., [MASKED]),
    "ragged": lambda: cp.CudaArray([[1.0], []]).__setitem__(..., np.ma.masked),
    "operand": lambda: cp.zeros(2) + [MASKED],  # noqa: RUF005
    "set": lambda: cp.zeros(2).set(MASKED),
    "copy_to_device": lambda: cp.zeros(2).copy_to_device(MASKED),
    "copy_to_host": lambda: cp.zeros(2).copy_to_host(MASKED),
    "toHost": lambda: cp.zeros(2).toHost(MASKED),
    "to_device": lambda: cuda.to_device([MASKED]),
    "mapped": lambda: cuda.mapped(MASKED).__enter__(),
    "cuda.reduce": lambda: cuda.reduce(lambda a, b: a + b)(MASKED),
    "to_gpu": lambda: gpuarray.to_gpu(np.ma.zeros((2, 3), order="F")),
    "In": lambda: driver.In(MASKED),
    "memcpy": lambda: driver.memcpy_htod(driver.mem_alloc(16), MASKED),
}


@pytest.mark.parametrize("use", USES)
def test_a_masked_array_is_refused(use):
    with pytest.raises(cp.CompileError if use == "captured" else TypeError, match=r"(?i)mask"):
        USES[use]()
