"""What the end of a process waits for, reports and takes with it."""

import os
import signal
import time
from pathlib import Path

import pytest

pytestmark = pytest.mark.plain_children("the status and the signals would be the sanitizer's")

STRAY = """
    @cp.kernel
    def stray(out, at):
        print("still here")
        out[at] = 1

    def fail():
        stray(1)(cp.CudaArray([0]), 41)
"""


@pytest.mark.parametrize(
    "ending, status",
    [
        ("fail()", 1),
        ("fail(); sys.exit(0)", 1),
        ("fail(); sys.exit(3)", 3),
        ("import threading; threading.Thread(target=fail).start()", 1),
    ],
)
def test_a_fault_that_was_never_raised_is_written_once_and_fails_the_process(script, tmp_path, ending, status):
    program = script(STRAY)
    handlers = "import atexit\natexit.register(print, 'handler')\nlog = open('log', 'w')\nlog.write('kept')\n"
    program.path.write_text(f"import os\nos.chdir({str(tmp_path)!r})\n{handlers}{program.path.read_text()}{ending}\n")
    output, errors = program.finish(program.start(CUDAPY_SYNC=None), status)
    assert (output, (tmp_path / "log").read_text()) == ("still here\nhandler\n", "kept")
    assert errors.count("IndexError: index 41") == 1 and "in stray\n    out[at] = 1" in errors


def test_a_launch_from_a_later_exit_handler_is_finished(script):
    program = script(STRAY)
    handler = "import atexit\natexit.register(lambda: stray(1)(cp.CudaArray([0]), 0))\n"
    program.path.write_text(handler + program.path.read_text())
    assert program.run() == ("still here\n", "")


def test_a_forked_worker_fails_for_its_own_fault_and_not_for_its_parents(script):
    body = """
        import multiprocessing

        warnings.simplefilter("ignore", DeprecationWarning)
        fail()
        for work in (fail, lambda: stray(1)(cp.CudaArray([0]), 0)):
            worker = multiprocessing.get_context("fork").Process(target=work)
            worker.start()
            worker.join()
            print(worker.exitcode, flush=True)
    """
    program = script(STRAY, body)
    output, errors = program.finish(program.start(CUDAPY_DEVICE="cpu", CUDAPY_SYNC=None), 1)
    assert output == "still here\n1\nstill here\n0\nstill here\n" and errors.count("IndexError") == 2


@pytest.mark.parametrize("ending, status", [("", 130), ("time.sleep(100)", -signal.SIGINT)])
def test_exit_waits_for_queued_work_until_ctrl_c(script, ending, status):
    body = f"""
        import signal
        signal.signal(signal.SIGINT, signal.default_int_handler)

        @cp.kernel
        def hold(flag):
            while cuda.atomic.add(flag, 0, 0) == 0:
                pass

        hold(1)(cp.CudaArray([0]))
        print("queued", flush=True)
        {ending}
    """
    program = script(body)
    process = program.start(CUDAPY_SYNC=None)
    assert process.stdout.readline() == "queued\n"
    time.sleep(0.5)
    assert process.poll() is None
    process.send_signal(signal.SIGINT)
    program.finish(process, status)


def soon(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def has_ended(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] == "Z"
    except OSError:
        return True


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
def test_a_compiler_and_its_children_end_with_the_process(script, tmp_path, ending):
    compiler, started, scratch = tmp_path / "compiler", tmp_path / "started", tmp_path / "scratch"
    scratch.mkdir()
    compiler.write_text(f"#!/bin/sh\ntrap '' TERM\nsleep 60 &\necho $$ $! > '{started}'\nwait\n")
    compiler.chmod(0o700)
    body = """
        import threading

        threading.Thread(target=fail).start()
        while not os.path.exists(sys.argv[1]):
            time.sleep(0.02)
        warnings.simplefilter("ignore", DeprecationWarning)
        if os.fork() == 0:  # It outlives its parent, and must not keep the compiler alive.
            print(os.getpid(), flush=True)
            time.sleep(60)
            os._exit(0)
    """
    process = script(STRAY, body).start(started, CUDAPY_DEVICE="cpu", CUDAPY_CXX=compiler, TMPDIR=scratch)
    with process:
        forked = int(process.stdout.readline())
        try:
            soon(lambda: started.read_text().endswith("\n"))
            process.send_signal(ending)
            soon(lambda: all(map(has_ended, started.read_text().split())) and not any(scratch.iterdir()))
        finally:
            process.kill()
            os.kill(forked, signal.SIGKILL)
