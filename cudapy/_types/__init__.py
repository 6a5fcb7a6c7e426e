"""The type objects that signatures, annotations and casts are written with."""

from __future__ import annotations

import operator
from typing import Any, TypeAlias

import numpy as np

from . import dtypes
from .dtypes import DType

__all__ = [  # noqa: RUF022
    "Array", "Pointer", "Void", "Bool", "Int", "Float", "Double", "void", "none", "from_dtype",
    "bool_", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64",
    "float16", "bfloat16", "float32", "float64", "complex64", "complex128",
    "boolean", "b1", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8", "c8", "c16",
    "char", "uchar", "byte", "short", "ushort", "intc", "uintc", "int_", "uint", "long_", "ulong",
    "longlong", "ulonglong", "intp", "uintp", "ssize_t", "size_t", "double",
]  # fmt: skip

_MAX_RANK = 32
# The values of the compiler's DataType::Kind.
_VOID, _VALUE, _ARRAY, _RAGGED = range(4)


class Signature:
    """What `void(float32[:], int32)` gives. It is no tuple, which programs for Numba take for parameters alone."""

    return_type: Type
    args: tuple[Type, ...]

    def __new__(cls, return_type: Type, args: tuple[Type, ...]) -> Signature:
        made = super().__new__(cls)
        made.return_type, made.args = return_type, args
        return made

    def __getnewargs__(self) -> tuple[Type, tuple[Type, ...]]:
        return self.return_type, self.args

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Signature) and vars(self) == vars(other)

    def __hash__(self) -> int:
        return hash((self.return_type, self.args))

    def __repr__(self) -> str:
        return f"{self.return_type!r}({', '.join(map(repr, self.args))})"


def _signature(result: Type, parameters: tuple[Any, ...]) -> Signature:
    return Signature(result, tuple(require_type(parameter, c_builtins=False) for parameter in parameters))


class VoidType:
    """The result of a function that returns nothing."""

    def __call__(self, *parameters: Any) -> Signature:
        return _signature(self, parameters)

    def __repr__(self) -> str:
        return "void"

    def __reduce__(self) -> str:
        return "void"


class ScalarType:
    """A type of numbers. It serves as a dtype, casts what it is called with, and gives array types: `float32[:, :]`."""

    def __init__(self, name: str) -> None:
        self.name = name
        self._storage: DType = np.dtype("uint16" if name == "bfloat16" else name)
        self.itemsize = self._storage.itemsize
        self.bitwidth = 8 * self.itemsize

    @property
    def underlying_float(self) -> ScalarType:
        """Of a complex type, that of each part."""
        return SCALARS[np.finfo(self.dtype).dtype.name]

    @property
    def dtype(self) -> DType:
        dtype = dtypes.bfloat16_dtype() if self.name == "bfloat16" else self._storage
        if dtype is None:
            raise TypeError("NumPy has no bfloat16 of its own; `pip install ml_dtypes` gives it one")
        return dtype

    def __call__(self, *arguments: Any) -> Any:
        """Casts one number as a kernel would, wrapping integers. Called with types, it makes a signature."""
        if len(arguments) != 1 or as_type(arguments[0], c_builtins=False) is not None:
            return _signature(self, arguments)
        value = arguments[0]
        if self is bfloat16:
            return dtypes.bfloat16_as_float32(dtypes.bfloat16_bits(value))[()]
        if self._storage.kind in "iu" and isinstance(value, int | float | np.integer | np.floating):
            return np.uint64(int(value) % 2**64).astype(self._storage)
        return self._storage.type(value)

    def __getitem__(self, key: Any) -> ArrayType:
        return array_by_slices(self, key)

    def __eq__(self, other: object) -> bool:
        if isinstance(other, ScalarType):
            return self is other
        try:
            return as_type(np.dtype(other) if isinstance(other, str) else other, c_builtins=False) is self
        except (TypeError, ValueError):
            return False

    def __hash__(self) -> int:
        return hash(self.name if self is bfloat16 else self._storage.type)

    def __repr__(self) -> str:
        return self.name

    def __reduce__(self) -> str:
        return "bool_" if self is bool_ else self.name

    __iter__ = None  # Else Python would iterate through __getitem__.


Element: TypeAlias = ScalarType | DType


