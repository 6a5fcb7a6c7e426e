import sys

import pytest

import cudapy as cp

DEFINITION = """\
@cp.kernel
def fill(out):
    out[idx] = helper(idx) + {}
"""


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """Runs a cell in an IPython kernel, and gives what the notebook would show."""
    pytest.importorskip("ipykernel")
    jupyter = pytest.importorskip("jupyter_client")
    folder = tmp_path_factory.mktemp("notebook")
    manager = jupyter.KernelManager(connection_file=str(folder / "kernel.json"), ip="127.0.0.1")
    manager.kernel_spec.argv = [sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}"]
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("IPYTHONDIR", str(folder))
        patch.setenv("CUDAPY_DEVICE", cp.current_device())  # Or a machine without a GPU would show a warning.
        manager.start_kernel(cwd=folder)
    client = manager.client()

    def run_cell(cell):
        shown = []

        def collect(message):
            content = message["content"]
            shown.append(content.get("text") or content.get("data", {}).get("text/plain") or content.get("evalue", ""))

        client.execute_interactive(cell, output_hook=collect, timeout=120)
        return "".join(shown)

    try:
        client.start_channels()
        client.wait_for_ready(timeout=120)
        assert run_cell("import pickle, cudapy as cp\na = cp.CudaArray([0, 0])") == ""
        yield run_cell
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)


def test_kernels_and_helpers_can_be_defined_again(run):
    launch = "fill(2)(a)\na.toList()"
    run(DEFINITION.format(1))
    run("def helper(i):\n    return i")
    assert run(launch) == "[1, 2]"
    run(DEFINITION.format(10))
    assert run(launch) == "[10, 11]"
    run("%%time\ndef helper(i):\n    return -i")
    assert run(launch) == "[10, 9]"
    assert run("a[:] = 0\npickle.loads(pickle.dumps(fill))(2)(a)\na.toList()") == "[10, 9]"
    assert run("fill").startswith("<cudapy Kernel fill(out) at ")
    assert run("a").startswith("<CudaArray shape=(2,), dtype=int32, device=")


def test_prints_and_errors_appear_in_the_cell(run):
    assert run("@cp.kernel\ndef greet():\n    print('from', idx)\ngreet(1)()\ncp.synchronize()") == "from 0\n"
    assert "out[idx] = mistake" in run("@cp.kernel\ndef wrong(out):\n    out[idx] = mistake\nwrong(2)(a)")
