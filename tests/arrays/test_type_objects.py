"""Type objects, structs and exception classes."""

import dataclasses
import pickle

import numpy as np
import pytest

import cudapy as cp
from cudapy._errors import make_fault


@cp.struct
class Point:
    flag: bool
    x: "cp.float32"
    count: int = 3

    def doubled(self):
        return 2 * self.x


@cp.struct
class Segment:
    start: Point
    weights: np.dtype((np.float32, 2))


@pytest.mark.parametrize("name", [name for name in cp._types.SCALARS if name != "bfloat16"])
def test_a_number_type_serves_as_numpys(name):
    ours, dtype = getattr(cp, "bool_" if name == "bool" else name), np.dtype(name)
    assert np.zeros(1, ours).dtype == dtype and np.ones(1).astype(ours).dtype == dtype
    assert ours == dtype and dtype == ours and ours == dtype.type and dtype.type == ours and ours == name
    assert ours != cp.bfloat16 and ours != None and ours != "nonsense"
    assert {dtype.type: 1}[ours] == 1 and pickle.loads(pickle.dumps(ours)) is ours
    assert type(ours(1)) is dtype.type


def test_casts_on_the_host_agree_with_a_kernels():
    assert [cp.uint8(-1), cp.int8(200), cp.uint32(2**70 + 5), cp.int32(-2.9)] == [255, -56, 5, -2]
    assert [cp.uint64(np.int8(-1)), cp.bool_(2), cp.bfloat16(259)] == [2**64 - 1, True, 260]


def test_array_types_and_signatures():
    assert cp.float32[:] == cp.Array[np.float32] == cp.Pointer(float) == cp.types.f4[::1]
    assert cp.Array[float, 2] == cp.double[:, ::1] != cp.Pointer(cp.Pointer(cp.Double))
    assert repr(cp.void(cp.intc[:, :], np.uint8, Point[:], cp.Pointer(cp.Pointer(int)))) == (
        "void(int32[:, :], uint8, Point[:], int32**)"
    )
    assert cp.float32(cp.float32).args == (cp.float32,) and cp.boolean().return_type is cp.Bool
    assert cp.from_dtype(Point.dtype)[:] == cp.Array[Point]
    assert pickle.loads(pickle.dumps(cp.void(cp.int8[:]))) == cp.void(cp.int8[:])


@pytest.mark.parametrize(
    "make",
    [lambda: cp.float32[3], lambda: cp.float32[::2], lambda: cp.void(3), lambda: cp.Array[cp.void]]
    + [lambda: cp.Array[int, 1, 2], lambda: cp.Pointer(cp.int8[:, :]), lambda: cp.Array[str]],
)
def test_bad_types(make):
    with pytest.raises(TypeError):
        make()


def test_numbas_types_serve():
    numba = pytest.importorskip("numba")
    ours = cp.void(cp.float32[:, :], cp.Bool, Point.dtype)
    theirs = numba.void(numba.float32[:, ::1], numba.boolean, numba.from_dtype(Point.dtype))
    assert cp._types.describe_signature(theirs, False) == cp._types.describe_signature(ours, False)
    assert cp.CudaArray.allocate(1, numba.intp).dtype == np.int64


def test_a_struct_is_laid_out_as_in_c():
    assert Point.dtype == np.dtype([("flag", "?"), ("x", "f4"), ("count", "i8")], align=True)
    assert Segment.dtype.fields["weights"][1] == 16 and np.zeros(1, Segment).dtype == Segment.dtype
    assert Point(True, x=1.5) == Point(True, 1.5, 3) and Point(True, 1.5).doubled() == 3


def test_arrays_of_structs():
    points = cp.CudaArray([Point(True, 1.5), Point(False, 2.5, 7)])
    points[0] = Point(False, 0.5)
    assert points.elemType() is Point and points.toList() == [(False, 0.5, 3), (False, 2.5, 7)]
    points.set([(True, 1, 2), Point(True, 3)])
    assert points["count"].toList() == [2, 3]
    segments = cp.CudaArray([Segment(Point(True, 1), (2, 3))], Segment)
    assert segments[0]["weights"].tolist() == [2, 3] and segments["start"].elemType() is Point
    with pytest.raises(TypeError, match="must be Point"):
        cp.CudaArray([Point(True, 1), 2])


def test_structs_of_one_layout_keep_their_own_classes():
    @cp.struct
    class Metres:
        distance: cp.int16

    assert cp.elemType(np.zeros(1, [("distance", "i2")])) is Metres

    @cp.struct
    class Feet:
        distance: cp.int16

    assert [cp.CudaArray(np.zeros(2, kind.dtype)[1:]).elemType() for kind in (Metres, Feet)] == [Metres, Feet]
    assert isinstance(cp.elemType(np.zeros(1, [("distance", "i2")])), np.dtype)


@pytest.mark.parametrize(
    "members, text",
    [
        ({}, "no fields"),
        ({"__annotations__": {"name": str}}, "`name`"),
        ({"__annotations__": {"rows": cp.float32[:]}}, "`rows`"),
        ({"__annotations__": {"dtype": int}}, "rename"),
        ({"__annotations__": {"x": int}, "__init__": lambda self: None}, "__init__"),
    ],
)
def test_bad_structs(members, text):
    with pytest.raises(TypeError, match=text):
        cp.struct(type("Bad", (), members))


def test_a_dataclass_with_post_init_is_no_struct():
    unit = dataclasses.make_dataclass("Unit", [("x", float)], namespace={"__post_init__": lambda self: None})
    with pytest.raises(TypeError, match="__post_init__"):
        cp.struct(unit)


class Picky(KeyError):
    def __init__(self, first, second):
        raise AssertionError("must not run")


@pytest.mark.parametrize("base", [IndexError, OSError, Exception, MemoryError, UnicodeDecodeError, SystemExit, Picky])
def test_a_fault_is_both_ours_and_pythons_and_pickles(base):
    fault = make_fault(base, "what happened", "k.py", 3, (1, 2, 3))
    for each in (fault, pickle.loads(pickle.dumps(fault))):
        assert isinstance(each, base) and isinstance(each, cp.CudaPyError) and type(each).__name__ == base.__name__
        assert (str(each), each.filename, each.lineno, each.thread) == ("what happened", "k.py", 3, (1, 2, 3))


def test_a_compile_error_pickles():
    error = pickle.loads(pickle.dumps(cp.CompileError("text", "k.py", 3, 5)))
    assert (type(error), str(error), error.filename, error.lineno, error.offset) == (
        (cp.CompileError, "text", "k.py", 3, 5)
    )
