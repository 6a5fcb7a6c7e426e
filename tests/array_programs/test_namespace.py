"""`cudapy` as a namespace of the array API standard."""

import operator
import pickle

import numpy as np
import pytest

import cudapy as cp
from cudapy._programs import routines


def test_nothing_loads_until_it_is_used_and_a_star_hides_no_builtin(script):
    program = """
        import sys
        from cudapy import *
        print([name for name in sys.modules if "routines" in name or name in ("cudapy.fft", "cudapy.random")])
        print(sum is __builtins__.sum, bool is __builtins__.bool, "random" in globals())
    """
    assert script(program).run()[0] == "[]\nTrue True False\n"


@pytest.mark.parametrize("module", [cp, cp.fft, cp.linalg])
def test_every_name_loads_and_is_numpys_too(module):
    theirs = {"cudapy": np, "cudapy.fft": np.fft, "cudapy.linalg": np.linalg}[module.__name__]
    for name in routines.HOMES[module.__name__]:
        value = getattr(module, name)
        assert name in dir(module)
        assert hasattr(theirs, name) or name in "asnumpy fill flatten unstack cumulative_sum cumulative_prod".split()
        if callable(value):
            assert value.__doc__ and pickle.loads(pickle.dumps(value)) is value


def test_a_missing_name_says_what_to_use():
    with pytest.raises(AttributeError, match=r"`np\.loadtxt` on the host, with `cp\.asnumpy"):
        cp.loadtxt
    with pytest.raises(AttributeError, match="has no attribute 'nonsense'$"):
        cp.nonsense
    with pytest.raises(AttributeError, match=r"NumPy's `tofile`; use that of `cp\.asnumpy"):
        cp.zeros(1).tofile


def test_types():
    a = cp.zeros(2, cp.int8)
    assert a.__array_namespace__(api_version="2023.12") is cp
    with pytest.raises(ValueError, match="2025.12"):
        a.__array_namespace__(api_version="1999.01")
    assert cp.result_type(a, cp.uint8, 1) == cp.int16 and cp.result_type(cp.bfloat16, 1.0) == cp.bfloat16
    assert cp.can_cast(a, cp.float16) and not cp.can_cast(cp.int64, cp.int32)
    assert cp.isdtype(a.dtype, ("bool", "integral")) and not cp.isdtype(cp.bool, "numeric")
    for dtype in (np.float16, np.complex64, np.float64):
        ours, theirs = cp.finfo(dtype), np.finfo(dtype)
        assert ours[:-2] == tuple(getattr(theirs, name) for name in ours._fields[:-2]) and ours.dtype == theirs.dtype
    assert cp.finfo(cp.bfloat16).eps == 2**-7 and cp.iinfo(a).max == 127
    info = cp.__array_namespace_info__()
    assert info.default_device() in info.devices() and list(info.dtypes(kind="real floating")) == ["float32", "float64"]


def test_asarray_copies_only_if_it_must_or_is_told_to():
    a = cp.asarray([1, 2], cp.float32)
    assert a.dtype == np.float32 and cp.asarray(a, np.float32, copy=False) is a and a.to_device(a.device) is a
    assert cp.array(a).pointer() != a.pointer() != cp.asarray(a, copy=True).pointer()
    assert cp.asarray(a, dtype=int).toList() == [1, 2] and cp.array(a, ndmin=3).shape == (1, 1, 2)
    assert (cp.asarray(0.1).shape, cp.asarray(0.1).item(), cp.asarray(3, cp.int8).dtype) == ((), 0.1, np.int8)
    assert cp.array([a, [3, 4.5]]).toList() == [[1, 2], [3, 4.5]] and cp.asarray([a.sum(), 1]).toList() == [3, 1]
    for data, options in [(a, {"dtype": int}), ([1], {})]:
        with pytest.raises(ValueError, match="needs a copy"):
            cp.asarray(data, copy=False, **options)
    with pytest.raises(OverflowError):
        cp.asarray(300, cp.int8)


def test_arrays_are_made_on_the_device_that_is_named():
    made = [cp.ones(2, device="cpu"), cp.arange(2, device="cpu"), cp.eye(2, device="cpu"), cp.asarray(1, device="cpu")]
    made += [cp.zeros_like(cp.ones(2), device="cpu"), cp.ones(2).to_device("cpu"), cp.from_dlpack(np.ones(2))]
    made += [cp.concatenate([made[0], [1.0]]), cp.fft.fftfreq(2, device="cpu")]
    assert {each.device for each in made} == {"cpu"}
    with pytest.raises(TypeError, match="named by a string"):
        cp.ones(2, device=0)


def test_ufuncs_take_host_data_and_serve_in_kernels_and_primitives():
    @cp.kernel
    def root(out):
        out[idx] = cp.sqrt(idx) * cp.pi

    out = np.zeros(2)
    root(2)(out)
    assert out.tolist() == [0, np.pi] and cp.pow([2, 3], 2).toList() == [4, 9]
    assert type(cp.sqrt(4)) is np.float64 and int(cp.reduce(cp.maximum, [1, 5, 2])) == 5
    assert cp.map(operator.neg, cp.abs([-1])).toList() == [-1]
    with pytest.raises(TypeError, match="takes 2 operand"):
        cp.add(1)


def test_scikit_learn_fits_and_transforms_on_the_device(script):
    pytest.importorskip("sklearn", "1.6")
    program = """
        import numpy as np, sklearn, cudapy as cp
        from sklearn.decomposition import PCA

        x = np.random.default_rng(0).normal(size=(40, 5)) * [9, 5, 2, 1, 1]
        expected = PCA(2, svd_solver="full").fit_transform(x)
        with sklearn.config_context(array_api_dispatch=True):
            for solver in ("full", "covariance_eigh", "randomized"):
                pca = PCA(2, svd_solver=solver, power_iteration_normalizer="QR").fit(cp.CudaArray(x))
                found = pca.transform(cp.CudaArray(x))
                print(type(pca.components_) is cp.CudaArray, np.allclose(found.toHost(), expected))
    """
    assert script(program).run(SCIPY_ARRAY_API="1")[0] == "True True\n" * 3
