"""The cuBLAS, cuSOLVER and cuFFT functions that cudapy calls, by their prototypes, on the CPU device's memory."""

import ctypes
import math
import re

import numpy as np

import cudapy as cp

DTYPES = {"S": np.float32, "D": np.float64, "C": np.complex64, "Z": np.complex128}
C_TYPES = {"p": ctypes.c_void_p, "i": ctypes.c_int, "l": ctypes.c_longlong, "c": ctypes.c_byte}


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


def real_type(t):
    return np.finfo(t).dtype


def buffer_size(place):
    def answer(t, *arguments):
        vector(arguments[place], np.int32, 1)[0] = 7

    return answer


def hermitian(a, side):
    half = np.triu(a, 1) if side else np.tril(a, -1)
    return half + half.conj().T + np.diag(a.diagonal().real)


def potrf(t, side, n, a, lda, workspace, length, info):
    a, info = matrix(a, t, n, n, lda), vector(info, np.int32, 1)
    try:
        lower = np.linalg.cholesky(hermitian(a, side))
    except np.linalg.LinAlgError:
        info[0] = 1
    else:
        info[0], a[...] = 0, np.where(np.tri(n).T, lower.conj().T, 99) if side else np.where(np.tri(n), lower, 99)


def potrf_batched(t, side, n, matrices, lda, info, count):
    for i, a in enumerate(vector(matrices, np.int64, count).tolist()):
        potrf(t, side, n, a, lda, None, 7, info + 4 * i)


def syevd(t, job, side, n, a, lda, w, workspace, length, info):
    a = matrix(a, t, n, n, lda)
    vector(w, real_type(t), n)[:], vectors = np.linalg.eigh(hermitian(a, side))
    a[...], vector(info, np.int32, 1)[0] = vectors if job else 99, 0


def syevj_batched(t, job, side, n, a, lda, w, workspace, length, info, settings, count):
    """The first of three matrices does not converge."""
    for i in range(count):
        at = a + i * lda * n * t().itemsize
        syevd(t, job, side, n, at, lda, w + i * n * real_type(t).itemsize, workspace, length, info + 4 * i)
    if count == 3:
        vector(info, np.int32, 1)[0], vector(a, t, 1)[0], vector(w, real_type(t), 1)[0] = n + 1, 99, 99


def gesvd(t, job_u, job_v, m, n, a, lda, s, u, ldu, vt, ldvt, workspace, length, reals, info):
    assert m >= n and job_u == job_v and chr(job_u) in "ASN"
    a = matrix(a, t, m, n, lda)
    left, vector(s, real_type(t), n)[:], right = np.linalg.svd(a, chr(job_u) == "A")
    if chr(job_u) != "N":
        matrix(u, t, *left.shape, ldu)[...], matrix(vt, t, n, n, ldvt)[...] = left, right
    a[...], vector(info, np.int32, 1)[0] = 99, 0


def gesvdj_batched(t, job, m, n, a, lda, s, u, ldu, v, ldv, workspace, length, info, settings, count):
    """A batch of three does not converge."""
    assert job == 1 and max(m, n) <= 32
    for i in range(count):
        places = [start + i * size * t().itemsize for start, size in ((a, lda * n), (u, ldu * m), (v, ldv * n))]
        values, flag = s + i * n * real_type(t).itemsize, info + 4 * i
        gesvd(t, ord("A"), ord("A"), m, n, places[0], lda, values, places[1], ldu, places[2], ldv, None, 7, None, flag)
        matrix(places[2], t, n, n, ldv)[...] = matrix(places[2], t, n, n, ldv).conj().T.copy()
    if count == 3:
        vector(info, np.int32, 1)[0], vector(s, real_type(t), 1)[0] = n + 1, 99


def geqrf(t, m, n, a, lda, tau, workspace, length, info):
    packed, vector(tau, t, min(m, n))[:] = np.linalg.qr(matrix(a, t, m, n, lda), "raw")
    matrix(a, t, m, n, lda)[...] = packed.T


def orgqr(t, m, n, k, a, lda, tau, workspace, length, info):
    assert m >= n >= k
    a, q = matrix(a, t, m, n, lda), np.eye(m, dtype=t)
    for column, scale in zip((np.tril(a, -1) + np.eye(m, n)).T, vector(tau, t, k)):
        q = q - scale * np.outer(q @ column, column.conj())
    a[...] = q[:, :n]


