"""What `cudapy.cuda` has of Numba's library, beside `jit`."""

import asyncio
import math
import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import cudapy as cp
from cudapy import cuda
from cudapy.cuda import bf16, fp16, libdevice


@cuda.vectorize(["int32(int32, int32)", "float32(float32, float32)", "float64(float64, float64)"], target="cuda")
def plus(x, y):
    return x + y


def test_vectorize_broadcasts_and_chooses_a_signature():
    rows, columns = np.arange(6, dtype=np.int32).reshape(3, 1, 2), np.arange(4, dtype=np.int16)[::-1, None]
    assert_array_equal(plus(rows, columns), rows + columns, strict=True)
    assert_array_equal(plus(np.float32([1, 2]), 0.5), np.float32([1.5, 2.5]), strict=True)
    assert plus(np.zeros((0, 2)), 1).shape == (0, 2)
    with pytest.raises(TypeError, match="no signature"):
        plus(np.ones(1, np.complex64), 1)


def test_vectorize_prefers_a_signature_that_holds_a_single_number():
    add = cp.vectorize(["f8(f8, f4)", "f8(f8, f8)"])(lambda x, y: x + y)
    assert add(np.zeros(1), 2**24 + 1).tolist() == [2**24 + 1]


def test_vectorize_stays_on_the_device_and_reads_before_it_writes():
    values = cuda.to_device(np.arange(5, dtype=np.int32))
    assert isinstance(plus(values, values), cp.CudaArray)
    plus(values[:-1], values[:-1], out=values[1:])
    assert values.tolist() == [0, 0, 2, 4, 6]
    host = np.zeros(5)
    assert pickle.loads(pickle.dumps(plus))(values, values, out=host) is host and host.tolist() == [0, 0, 4, 8, 12]
    assert plus.reduce(values) == 12


def test_vectorize_without_a_signature_infers_its_result():
    assert_array_equal(cp.vectorize(lambda x: x > 1)(np.arange(3)), [False, False, True], strict=True)


def test_guvectorize_takes_rows_numbers_and_several_outputs():
    @cp.guvectorize(["void(f8[:], f8, f8[:], i8[:])"], "(n),()->(n),()", target="cuda")
    def clip(row, limit, clipped, count):
        for k in range(len(row)):
            clipped[k] = min(row[k], limit)
            count[0] += row[k] > limit

    rows, limits = np.arange(6).reshape(2, 3), np.array([[1.0], [3.0]])
    clipped, counts = clip(rows, limits)
    assert_array_equal(clipped, np.minimum(rows, limits[..., None]), strict=True)
    assert counts.tolist() == [[1, 3], [0, 2]]
    with pytest.raises(ValueError, match="does not fit the layout"):
        clip(rows, 1.0, np.zeros((2, 4)), np.zeros(2, int))
    with pytest.raises(TypeError, match="does not suit the layout"):
        cp.guvectorize(["void(f8[:], f8)"], "(n)->()")(lambda row, out: None)


@pytest.mark.parametrize("target, expected", [("cpu", 3), ("parallel", 3), ("cuda", 0)])
def test_guvectorize_changes_a_host_input_as_its_target_does(target, expected):
    @cp.guvectorize(["void(f8[:], f8[:], f8[:])"], "(m),(n)->()", target=target)
    def tally(totals, row, out):
        totals[0] += row[-1]
        out[0] = row[-1]

    table = np.float64([[0, 3], [0, 3]])
    assert pickle.loads(pickle.dumps(tally))(table[:, :1], table).tolist() == [3, 3]
    assert table.tolist() == [[expected, 3]] * 2
    shared = np.zeros(1)
    tally(shared, table)
    assert shared[0] == 2 * expected


def test_guvectorize_without_a_target_does_not_drop_a_store_to_an_input():
    @cp.guvectorize(["void(f8[:], f8[:])"], "(n)->()")
    def least(row, out):
        row.sort()
        out[0] = row[0]

    assert least([2.0, 1.0]) == least(np.float32([2, 1])) == 1  # These are copies anyway.
    with pytest.raises(TypeError, match='give `target="cpu"`'):
        least(np.array([2.0, 1.0]))


@cuda.jit("void(int32[:, :], int64)")
def mirror_rows(table, failing):
    grid, column = cuda.cg.this_grid(), cuda.grid(1)
    for row in range(1, len(table)):
        table[row, column] = table[row - 1, -1 - column] + 1
        if column == failing:
            raise KeyError
        grid.sync()


