"""Fork, Ctrl-C and a clean exit, each in a process of its own."""

import signal
import time
from importlib.util import find_spec

import pytest

KERNELS = """
    @cp.kernel
    def bump(v):
        v[idx] += 1

    @cp.kernel
    def hold(flag):
        while cuda.atomic.add(flag, 0, 0) == 0:
            pass

    def in_child(action):
        sys.stdout.flush()
        warnings.simplefilter("ignore", DeprecationWarning)
        if os.fork() == 0:
            action()
            sys.exit()
        assert os.wait()[1] == 0

    v = cp.CudaArray.allocate(100_000, cp.Int)
"""


def test_a_forked_child_works_on_the_cpu_with_arrays_from_before(script):
    body = """
        for _ in range(100):
            bump(len(v))(v)

        def child():
            bump(len(v))(v)
            cp.compile("def twice(v):\\n    v[idx] *= 2\\n")(len(v))(v)
            print(set(v.toList()))

        in_child(child)
        print(set(v.toList()))
    """
    assert script(KERNELS, body).run(CUDAPY_DEVICE="cpu") == ("{202}\n{100}\n", "")


def test_a_fork_while_other_threads_launch(script):
    body = """
        import threading

        def churn():
            while True:
                bump(100)(cp.CudaArray.allocate(100, cp.Int))

        def child():
            w = cp.CudaArray([1, 2])
            bump(2)(w)
            print(w.toList())

        bump(1)(v)
        threading.Thread(target=churn, daemon=True).start()
        for _ in range(10):
            in_child(child)
    """
    assert script(KERNELS, body).run(CUDAPY_DEVICE="cpu") == ("[2, 3]\n" * 10, "")


@pytest.mark.gpu
@pytest.mark.plain_children("under the sanitizer, a program that forks sometimes hangs")
def test_a_forked_child_gets_a_clear_error_on_the_gpu(script):
    body = """
        bump(len(v))(v)

        def child():
            for action in (lambda: bump(1)(v), v.toList, lambda: cp.CudaArray([1])):
                try:
                    action()
                except cp.CudaError as error:
                    print("spawn" in str(error))
            with cp.device("cpu"):
                w = [1]
                bump(1)(w)
                print(w)

        in_child(child)
        print(set(v.toList()))
    """
    assert script(KERNELS, body).run() == ("True\n" * 3 + "[2]\n{1}\n", "")


@pytest.mark.parametrize(
    "wait", ["hold(1)(v); cp.synchronize()", "hold(1)(v); v.toList()", "hold(1)(np.zeros(1, np.int32))"]
)
@pytest.mark.plain_children("the signal would go to the sanitizer")
def test_ctrl_c_interrupts_a_wait_and_the_device_goes_on(script, wait):
    body = f"""
        import signal
        signal.signal(signal.SIGINT, signal.default_int_handler)
        hold(1)(np.ones(1, np.int32))
        try:
            print("waiting", flush=True)
            {wait}
        except KeyboardInterrupt:
            bump(2)(v)
            print(v[:3].toList())
    """
    program = script(KERNELS, body)
    process = program.start()
    assert process.stdout.readline() == "waiting\n"
    time.sleep(0.5)
    process.send_signal(signal.SIGINT)
    assert program.finish(process) == ("[1, 1, 0]\n", "")


@pytest.mark.plain_children("the status would be the sanitizer's")
def test_ctrl_c_ends_a_program_whose_kernel_never_will(script):
    body = """
        import signal

        @cp.kernel
        def wander(out, step):
            x, steps = 1, 0
            while x != 0:
                x = (x * 5 + step) % 1000003
                x += x == 0 and step == 2
                steps += 1
            out[0] = steps

        wander(1)(v, 2)
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        signal.setitimer(signal.ITIMER_REAL, 0.2)
        cp.synchronize()
    """
    program = script(KERNELS, body)
    _, errors = program.finish(program.start(), status=-signal.SIGINT)
    assert errors.endswith("KeyboardInterrupt\n")


def test_exit_with_live_arrays_queued_work_and_busy_threads_is_clean(script):
    body = """
        import threading

        def churn():
            while True:
                bump(100)(np.zeros(100, np.int32))

        bump(1)(v)
        threading.Thread(target=churn, daemon=True).start()
        cycle = [v[10:], cuda.stream(), cuda.pinned_array(10)]
        cycle.append(cycle)
        for _ in range(500):
            bump(len(v))(v)
    """
    assert script(KERNELS, body).run() == ("", "")


@pytest.mark.gpu
def test_pytorch_goes_on_working_after_a_fault(script):
    if find_spec("torch") is None:
        pytest.skip("needs PyTorch")
    body = """
        import torch

        before = torch.arange(4, device="cuda")
        try:
            bump(len(v) + 1)(v)
            cp.synchronize()
        except IndexError:
            print((before * 2).sum().item(), torch.ones(3, device="cuda").sum().item())
    """
    assert script(KERNELS, body).run()[0] == "12 3.0\n"