class ArrayType:
    """The type of an array parameter."""

    def __init__(self, element: Element, ndim: int, *, ragged: bool = False) -> None:
        if not 0 <= ndim <= _MAX_RANK:
            raise ValueError(f"an array has 0 to {_MAX_RANK} dimensions, not {ndim}")
        self._element, self.ndim, self._ragged = element, ndim, ragged

    def __call__(self, *parameters: Any) -> Signature:
        return _signature(self, parameters)

    def _key(self) -> tuple[Any, ...]:
        return self._element, self.ndim, self._ragged

    def __eq__(self, other: object) -> bool:
        return isinstance(other, ArrayType) and self._key() == other._key()

    def __hash__(self) -> int:
        return hash(self._key())

    def __repr__(self) -> str:
        suffix = "*" * self.ndim if self._ragged else f"[{', '.join(':' * self.ndim) or '()'}]"
        return element_name(self._element) + suffix


Type: TypeAlias = VoidType | ScalarType | ArrayType | DType


class Array:
    """`Array[t]` is the type of a one-dimensional array of `t`, and `Array[t, n]` of one with `n` dimensions."""

    def __new__(cls, dtype: Any, ndim: int, layout: str, readonly: bool = False) -> ArrayType:  # type: ignore[misc]
        """As Numba writes it. Any layout is taken."""
        return ArrayType(as_element(dtype), ndim)

    def __class_getitem__(cls, key: Any) -> ArrayType:
        if isinstance(key, tuple) and len(key) != 2:
            raise TypeError("write `Array[type]` or `Array[type, dimensions]`")
        element, ndim = key if isinstance(key, tuple) else (key, 1)
        return ArrayType(as_element(element), operator.index(ndim))


def Pointer(target: Any) -> ArrayType:
    """`Pointer(t)` is the `t*` of a signature, and `Pointer(Pointer(t))` its `t**`."""
    if isinstance(target, ArrayType) and (target._ragged or target.ndim == 1):
        return ArrayType(target._element, target.ndim + 1, ragged=True)
    return ArrayType(as_element(target, c_builtins=True), 1)


def array_by_slices(element: Element, key: Any) -> ArrayType:
    """Numba's `::1` is accepted and dropped: every launch sees for itself which arrays are contiguous."""
    axes = key if isinstance(key, tuple) else (key,)
    if not all(isinstance(axis, slice) and axis in (slice(None), slice(None, None, 1)) for axis in axes):
        name = element_name(element)
        raise TypeError(f"write an array type with one `:` for each dimension, as in `{name}[:, :]`")
    return ArrayType(element, len(axes))


def from_dtype(dtype: Any) -> Any:
    """The type of a NumPy dtype, as Numba's function of this name gives it."""
    element = as_element(dtype)
    return element if isinstance(element, ScalarType) else RecordType(element)


class RecordType:
    """A structured dtype that can be subscripted to an array type."""

    def __init__(self, dtype: DType) -> None:
        self.dtype = dtype

    def __getitem__(self, key: Any) -> ArrayType:
        return array_by_slices(self.dtype, key)

    def __repr__(self) -> str:
        return element_name(self.dtype)

    __iter__ = None


SCALARS = {name: ScalarType(name) for name in dtypes.NUMBER_NAMES}

void = none = Void = VoidType()
bool_ = boolean = b1 = Bool = SCALARS["bool"]
int8 = i1 = char = SCALARS["int8"]
int16 = i2 = short = SCALARS["int16"]
int32 = i4 = intc = Int = SCALARS["int32"]
int64 = i8 = int_ = long_ = longlong = intp = ssize_t = SCALARS["int64"]
uint8 = u1 = uchar = byte = SCALARS["uint8"]
uint16 = u2 = ushort = SCALARS["uint16"]
uint32 = u4 = uintc = SCALARS["uint32"]
uint64 = u8 = uint = ulong = ulonglong = uintp = size_t = SCALARS["uint64"]
float16 = f2 = SCALARS["float16"]
bfloat16 = SCALARS["bfloat16"]
float32 = f4 = Float = SCALARS["float32"]
float64 = f8 = double = Double = SCALARS["float64"]
complex64 = c8 = SCALARS["complex64"]
complex128 = c16 = SCALARS["complex128"]

_C_BUILTINS: dict[type, ScalarType] = {bool: bool_, int: int32, float: float32, complex: complex64}
_PYTHON_BUILTINS: dict[type, ScalarType] = {bool: bool_, int: int64, float: float64, complex: complex128}


def element_name(element: Element) -> str:
    description = element.name if isinstance(element, ScalarType) else dtypes.describe(element)
    return description if isinstance(description, str) else str(description[0])