def test_the_blocks_of_a_grid_wait_for_one_another():
    table = np.zeros((9, 5 * 32), np.int32)
    table[0] = np.arange(160)
    for _ in range(2):
        mirror_rows[5, 32](table, -1)
        assert table[7].tolist() == list(range(166, 6, -1))
    with pytest.raises(KeyError):
        mirror_rows[5, 32](table, 64)


def test_a_grid_stops_waiting_after_a_fault_on_a_gpu_too():
    assert "scratch" in cp.translate(mirror_rows)
    try:
        assert "cpy::poll(" in mirror_rows.inspect(np.zeros((2, 64), np.int32), 0, threads=64, block=32).cuda
    except cp.CudaError as error:
        pytest.skip(str(error))


def test_a_grid_that_cannot_run_at_once_is_refused():
    (overload,) = mirror_rows.overloads.values()
    most = overload.max_cooperative_grid_blocks((16, 16))
    assert overload.cooperative
    mirror_rows[most, 256](cuda.device_array((2, 256 * most), np.int32), -1)
    cuda.synchronize()
    with pytest.raises((ValueError, cp.CudaError), match="max_cooperative_grid_blocks"):
        mirror_rows[most * 40, 256](cuda.device_array((1, 1), np.int32), -1)


def test_libdevice_converts_as_c_does():
    sqrtf = libdevice.sqrtf

    @cuda.jit
    def apply(reals, ints, x, big):
        reals[0], reals[1] = libdevice.sqrt(np.float32(x)), sqrtf(x)
        reals[2], reals[3] = cuda.libdevice.sincos(x)[1], libdevice.fmul_rn(x, 0.1) - np.float32(0.2)
        reals[4], reals[5] = libdevice.saturatef(x), libdevice.int_as_float(0x40400000)
        ints[0], ints[1] = libdevice.mul64hi(big, -big), libdevice.umulhi(-1, -1)
        ints[2], ints[3] = libdevice.float2int_rd(-x * 1e10), libdevice.double2uint_rn(x + 0.5)
        ints[4], ints[5] = libdevice.byte_perm(0x44332211, 0x08776655, 0x7041), libdevice.clz(1)
        ints[6], ints[7] = libdevice.mul24(0x1FFFFFF, 3), libdevice.frexp(x)[1]

    reals, ints, big = np.zeros(6), np.zeros(8, np.int64), 2**62 + 12345
    pickle.loads(pickle.dumps(apply))[1, 1](reals, ints, 2.0, big)
    assert reals.tolist() == [math.sqrt(2), np.sqrt(np.float32(2)), pytest.approx(math.cos(2)), 0, 1, 3]
    assert ints.tolist() == [-big * big >> 64, 2**32 - 2, -(2**31), 2, 0x08115522, 31, -3, 2]


def test_fp16_rounds_each_result_and_vectors_convert_their_parts():
    @cuda.jit
    def apply(out, h):
        out[0], out[1], out[2] = fp16.hadd(h[0], h[1]), fp16.hdiv(h[1], h[2]), cuda.fp16.hfma(h[2], h[0], h[2])
        low = cuda.uchar2(257, 2)
        four = cuda.float32x4(0.1, low, h[2])
        out[3], out[4], out[5], out[6] = four.x, four.y, four.z, four.w

    out, h = np.zeros(7), np.float16([2048, 1, 3])
    apply[1, 1](out, h)
    assert out.tolist() == [2048, float(h[1] / h[2]), 6148, float(np.float32(0.1)), 1, 2, 3]


def test_bf16_rounds_once_and_in_the_named_direction():
    @cuda.jit
    def apply(out, x, n):
        out[0], out[1], out[2] = bf16.hadd(256, x[0]), bf16.hfma(17, 17, x[1]), bf16.hfma(17, 17, -x[1])
        out[3], out[4], out[5] = bf16.hadd_sat(x[0], 1), bf16.hmul_sat(x[2], 1), bf16.hfma_relu(x[0], -2, 1)
        out[6], out[7], out[8] = bf16.hisinf(-x[3]), bf16.bfloat16_as_int16(-x[0]), bf16.int16_as_bfloat16(-0x4040)
        out[9], out[10] = bf16.int32_to_bfloat16_rd(-n[0]), bf16.int32_to_bfloat16_ru(n[0])
        out[11], out[12] = bf16.int64_to_bfloat16_rn(n[1]), bf16.int64_to_bfloat16_rz(-n[1])
        out[13], out[14] = bf16.uint64_to_bfloat16_rd(np.uint64(-n[0])), bf16.float32_to_bfloat16_rz(x[3])
        out[15], out[16] = bf16.bfloat16_to_int8_rz(x[3]), cuda.bf16.bfloat16_to_int32_ru(x[1])

    out = np.zeros(17)
    apply[1, 1](out, np.array([1, 1e-30, np.nan, 3.4e38]), np.array([257, 2**62 + 2**54 + 1]))
    assert out[:9].tolist() == [256, 290, 288, 1, 0, 0, -1, -0x4080, -1.5]
    assert out[9:].tolist() == [-258, 258, 2**62 + 2**55, -(2**62), 2**64 - 2**56, 2**128 - 2**120, 127, 1]