# The parameters that follow the handle: pointer, int, long long or char.
FUNCTIONS = {
    "cublas(.)gemm_v2": (gemm, "iiiiippipippi"),
    "cublas(.)gemmStridedBatched": (gemm_batched, "iiiiippilpilppili"),
    "cublas(.)getrfBatched": (getrf_batched, "ipippi"),
    "cublas(.)getrsBatched": (getrs_batched, "iiipippipi"),
    "cusolverDn(.)getrf_bufferSize": (getrf_buffer_size, "iipip"),
    "cusolverDn(.)getrf": (getrf, "iipippp"),
    "cusolverDn(.)getrs": (getrs, "iiipippip"),
    "cusolverDn(.)potrf_bufferSize": (buffer_size(4), "iipip"),
    "cusolverDn(.)potrf": (potrf, "iipipip"),
    "cusolverDn(.)potrfBatched": (potrf_batched, "iipipi"),
    "cusolverDn([SD](?=sy)|[CZ](?=he))..evd_bufferSize": (buffer_size(6), "iiipipp"),
    "cusolverDn([SD](?=sy)|[CZ](?=he))..evd": (syevd, "iiipippip"),
    "cusolverDn([SD](?=sy)|[CZ](?=he))..evjBatched_bufferSize": (buffer_size(6), "iiipipppi"),
    "cusolverDn([SD](?=sy)|[CZ](?=he))..evjBatched": (syevj_batched, "iiipippippi"),
    "cusolverDn(.)gesvd_bufferSize": (buffer_size(2), "iip"),
    "cusolverDn(.)gesvd": (gesvd, "cciipippipipipp"),
    "cusolverDn(.)gesvdjBatched_bufferSize": (buffer_size(10), "iiipippipippi"),
    "cusolverDn(.)gesvdjBatched": (gesvdj_batched, "iiipippipipippi"),
    "cusolverDn(.)geqrf_bufferSize": (buffer_size(4), "iipip"),
    "cusolverDn(.)geqrf": (geqrf, "iipippip"),
    "cusolverDn([SD](?=or)|[CZ](?=un))..gqr_bufferSize": (buffer_size(6), "iiipipp"),
    "cusolverDn([SD](?=or)|[CZ](?=un))..gqr": (orgqr, "iiipippip"),
}
FFT_TYPES = {0x2A: "R2C", 0x2C: "C2R", 0x29: "C2C", 0x6A: "D2Z", 0x6C: "Z2D", 0x69: "Z2Z"}
FFT_DTYPES = DTYPES | {"R": np.float32}


class FourierStandIn:
    """Like cuFFT, it spoils the input of a transform to real numbers, and takes that to be Hermitian."""

    def __init__(self):
        self.plans, self.made = {}, 0

    def cufftCreate(self, handle):
        self.made = handle._obj.value = self.made + 1

    def cufftMakePlanMany64(
        self, handle, rank, n, in_embed, in_step, in_gap, out_embed, out_step, out_gap, kind, *rest
    ):
        count, size = rest
        assert rank == len(n) <= 3 and min(n) > 1 and type(size._obj) is ctypes.c_size_t
        assert {type(each) for each in (in_step, in_gap, out_step, out_gap, count)} == {n._type_} == {ctypes.c_longlong}
        assert in_embed is out_embed and (in_embed is None or list(in_embed) == list(n))
        assert in_embed is None or (in_step.value, in_gap.value) == (out_step.value, out_gap.value) == (count.value, 1)
        self.plans[handle.value], size._obj.value = (list(n), FFT_TYPES[kind], count.value, in_embed is not None), 16

    def cufftDestroy(self, handle):
        del self.plans[handle.value]

    def execute(self, name, handle, source, target, direction=None):
        cp.synchronize()
        n, kind, count, is_interleaved = self.plans[handle.value]
        assert name == kind and (direction in (-1, 1)) == (kind[0] == kind[2])

        def array(address, letter, other):
            shape = [*n[:-1], n[-1] // 2 + 1 if other in "RD" else n[-1]]
            assert address.value % (16 if "Z" in kind else 8) == 0
            items = vector(address.value, FFT_DTYPES[letter], count * math.prod(shape))
            return np.moveaxis(items.reshape(*shape, count), -1, 0) if is_interleaved else items.reshape(count, *shape)

        x, y, axes = array(source, kind[0], kind[2]), array(target, kind[2], kind[0]), range(1, len(n) + 1)
        if kind[2] in "RD":
            assert len(n) == 1 and not x[:, 0].imag.any() and (n[0] % 2 or not x[:, -1].imag.any())
            y[...] = np.fft.irfft(x, n[0], norm="forward")
            x[...] = 99
        elif direction == 1:
            y[...] = np.fft.ifftn(x, n, axes, "forward")
        else:
            y[...] = (np.fft.fftn if direction else np.fft.rfftn)(x, n, axes)

    def function(self, name):
        if name in ("cufftSetAutoAllocation", "cufftSetStream", "cufftSetWorkArea"):
            return lambda handle, value: 0
        if name.startswith("cufftExec"):
            return lambda *arguments: self.execute(name[-3:], *arguments) or 0
        return lambda *arguments: getattr(self, name)(*arguments) or 0


class StandIn:
    """Keeps the name and arguments of each call that computes."""

    def __init__(self):
        self.calls, self.fourier = [], FourierStandIn()

    def __getattr__(self, name):
        if name in ("cublasCreate_v2", "cublasSetStream_v2", "cusolverDnCreate", "cusolverDnSetStream"):
            return lambda *_: 0
        if name in ("cusolverDnCreateSyevjInfo", "cusolverDnCreateGesvdjInfo"):
            return lambda settings: 0
        if name.startswith("cufft"):
            return self.fourier.function(name)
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
