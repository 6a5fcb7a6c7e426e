"""The cuBLAS and cuSOLVER functions that cudapy calls, by their headers' prototypes, on the CPU device's memory."""

import ctypes
import re

import numpy as np

import cudapy as cp

DTYPES = {"S": np.float32, "D": np.float64, "C": np.complex64, "Z": np.complex128}
C_TYPES = {"p": ctypes.c_void_p, "i": ctypes.c_int, "l": ctypes.c_longlong}


def vector(address, dtype, count):
    return np.frombuffer((ctypes.c_char * (count * np.dtype(dtype).itemsize)).from_address(address), dtype)


def matrix(address, dtype, rows, columns, leading, operation=0):
    """What `operation` makes of a column-major matrix, with that many rows and columns."""
    if operation == 1:
        return matrix(address, dtype, columns, rows, leading).T
    assert operation == 0 and leading >= rows
    items = vector(address, dtype, leading * (columns - 1) + rows)
    return np.lib.stride_tricks.as_strided(items, (rows, columns), (items.itemsize, leading * items.itemsize))


def gemm(t, op_a, op_b, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc):
    assert (vector(alpha, t, 1)[0], vector(beta, t, 1)[0]) == (1, 0)
    matrix(c, t, m, n, ldc)[...] = matrix(a, t, m, k, lda, op_a) @ matrix(b, t, k, n, ldb, op_b)


def gemm_batched(t, op_a, op_b, m, n, k, alpha, a, lda, step_a, b, ldb, step_b, beta, c, ldc, step_c, count):
    for i in range(0, count * t().itemsize, t().itemsize):
        gemm(t, op_a, op_b, m, n, k, alpha, a + i * step_a, lda, b + i * step_b, ldb, beta, c + i * step_c, ldc)


def getrf_buffer_size(t, m, n, a, lda, length):
    vector(length, np.int32, 1)[0] = m


def getrf(t, m, n, a, lda, workspace, pivots, info):
    lu, pivots, info = matrix(a, t, m, n, lda), vector(pivots, np.int32, n), vector(info, np.int32, 1)
    info[0] = 0
    for k in range(n):
        row = k + np.abs(lu[k:, k]).argmax()
        pivots[k], lu[[k, row]] = row + 1, lu[[row, k]]
        if lu[k, k] == 0:
            info[0] = info[0] or k + 1
        else:
            lu[k + 1 :, k] /= lu[k, k]
            lu[k + 1 :, k + 1 :] -= np.outer(lu[k + 1 :, k], lu[k, k + 1 :])


def getrs(t, operation, n, sides, a, lda, pivots, b, ldb, info):
    assert operation == 0
    lu, x = matrix(a, t, n, n, lda), matrix(b, t, n, sides, ldb)
    for k, row in enumerate(vector(pivots, np.int32, n) - 1):
        x[[k, row]] = x[[row, k]]
    if lu.diagonal().all():
        x[...] = np.linalg.solve(np.triu(lu), np.linalg.solve(np.tril(lu, -1) + np.eye(n), x))
    vector(info, np.int32, 1)[0] = 0


def getrf_batched(t, n, matrices, lda, pivots, info, count):
    for i, a in enumerate(vector(matrices, np.int64, count).tolist()):
        getrf(t, n, n, a, lda, None, pivots + 4 * n * i, info + 4 * i)


def getrs_batched(t, operation, n, sides, matrices, lda, pivots, solutions, ldb, info, count):
    for i, (a, b) in enumerate(zip(*(vector(each, np.int64, count).tolist() for each in (matrices, solutions)))):
        getrs(t, operation, n, sides, a, lda, pivots + 4 * n * i, b, ldb, info)


# The parameters that follow the handle: pointer, int or long long.
FUNCTIONS = {
    "cublas(.)gemm_v2": (gemm, "iiiiippipippi"),
    "cublas(.)gemmStridedBatched": (gemm_batched, "iiiiippilpilppili"),
    "cublas(.)getrfBatched": (getrf_batched, "ipippi"),
    "cublas(.)getrsBatched": (getrs_batched, "iiipippipi"),
    "cusolverDn(.)getrf_bufferSize": (getrf_buffer_size, "iipip"),
    "cusolverDn(.)getrf": (getrf, "iipippp"),
    "cusolverDn(.)getrs": (getrs, "iiipippip"),
}


class StandIn:
    """Keeps the name and arguments of each call that computes."""

    def __init__(self):
        self.calls = []

    def __getattr__(self, name):
        if name in ("cublasCreate_v2", "cublasSetStream_v2", "cusolverDnCreate", "cusolverDnSetStream"):
            return lambda *_: 0
        ((match, function, codes),) = [(m, *row) for key, row in FUNCTIONS.items() if (m := re.fullmatch(key, name))]

        def call(handle, *arguments):
            cp.synchronize()
            values = [self.value_of(argument, code) for argument, code in zip(arguments, codes, strict=True)]
            self.calls.append((name, values))
            function(DTYPES[match[1]], *values)
            return 0

        return call

    @staticmethod
    def value_of(argument, code):
        if hasattr(argument, "_obj"):
            argument = ctypes.c_void_p(ctypes.addressof(argument._obj))
        argument = ctypes.c_int(argument) if isinstance(argument, int) else argument
        assert type(argument) is C_TYPES[code]
        return argument.value
