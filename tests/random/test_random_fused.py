"""Random fused functions that change things give what they give undecorated, over NumPy."""

import numpy as np
import pytest

import cudapy as cp
from mutating_programs import mutating_program, set_up


def plain(value):
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return np.asarray(value).tolist()


def outcome(function, seed, decorate, on_device):
    """The results, all that the call changed, and what it kept, after the arrays that it read have changed again."""
    x, y, k = set_up(function, seed, on_device)
    try:
        results = plain(decorate(function)(x, y, k))
    except LookupError as error:
        results = repr(error)
    names = function.__globals__
    box, state = names["box"], names["state"]
    arrays = [x, y, names["w"], names["h"], box.w, state["w"]]
    changed = plain([*arrays, names["G"], box.t, state["t"], names["numbers"]])
    for array in arrays:
        array[...] = -1
    return results, changed, plain([names["log"], box.kept, state["kept"]])


def test_a_random_fused_function_agrees_with_the_undecorated_one(seed, load_kernel):
    function = load_kernel(mutating_program(seed))
    expected = outcome(function, seed, lambda f: f, np.array)
    try:
        found = outcome(function, seed, cp.fuse, cp.CudaArray)
    except cp.CompileError as error:
        # Only a store through `vars` is beyond it.
        assert "`t` has changed" in str(error) and error.filename == str(function.__code__.co_filename)
        pytest.skip("refused")
    assert found == expected