def element_of_dtype(dtype: DType) -> Element:
    description = dtypes.describe(dtype)
    return SCALARS[description] if isinstance(description, str) else dtypes.native(dtype)


def _is_numba_object(value: Any, class_name: str) -> bool:
    return any(cls.__name__ == class_name and cls.__module__.startswith("numba.") for cls in type(value).__mro__)


def _numba_type(value: Any) -> Type:
    if _is_numba_object(value, "Array"):
        return ArrayType(as_element(value.dtype), value.ndim)
    if _is_numba_object(value, "Record"):
        return element_of_dtype(value.dtype)
    if value.name == "none":
        return void
    if value.name not in SCALARS:
        raise TypeError(f"kernels have no counterpart of Numba's type `{value}`; leave the type to be inferred")
    return SCALARS[value.name]


def as_type(value: Any, *, c_builtins: bool) -> Type | None:
    """Our form of anything that is a type, or None. `c_builtins` makes `int` and `float` 32 bits wide."""
    if isinstance(value, ScalarType | ArrayType | VoidType):
        return value
    if isinstance(value, np.dtype):
        return element_of_dtype(value)
    if isinstance(value, RecordType):
        return value.dtype
    if isinstance(value, type):
        if issubclass(value, np.generic):
            return element_of_dtype(np.dtype(value))
        builtin = (_C_BUILTINS if c_builtins else _PYTHON_BUILTINS).get(value)
        return builtin or getattr(value, "_struct_dtype", None)
    return _numba_type(value) if _is_numba_object(value, "Type") else None


def require_type(value: Any, *, c_builtins: bool) -> Type:
    found = as_type(value, c_builtins=c_builtins)
    if found is None:
        raise TypeError(f"expected a type such as `cp.float32` or `cp.float32[:]`, not {value!r}")
    return found


def as_element(value: Any, *, c_builtins: bool = False) -> Element:
    """Of a type, or of anything else that `np.dtype` takes."""
    found = bfloat16 if isinstance(value, str) and value == "bfloat16" else as_type(value, c_builtins=c_builtins)
    if isinstance(found, ArrayType | VoidType) or value is None:
        raise TypeError(f"expected the type of an element, such as `cp.float32`, not `{value!r}`")
    return element_of_dtype(np.dtype(value)) if found is None else found


# For the native half.


def describe_element(value: Any) -> str | tuple[Any, ...]:
    element = as_element(value, c_builtins=True)
    return element.name if isinstance(element, ScalarType) else dtypes.describe(element)


def describe_type(value: Any, c_builtins: bool) -> tuple[Any, ...] | None:
    found = as_type(value, c_builtins=c_builtins)
    if found is None:
        return None
    if isinstance(found, VoidType):
        return (_VOID,)
    if isinstance(found, ArrayType):
        return _RAGGED if found._ragged else _ARRAY, describe_element(found._element), found.ndim, False
    return _VALUE, describe_element(found), 0, not c_builtins and any(value is kind for kind in (int, float, complex))


def _describe_listed(types: Any) -> tuple[Any, ...]:
    """Of `[result, parameter, ...]`."""
    described = tuple(describe_type(void if each is None else each, True) for each in types)
    if not described:
        raise TypeError("a signature starts with its result, such as cp.Void")
    if None in described:
        found = f"this one holds an object of class `{type(types[described.index(None)]).__name__}`"
        raise TypeError(f"a signature lists types, such as cp.Float or cp.Pointer(cp.Int), but {found}")
    if (_VOID,) in described[1:]:
        raise TypeError("only the first type of a signature, its result, can be cp.Void")
    return described


def describe_signature(value: Any, numba: bool) -> tuple[Any, ...] | None:
    """The result, or None where it is to be inferred, then the parameters."""
    if not numba and (isinstance(value, list) or type(value) is tuple):
        return _describe_listed(value)
    if isinstance(value, Signature) or _is_numba_object(value, "Signature"):
        result, parameters = value.return_type, value.args
    elif isinstance(value, tuple):
        result, parameters = None, value
    else:
        return None
    described = [describe_type(require_type(parameter, c_builtins=False), False) for parameter in parameters]
    return describe_type(result, False), *described


def from_description(kind: int, element: Element, ndim: int) -> Type:
    """The reverse of `describe_type`."""
    if kind in (_VOID, _VALUE):
        return void if kind == _VOID else element
    return ArrayType(element, ndim, ragged=kind == _RAGGED)
