import functools
import gc
import pkgutil
import re
import warnings
import weakref
from pathlib import Path

import numpy as np
import pytest

import cudapy as cp
from cudapy._programs import routines


# fill : void (int value, int* out)
def fill(value, out):
    out[idx] = value


def untyped_fill(value, out):
    out[idx] = value


def first_of(kernel, *arguments, dtype=np.int32):
    out = np.zeros(1, dtype)
    kernel(1)(*arguments, out)
    return out[0]


@pytest.mark.parametrize(
    "sig",
    [
        "void (int, int*)",
        ["void (int, int*)"],
        [cp.Void, cp.Int, cp.Pointer(cp.Int)],
        (cp.Void, int, cp.Pointer(np.int32)),
        cp.void(cp.int32, cp.int32[:]),
    ],
    ids=["text", "list-of-one", "types", "numpy-types", "object"],
)
@pytest.mark.parametrize("source", [untyped_fill, "def fill(value, out):\n    out[idx] = value"], ids=["live", "text"])
def test_each_form_of_sig_declares_the_types(source, sig):
    kernel = cp.compile(source, sigs=sig)
    assert first_of(kernel, 7) == 7
    with pytest.raises(OverflowError, match="value"):
        first_of(kernel, 2**31)


@pytest.mark.parametrize(
    "call, message",
    [
        (lambda: cp.compile(len), "written in Python"),
        (lambda: cp.compile([]), "empty"),
        (lambda: cp.compile(fill, "void (int, int*)", sigs="void (int, int*)"), "only one"),
        (lambda: cp.compile([fill, untyped_fill], "void (int, int*)"), "list too"),
        (lambda: cp.compile([fill, untyped_fill], [None]), "1 items for 2"),
        (lambda: cp.compile(fill, [cp.Void, 3]), "lists types"),
        (lambda: cp.compile(fill, [cp.Void, cp.Void]), "only the first"),
        (lambda: cp.compile(fill, 3), "a signature is"),
        (lambda: cp.Template(cp.kernel(fill)), "not a kernel"),
    ],
)
def test_a_wrong_call_says_what_is_wrong(call, message):
    with pytest.raises(TypeError, match=message):
        call()


def test_a_listed_function_takes_precedence_over_its_namesake():
    def make(factor):
        def scale(v):
            return v * factor

        return scale

    scale = make(2)

    def apply(out):
        out[0] = scale(5)

    assert first_of(cp.compile(apply)) == 10
    assert first_of(cp.compile([make(3), apply])) == 15


def test_a_listed_function_is_the_one_that_is_passed():
    def helper():
        return 1

    def compare(given, out):
        out[0] = given is helper

    assert first_of(cp.compile([compare, helper]), helper) == 1


def test_a_list_needs_a_function_that_returns_nothing():
    with pytest.raises(cp.CompileError, match="each returns a value"):
        cp.compile([lambda a: a, lambda b: b + 1])


def test_text_may_be_indented_and_have_helpers_defaults_and_function_arguments():
    kernel = cp.compile(
        """
        def twice(v):
            return 2 * v

        def apply(op, out, start=(1, -4)):
            out[0] = op(twice(start[1]))
        """
    )
    assert first_of(kernel, lambda v: v + 1) == -7
    assert kernel.__name__ == "apply"


def test_only_a_fully_typed_kernel_is_checked_at_once():
    def broken(out):
        out[0] = nowhere  # noqa: F821

    with pytest.raises(cp.CompileError, match="nowhere"):
        cp.compile(broken, "void (int*)")
    for lazy in (cp.compile(broken), cp.kernel("void (int*)")(broken)):
        with pytest.raises(cp.CompileError, match="nowhere"):
            first_of(lazy)


def test_the_decorator_finds_helpers_defined_after_it():
    @cp.kernel(checked=False, fastmath=True)
    def early(out):
        """Its docstring."""
        out[0] = late()

    def late():
        return 3

    assert first_of(early) == 3
    assert (early.__name__, early.__doc__) == ("early", "Its docstring.")
    assert repr(early).startswith("<cudapy Kernel early(") and __file__ in repr(early)


