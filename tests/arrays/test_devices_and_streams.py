"""Devices, streams, events, and the start and end of a process."""

import threading

import numpy as np
import pytest

import cudapy as cp


# slowly_store : void (int64 rounds, int64 value, int64* out)
def slowly_store(rounds, value, out):
    state = cp.int64(1)
    for _ in range(rounds):
        state = state * 6364136223846793005 + (state >> 7)
    out[idx] = value + (state == 0)


SLOW = 3_000_000
store = cp.compile(slowly_store)


def test_a_device_is_chosen_for_one_block_of_one_thread():
    default, seen = cp.current_device(), []
    with pytest.raises(KeyError), cp.device("cpu"):
        assert cp.current_device() == cp.CudaArray([1]).device == "cpu"
        thread = threading.Thread(target=lambda: seen.append(cp.current_device()))
        thread.start()
        thread.join()
        raise KeyError
    assert seen == [default] and cp.current_device() == default


@pytest.mark.parametrize("name, error", [("tpu", ValueError), (0, TypeError), ("gpu:63", cp.CudaError)])
def test_bad_devices(name, error):
    with pytest.raises(error), cp.device(name):
        pass


@pytest.mark.gpu
def test_arrays_move_between_devices_and_streams_do_not():
    on_gpu, stream = cp.CudaArray([1, 2]), cp.Stream()
    with cp.device("cpu"):
        on_cpu = cp.CudaArray(on_gpu)
    on_gpu[::-1] = on_cpu
    assert (on_cpu.device, on_gpu.toList()) == ("cpu", [2, 1])
    with pytest.raises(TypeError, match="stream belongs to gpu"):
        on_cpu.copy_to_host(stream=stream)


def test_without_a_gpu_there_is_one_warning_at_the_users_line(script):
    output, errors = script("cp.CudaArray([1])\nprint(cp.current_device())").run(
        CUDAPY_DEVICE="", CUDA_VISIBLE_DEVICES=""
    )
    assert output == "cpu\n" and errors.count("Warning") == 1 and "  cp.CudaArray([1])" in errors


def test_the_cache_is_counted_and_cleared(script, tmp_path):
    program = """
        cp.CudaArray([[1, 2], [3, 4]]).T.copy()
        print(*cp.cache_info()[:3], cp.cache_info().bytes > 0)
        cp.clear_cache()
        print(cp.cache_info().entries)
    """
    assert script(program).run(CUDAPY_CACHE_DIR=tmp_path / "cache")[0] == "0 1 1 True\n0\n"


def test_exit_with_queued_work_and_daemon_threads_is_clean(script):
    program = """
        import threading
        kept = cp.CudaArray.allocate((512, 512), cp.Int)
        kept.T.copy()

        def read_for_ever():
            while True:
                kept.T.copy().toHost()

        threading.Thread(target=read_for_ever, daemon=True).start()
        queued = [kept.T.copy() for _ in range(20)], cp.Stream(), cp.Event(), cp.pinned_array(4)
    """
    assert script(program).run() == ("", "")


def test_a_forked_child_works_on_the_cpu_and_is_told_about_the_gpu(script):
    program = """
        inherited = cp.CudaArray([1, 2])
        if os.fork() == 0:
            try:
                print(inherited.toList())
            except cp.CudaError as error:
                print("fork" in str(error))
            with cp.device("cpu"):
                print(cp.CudaArray([3]).toList())
                cp.synchronize()
            sys.exit(0)
        print(os.wait()[1], inherited.toList())
    """
    first = "[1, 2]" if cp.current_device() == "cpu" else "True"
    assert script(program).run()[0] == f"{first}\n[3]\n0 [1, 2]\n"


def test_ctrl_c_interrupts_a_wait_while_other_threads_run(script):
    program = """
        import signal, threading

        def spin(flag):
            while cuda.atomic.add(flag, 0, 0) == 0:
                pass

        signal.signal(signal.SIGINT, signal.default_int_handler)  # A shell's background job ignores it.
        flag = cp.CudaArray([0])
        cp.compile(spin)(1)(flag)
        try:
            threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
            flag.toHost()
        except KeyboardInterrupt:
            print("interrupted", cp.CudaArray([1]).toList())
    """
    assert script(program).run()[0] == "interrupted [1]\n"


def finish_event(stream):
    event = cp.Event()
    event.record(stream)
    event.synchronize()


@pytest.mark.parametrize(
    "wait",
    [lambda a, s: a.toHost(), lambda a, s: a[0], lambda a, s: a[:0].toList(), lambda a, s: cp.synchronize()]
    + [lambda a, s: s.synchronize(), lambda a, s: finish_event(s)],
)
def test_every_wait_raises_a_pending_fault_once(wait):
    out, stream = cp.CudaArray.allocate(1, cp.int64), cp.Stream()
    with pytest.raises(IndexError):
        store(2, stream=stream)(0, 1, out)
        wait(out, stream)
    wait(out, stream)


def test_reading_and_writing_follow_work_on_any_stream():
    out, first, second = cp.CudaArray.allocate(2, cp.int64), cp.Stream(), cp.Stream()
    store(2, stream=first)(SLOW, 5, out)
    with second:
        out[1] = 6
        assert out.toList() == [5, 6]


@pytest.mark.parametrize("through_event", [False, True])
def test_one_stream_waits_for_another(through_event):
    out, first, second = cp.CudaArray.allocate(1, cp.int64), cp.Stream(), cp.Stream()
    store(1, stream=first)(SLOW, 5, out)
    event = cp.Event(timing=False)
    event.record(first)
    second.wait(event if through_event else first)
    store(1, stream=second)(0, 6, out)
    second.synchronize()
    assert event.query() and second.query() and out[0] == 6


def test_memory_outlives_the_work_queued_on_it():
    stream = cp.Stream()
    store(64, stream=stream)(SLOW // 64, 5, cp.CudaArray.allocate(64, cp.int64))
    with cp.Stream():
        fresh = [cp.CudaArray.allocate(64, cp.int64) for _ in range(4)]
    cp.synchronize()
    assert not any(array.toHost().any() for array in fresh)


def test_blocks_of_streams_nest():
    outer, inner = cp.Stream(), cp.Stream()

    def current():
        return cp._runtime.streams.current_stream(cp.current_device())

    with outer:
        with inner:
            assert current() == inner != outer
        assert current() == outer == cp.Stream(outer)
    assert current().handle == 0


def test_copies_on_a_stream_with_pinned_memory():
    stream, out = cp.Stream(), cp.CudaArray.allocate(4, cp.int64)
    source, result = cp.pinned_array(4, np.int64), cp.pinned_array(4, np.int64)
    source[:] = [1, 2, 3, 4]
    out.copy_to_device(source, stream)
    del source
    store(1, stream=stream)(SLOW, 9, out)
    out.copy_to_host(result, stream)
    stream.synchronize()
    assert result.tolist() == [9, 2, 3, 4]


def test_events_time_work():
    out = cp.CudaArray.allocate(1, cp.int64)
    with cp.Event() as timer:
        store(1)(SLOW, 1, out)
    assert timer.elapsed_time() > 0
    with pytest.raises(ValueError, match="record"):
        timer.elapsed_time(cp.Event())
    with pytest.raises(TypeError, match="with cp.Event"):
        cp.Event().elapsed_time()


@pytest.mark.parametrize("stream", ["fast", 1.5, -1])
def test_bad_streams(stream):
    with pytest.raises(TypeError, match="expected a cp.Stream"):
        cp.CudaArray([1]).copy_to_host(stream=stream)