def test_loads_and_stores_take_hints_for_the_caches():
    @cuda.jit
    def add(out, a):
        cuda.stcs(out, (0, 1), cuda.ldca(a, 1) + cuda.ldcv(a, 2))

    out = np.zeros((1, 2))
    with cuda.profiling():
        add[1, 1](out, np.array([1, 2, 4]))
    assert out.tolist() == [[0, 6]]


def test_bytes_are_allocated_set_and_transposed():
    from cudapy.cuda.kernels.transpose import transpose

    memory = cuda.current_context().memalloc(6)
    cuda.driver.device_memset(memory, 7, 4)
    assert transpose(memory.reshape(2, 3)).copy_to_host().tolist() == [[7, 7], [7, 0], [7, 0]]
    with pytest.raises(ValueError, match="7 bytes of an array of 6"):
        cuda.driver.device_memset(memory, 0, 7)


def test_hints_say_what_comes_back():
    @cuda.jit
    def swap(a, b):
        a[0], b[0] = b[0], a[0]

    a, b = np.array([1]), np.array([2])
    kept = cuda.In(a)
    for value in 3, 4:
        a[0] = value
        swap[1, 1](kept, b=cuda.Out(b))
        assert (a[0], b[0]) == (value, value)


def test_a_kernel_tells_what_each_specialisation_uses():
    @cuda.jit
    def spread(a):
        tile = cuda.shared.array(12, a.dtype)
        tile[cuda.threadIdx.x] = a[0]
        cuda.syncthreads()
        a[cuda.threadIdx.x] = tile[11 - cuda.threadIdx.x]

    special = spread.specialize(np.zeros(1, np.float32))
    assert special.specialized and not spread.specialized and special is spread.specialize(cp.float32[:])
    assert special.signatures == [(cp.float32[:],)]
    with pytest.raises(RuntimeError, match="already specialized"):
        special.specialize(cp.int32[:])
    try:
        assert special.get_shared_mem_per_block() == 48
    except cp.CudaError as error:
        pytest.skip(str(error))
    assert spread.get_shared_mem_per_block("void(f8[:])") == 96
    assert 0 < spread.get_regs_per_thread()[cp.float64[:],] < 256


def test_a_stream_tells_when_it_is_done():
    stream, calls = cuda.per_thread_default_stream(), []
    stream.add_callback(lambda *given: calls.append(given), "tag")

    async def wait():
        return await stream.async_done()

    assert calls == [(stream, 0, "tag")] and asyncio.run(wait()) is cuda.per_thread_default_stream()


def test_the_classes_and_errors_of_cudadrv_are_ours():
    from cudapy.cuda.cudadrv.driver import CudaAPIError, Stream

    assert (CudaAPIError, Stream, cuda.devicearray.DeviceNDArray) == (cp.CudaError, cp.Stream, cp.CudaArray)


@pytest.mark.parametrize(
    "statement, message",
    [
        ("from cudapy import njit", "`numba.njit`; keep importing"),
        ("from cudapy import polyfit", "np.polyfit"),
        ("from cudapy.core.errors import TypingError", "cp.CompileError"),
        ("from cudapy.types import UniTuple", "leave the signature out"),
        ("from cudapy.cuda import declare_device", "`cuda.declare_device`; write"),
        ("from cudapy.cuda.cudadrv import nvvm", "`cuda.cudadrv.nvvm`; use"),
        ("from cudapy.cuda.cudadrv.driver import host_to_device", "`copy_to_device`"),
    ],
)
def test_a_missing_import_says_what_to_use(statement, message):
    with pytest.raises(ImportError, match=message):
        exec(statement, {})


def test_a_missing_function_of_libdevice_is_refused_at_its_line():
    @cuda.jit
    def add(out):
        out[0] = cuda.libdevice.fadd_ru(1, 2)

    with pytest.raises(cp.CompileError, match=r"(?s)`cuda.libdevice.fadd_ru`.*directed rounding"):
        add[1, 1](np.zeros(1))