def test_translate_and_debug_give_the_same_text(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cp.compile(fill, debug=True)
    assert Path("fill.cu").read_text() == cp.translate(fill)
    assert "__global__" in cp.translate(fill)


def test_translate_needs_every_type():
    with pytest.raises(cp.CompileError, match="type of `value`"):
        cp.translate(untyped_fill)


@pytest.mark.nvrtc
def test_inspect_shows_a_launch_without_running_it():
    out = np.zeros((3, 5), np.int32)
    shown = cp.compile(untyped_fill).inspect(4, out=out[0], threads=5)
    assert "__global__" in shown.cuda and ".entry" in shown.ptx and "registers: " in shown.report
    assert not out.any()
    assert cp.compile(untyped_fill).inspect(4, cp.CudaArray(out[0])).cuda == shown.cuda


def test_a_warning_is_given_once_at_the_users_line():
    def tiny(x, out):
        out[0] = x[0] * 1e-60

    kernel, x = cp.compile(tiny), np.ones(1, np.float32)
    with warnings.catch_warnings(action="error"):
        for _ in range(2):
            with pytest.raises(cp.CompileWarning):
                first_of(kernel, x)
    with pytest.warns(cp.CompileWarning) as caught:
        first_of(kernel, x)
        first_of(kernel, x, dtype=np.float32)
    assert [(w.filename, w.lineno) for w in caught] == [(__file__, tiny.__code__.co_firstlineno + 1)]


def test_a_template_is_compiled_with_the_bindings_of_that_moment():
    def body(out):
        out[0] = VALUE  # noqa: F821

    general = cp.Template(body)
    assert general.substitute((1, "VALUE")) is general
    one = cp.kernel(general)
    general.substitute([(2, "VALUE")])
    assert (first_of(one), first_of(cp.compile(general))) == (1, 2)
    with pytest.raises(cp.CompileError, match="VALUE"):
        first_of(cp.compile(body))


def test_a_captured_template_is_seen_as_it_is_at_each_launch():
    @cp.template([(1, "VALUE")])
    def helper():
        return VALUE  # noqa: F821

    @cp.kernel
    def caller(out):
        out[0] = helper()

    assert first_of(caller) == 1
    helper.substitute((5, "VALUE"))
    assert first_of(caller) == 5


@pytest.mark.parametrize(
    "binding, error", [((1, "out"), ValueError), ((1, "a b"), ValueError), (("N", 1), TypeError), (3, TypeError)]
)
def test_a_bad_binding_is_refused(binding, error):
    with pytest.raises(error):
        cp.Template(fill).substitute(binding)


def test_a_wrapper_is_compiled_as_python_would_run_it():
    def doubled(function):
        @functools.wraps(function)
        def wrapper(v):
            return 2 * function(v)

        return wrapper

    def forwarded(function):
        @functools.wraps(function)
        def wrapper(*args, **kwargs):
            return function(*args, **kwargs)

        return wrapper

    @functools.cache
    @forwarded
    @doubled
    def successor(v):
        return v + 1

    @forwarded
    def apply(out):
        out[0] = successor(4)

    assert first_of(cp.compile(apply)) == successor(4) == 10


def test_the_number_of_specialisations_is_limited():
    @cp.kernel
    def named(name):
        pass

    for k in range(1024):
        named(0)(str(k))
    with pytest.raises(cp.CompileError, match="limit of 1024"):
        named(0)("one more")
    named(0)("7")


def test_a_kernel_in_a_cycle_is_collected():
    class Holder:
        pass

    def make():
        holder = Holder()
        holder.amount = 2

        @cp.kernel
        def add(out):
            out[0] = holder.amount

        holder.launch = add(1)
        assert first_of(add) == 2
        return weakref.ref(add)

    kernel = make()
    gc.collect()
    assert kernel() is None


def test_every_public_name_is_listed_documented_and_has_a_docstring():
    imported_by_name = {module.name for module in pkgutil.iter_modules(cp.__path__)} - set(cp.__all__)
    unlisted = imported_by_name | set(routines.listing({"__name__": "cudapy"})) - set(cp.__all__)
    assert sorted(cp.__all__) == [name for name in dir(cp) if not name.startswith("_") and name not in unlisted]
    page = (Path(__file__).resolve().parents[2] / "docs" / "reference" / "api.md").read_text()
    lists = "".join(re.findall(r"<!-- names -->\n\n((?:.+\n)+)", page))
    assert sorted(re.findall(r"`(\w+)`", lists)) == sorted(cp.__all__)
    assert [name for name in cp.__all__ if not getattr(cp, name).__doc__] == []
