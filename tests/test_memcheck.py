"""A clean run under `--memcheck` means something only if the tool sees the ends of our arrays."""

import pytest


@pytest.mark.gpu
def test_memcheck_sees_a_store_just_past_the_end(request, script, tmp_path):
    if not request.config.getoption("memcheck"):
        pytest.skip("needs --memcheck")
    body = """
        @cp.kernel(checked=False)
        def clear(v):
            v[idx] = 0

        clear(1001)(cp.zeros(1000, np.float32))
        cp.synchronize()
    """
    process = script(body).start(MEMCHECK_LOGS=tmp_path)
    process.communicate(timeout=120)
    assert "Invalid __global__ write of size 4" in "".join(log.read_text() for log in tmp_path.glob("*.log"))
