"""`@cp.struct`."""

from __future__ import annotations

import sys
from typing import Any, TypeVar, dataclass_transform

import numpy as np

from .. import _types
from . import dtypes
from .dtypes import DType

_Class = TypeVar("_Class", bound=type)


@dataclass_transform()
def struct(cls: _Class) -> _Class:
    """Makes a class of annotated fields a value type for kernels.

    It gets a constructor and a `dtype`, laid out as C would; arrays of it are NumPy structured arrays.
    """
    import dataclasses

    if not isinstance(cls, type):
        raise TypeError(f"@cp.struct goes on a class, not on a `{type(cls).__name__}`")
    for name in ("__init__", "__post_init__"):
        is_generated = name == "__init__" and "__dataclass_fields__" in vars(cls)
        if (name in vars(cls) and not is_generated) or (name == "__post_init__" and hasattr(cls, name)):
            raise TypeError(
                f"the struct `{cls.__name__}` defines `{name}`, which a kernel would not run; "
                "make its values in a helper function"
            )
    made: Any = cls if "__dataclass_fields__" in vars(cls) else dataclasses.dataclass(cls)
    fields = dataclasses.fields(made)
    if not fields:
        raise TypeError(f"the struct `{cls.__name__}` has no fields; annotate some, as in `x: cp.float32`")
    if ignored := [field.name for field in fields if not field.compare]:
        raise TypeError(
            f"a kernel would compare the field `{ignored[0]}` of the struct `{cls.__name__}` all the same; "
            "drop `compare=False`, and define `__eq__`"
        )
    scope = sys._getframe(1)
    names = {**scope.f_globals, **scope.f_locals}
    # A dtype cannot tell `int`, which is exact in a kernel, from `int64`, which wraps.
    made._struct_types = {field.name: _field_type(made, field.name, field.type, names) for field in fields}
    layout = [(name, np.int64 if kind is int else kind) for name, kind in made._struct_types.items()]
    made.dtype = made._struct_dtype = np.dtype(layout, align=True)
    made.__class_getitem__ = classmethod(lambda owner, key: _types.array_by_slices(owner.dtype, key))
    dtypes.register_struct(made)
    return cls


def _field_type(cls: type, name: str, annotation: Any, names: dict[str, Any]) -> DType | type[int]:
    subject = f"the field `{name}` of the struct `{cls.__name__}`"
    if name == "dtype":
        raise TypeError(f"{subject} would hide the struct's own `dtype`; rename it")
    for base in cls.__mro__[1:]:
        if hasattr(base, "_struct_types") and name in base._struct_types and name not in cls.__annotations__:
            inherited: DType | type[int] = base._struct_types[name]
            return inherited
    if isinstance(annotation, str):
        annotation = eval(annotation, names)
    if annotation is int:
        return int
    if isinstance(annotation, np.dtype) and annotation.shape:
        dtypes.describe(annotation.base)
        return annotation
    found = _types.as_type(annotation, c_builtins=False)
    if isinstance(found, _types.ScalarType):
        return found.dtype
    if isinstance(found, np.dtype):
        return found
    raise TypeError(
        f"{subject} is annotated `{annotation!r}`, but must be a number, another struct, "
        "or an array of fixed size such as `np.dtype((np.float32, 3))`"
    )
