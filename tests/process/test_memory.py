"""Running out of memory, not growing, and sizes past 32 bits."""

import numpy as np
import pytest

import cudapy as cp
from cudapy import cuda


def test_too_large_an_array_is_a_memory_error_and_the_process_goes_on():
    with pytest.raises(MemoryError, match="256.0 TiB") as caught:
        cp.CudaArray.allocate(2**48, cp.uint8)
    assert isinstance(caught.value, cp.CudaError)
    assert cp.CudaArray([1, 2]).toList() == [1, 2]


def test_garbage_is_collected_before_memory_runs_out(script):
    body = """
        import gc, resource

        gc.disable()
        cp.CudaArray.allocate(2**20, cp.uint8).toHost()
        size = 2**32
        if cp.current_device() == "cpu":
            size = 2**26
            mapped = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
            resource.setrlimit(resource.RLIMIT_AS, (mapped + 8 * size + size // 2, resource.RLIM_INFINITY))
        held = []
        try:
            while True:
                held.append(cp.CudaArray.allocate(size, cp.uint8))
        except MemoryError:
            count = len(held)
        held.append(held)
        del held
        print(count > 0 and len([cp.CudaArray.allocate(size, cp.uint8) for _ in range(count // 2 + 1)]) > 0)
    """
    # glibc aborts if a worker that starts late finds no address space for its thread-local data. So the limit leaves
    # half an array to spare, and no thread reserves a heap of its own.
    assert script(body).run(MALLOC_ARENA_MAX="1") == ("True\n", "")


@pytest.mark.plain_children("the sanitizer's own memory grows")
def test_many_launches_and_arrays_keep_memory_flat(script):
    body = """
        @cp.kernel
        def bump(v):
            v[idx] += 1

        def resident_bytes():
            cp.synchronize()
            return int(open("/proc/self/statm").read().split()[1]) * os.sysconf("SC_PAGESIZE")

        def work(launches):
            for _ in range(launches):
                bump(4)(total)
            for _ in range(launches // 10):
                bump(4)(cp.CudaArray.allocate(1000, cp.Int))

        total = cp.CudaArray.allocate(4, cp.Int)
        work(20_000)
        before = resident_bytes()
        work(int(sys.argv[1]))
        print(total[0], resident_bytes() - before)
    """
    launches = 200_000
    count, growth_bytes = map(int, script(body).run(launches, CUDAPY_SYNC=None)[0].split())
    assert count == 20_000 + launches
    assert growth_bytes < 16 * launches  # The least that malloc hands out is 32.


@pytest.mark.gpu
def test_an_array_past_2_to_the_31_elements():
    def stripe(v):
        v[idx] = idx % 251

    size = 2**31 + 1001
    v = cp.CudaArray.allocate(size, cp.uint8)
    cp.compile(stripe)(size)(v)
    host = v.toHost()
    whole_rows = size // 251 * 251
    assert (host[:whole_rows].reshape(-1, 251) == np.arange(251, dtype=np.uint8)).all()
    assert v[-1] == host[-1] == (size - 1) % 251


@pytest.mark.gpu
@pytest.mark.parametrize("extents", [(2**32 + 1001, 1), (70_001, 70_003), (3, 2**31 + 7)])
def test_a_launch_past_2_to_the_32_threads(extents):
    def sample(width, count, out):
        number = idy * width + idx
        if number % 1_000_003 == 0:
            cuda.atomic.add(out, 0, number)
        if number >= count - 1000:
            cuda.atomic.add(out, 1, 1)

    out, count = np.zeros(2, np.int64), extents[0] * extents[1]
    cp.compile(sample)(*extents)(extents[0], count, out)
    assert out.tolist() == [sum(range(0, count, 1_000_003)), 1000]
