"""NumPy's side of element types: structured dtypes, and bfloat16, which NumPy lacks."""

from __future__ import annotations

import functools
from typing import Any, TypeAlias

import numpy as np
import numpy.typing as npt

from . import times

DType: TypeAlias = np.dtype[Any]
HostArray: TypeAlias = npt.NDArray[Any]

NUMBER_NAMES = (
    *("bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"),
    *("float16", "bfloat16", "float32", "float64", "complex64", "complex128"),
)

# The native half refers to a `@cp.struct` class by its place here.
STRUCT_CLASSES: list[Any] = []
_struct_index_by_identity: dict[int, int] = {}
_struct_indices_by_layout: dict[DType, list[int]] = {}


def register_struct(cls: Any) -> None:
    _struct_index_by_identity[id(cls.dtype)] = len(STRUCT_CLASSES)
    _struct_indices_by_layout.setdefault(cls.dtype, []).append(len(STRUCT_CLASSES))
    STRUCT_CLASSES.append(cls)
    _describe_record.cache_clear()


def _struct_index(dtype: DType) -> int | None:
    """By the dtype's identity, which most of NumPy keeps; failing that, by a layout that only one class has."""
    if id(dtype) in _struct_index_by_identity:
        return _struct_index_by_identity[id(dtype)]
    indices = _struct_indices_by_layout.get(dtype, [])
    # A class that came in a pickle must not take the arrays of this process's own.
    indices = [index for index in indices if "_struct_is_copy" not in vars(STRUCT_CLASSES[index])] or indices
    names = {(STRUCT_CLASSES[index].__module__, STRUCT_CLASSES[index].__qualname__) for index in indices}
    return indices[-1] if len(names) == 1 else None


def struct_class(dtype: DType) -> Any:
    index = _struct_index(dtype)
    return None if index is None else STRUCT_CLASSES[index]


def native(dtype: DType) -> DType:
    """The same type in this machine's byte order, and the same object if it already is."""
    swapped = dtype.newbyteorder("=")
    return dtype if swapped == dtype else swapped


@functools.lru_cache(maxsize=256)
def number_name(dtype: DType) -> str | None:
    return dtype.name if dtype.name in NUMBER_NAMES else None


def describe(dtype: DType) -> str | tuple[Any, ...]:
    """A number's name, or what the native half needs to know of a record."""
    if dtype.names is not None and not dtype.hasobject and dtype.itemsize > 0:
        dtype = native(dtype)
        index = _struct_index(dtype)
        return _describe_record(dtype, index, _inner_structs(dtype) if index is None else ())
    if dtype.kind in "mM":
        return _describe_time(native(dtype))
    name = number_name(dtype)
    if name is None:
        raise TypeError(unsupported(dtype, "an array"))
    return name


@functools.cache
def _describe_time(dtype: DType) -> tuple[Any, ...]:
    """The checker knows it by its name. The field has that too, so that no other unit has the same layout."""
    STRUCT_CLASSES.append(cls := times.class_of(dtype))
    return str(dtype), ((str(dtype), "int64", 0, (), 1),), dtype, STRUCT_CLASSES.index(cls)


def _inner_structs(dtype: DType) -> tuple[Any, ...]:
    """Tells apart equal dtypes whose fields are of different classes."""
    inner = (dtype[name].base for name in dtype.names or ())
    return tuple((_struct_index(each), _inner_structs(each)) for each in inner if each.names)


def unsupported(dtype: DType, subject: str) -> str:
    return (
        f"{subject} has the dtype {dtype}, but a device holds only bools, integers, floats and complex numbers of up "
        "to 64 bits a part, times with a unit, and structs without Python objects; convert it with `astype`"
    )


@functools.lru_cache(maxsize=256)
def _describe_record(dtype: DType, index: int | None, _inner: tuple[Any, ...]) -> tuple[Any, ...]:
    assert dtype.names is not None and dtype.fields is not None
    fields = tuple((*_describe_field(name, *dtype.fields[name][:2]), _annotation(index, name)) for name in dtype.names)
    if index is not None:
        return STRUCT_CLASSES[index].__name__, fields, STRUCT_CLASSES[index].dtype, index
    return f"struct({', '.join(f'{name}: {dtype[name]}' for name in dtype.names)})", fields, dtype, None


def _annotation(index: int | None, name: str) -> int:
    """As the native half numbers them: none, a sized type, or `int`."""
    if index is None or STRUCT_CLASSES[index].dtype[name].shape:
        return 0
    return 2 if STRUCT_CLASSES[index]._struct_types[name] is int else 1


def _describe_field(name: str, dtype: DType, offset: int) -> tuple[Any, ...]:
    base, shape = dtype.base, dtype.shape
    while base.shape:
        base, shape = base.base, shape + base.shape
    if base.kind in "mM":
        return name, "int64", offset, shape
    if base.itemsize == 0 or (base.names is None and number_name(base) is None):
        # Text and the like pass through a kernel as their bytes.
        return name, "uint8", offset, (*shape, base.itemsize)
    return name, describe(base), offset, shape


def as_plain_data(value: Any) -> Any:
    """Turns instances of `@cp.struct` classes, in lists too, into the tuples that NumPy takes."""
    if hasattr(type(value), "_struct_dtype"):
        return tuple(as_plain_data(getattr(value, name)) for name in value._struct_dtype.names)
    if isinstance(value, list):
        return [as_plain_data(item) for item in value]
    return tuple(map(as_plain_data, value)) if isinstance(value, tuple) else value


def record_bytes(value: Any, dtype: DType) -> bytes | None:
    """None unless the value is a record with those fields."""
    if dtype.kind in "mM":
        return value.tobytes() if isinstance(value, np.generic) and value.dtype == dtype else None
    found = value.dtype if isinstance(value, np.void) else getattr(type(value), "_struct_dtype", None)
    if found is None or found.names != dtype.names:
        return None
    record = np.zeros((), dtype)
    record[()] = as_plain_data(value)
    return record.tobytes()


def record_value(data: bytes, dtype: DType) -> Any:
    value = np.frombuffer(bytearray(data), dtype)[0]
    return value if dtype.kind in "mM" else as_instance(value)


def as_instance(value: Any) -> Any:
    if not isinstance(value, np.void):
        return value.item() if isinstance(value, np.generic) else value
    cls = struct_class(value.dtype)
    return value if cls is None else cls(**{name: as_instance(value[name]) for name in cls.dtype.names})


@functools.cache
def bfloat16_dtype() -> DType | None:
    """That of the ml_dtypes package, if it is installed."""
    try:
        import ml_dtypes
    except ImportError:
        return None
    dtype: DType = np.dtype(ml_dtypes.bfloat16)
    return dtype


def bfloat16_bits(values: Any) -> HostArray:
    """Rounds to nearest, ties to even."""
    if isinstance(values, np.ndarray) and number_name(values.dtype) == "bfloat16":
        return values.view(np.uint16)
    floats = np.asarray(values, np.float32)
    bits = floats.view(np.uint32).astype(np.uint64)
    rounded = (bits + 0x7FFF + ((bits >> 16) & 1)) >> 16
    return np.where(np.isnan(floats), (bits >> 16) | 0x40, rounded).astype(np.uint16)


def bfloat16_as_float32(bits: HostArray) -> HostArray:
    wide = bits.astype(np.uint32)
    wide <<= 16
    return wide.view(np.float32)
