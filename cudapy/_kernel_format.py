"""The format of pickled kernels, as the functions that rebuild one.

Pickles name these functions, so none may move or change its meaning, and every version stays readable. A pickle holds
source text and values, never bytecode, so any Python that can parse the text loads it.
"""

from __future__ import annotations

import collections
import contextlib
import dataclasses
import enum
import importlib
import io
import operator
import pickle
import sys
import weakref
from collections.abc import Callable, Sequence
from types import CellType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any, NoReturn

from . import _source, _types
from ._core import Kernel
from ._errors import CudaPyError
from ._kernels import compiling
from ._kernels.definition import Definition, Template, Wrapper
from ._kernels.names import KernelOnly
from ._source.bytecode import in_scope, indent_of
from ._types import dtypes
from ._types.structs import struct
from .cuda._jit import DeviceFunction

VERSION = 2

# The classes that were made here, and not by their own source.
_copies: weakref.WeakSet[type] = weakref.WeakSet()
# The structs and enums among them, by their digests, and those whose methods are still to come.
_by_digest: dict[str, type] = {}
_unfilled: set[type] = set()


class _Unpickler(pickle.Unpickler):
    arrays: Sequence[Any]

    def find_class(self, module: str, name: str) -> Any:
        """Version 1 named a public function or class by the private module that defined it."""
        if module.startswith("cudapy._raw."):
            module = "cudapy.driver"
        elif module.startswith("cudapy._") and name in sys.modules["cudapy"].__all__ and module != __name__:
            module = "cudapy"
        return super().find_class(module, name)

    def persistent_load(self, pid: int | tuple[int, Any]) -> Any:
        """NumPy's own pickle of an array has lost its struct, so that comes with the array's place."""
        return self.arrays[pid] if isinstance(pid, int) else self.arrays[pid[0]].view(pid[1])


def load(version: int, payload: bytes, arrays: Sequence[Any]) -> Any:
    """`payload` is a pickle of its own, which refers to captured arrays by their places in `arrays`."""
    if not 1 <= version <= VERSION:
        raise CudaPyError(f"the kernel was pickled in format {version}, and this cudapy reads {VERSION}; upgrade it")
    unpickler = _Unpickler(io.BytesIO(payload))
    unpickler.arrays = arrays
    return unpickler.load()


def kernel(name: str, functions: Any, options: dict[str, Any], signatures: Any) -> Kernel:
    made = compiling.make_kernel(functions, compiling.Options(**options), signatures)
    made.__name__ = name
    if made._definition is None:
        made.__qualname__ = name
    return made


def definition(function: Any, signatures: tuple[Any, ...], numba: bool, bindings: Any) -> Definition:
    return Definition(function, signatures, numba, bindings)


def template(defined: Definition) -> Template:
    made = Template.__new__(Template)
    Wrapper.__init__(made, defined)
    return made


def device_function(defined: Definition) -> DeviceFunction:
    return DeviceFunction(defined)


def function(text: str, filename: str, first_line: int, free: tuple[str, ...], names: dict[str, Any]) -> FunctionType:
    """Compiles a `def` or a lambda, but runs none of it: not its decorators, defaults or annotations."""
    name = names["code"]
    is_lambda = name == "<lambda>"
    code = _code_of(f" ({text})" if is_lambda else text, filename, first_line, free, name)
    code = code.replace(co_qualname=names["qualified"])
    made = FunctionType(
        code, {"__name__": names["module"]}, names["own"], None, tuple(CellType() for _ in code.co_freevars)
    )
    made.__doc__ = names["doc"]
    _source.supply(made, _source.Text(text, first_line))
    return made


def _code_of(text: str, filename: str, first_line: int, free: tuple[str, ...], name: str) -> CodeType:
    code: CodeType = compile(in_scope(text, first_line, name, free), filename, "exec", dont_inherit=True)
    # Lambdas in its decorators and defaults come before the function, and a scope for type parameters around it.
    for _ in range(2 if indent_of(text) else 1):
        code = [constant for constant in code.co_consts if isinstance(constant, CodeType)][-1]
    if code.co_name != name:
        code = [constant for constant in code.co_consts if isinstance(constant, CodeType)][-1]
    return code


def fill_function(made: FunctionType, state: dict[str, Any]) -> None:
    made.__globals__.update(state["globals"])
    for name, cell in zip(made.__code__.co_freevars, made.__closure__ or (), strict=True):
        if name in state["cells"]:
            cell.cell_contents = state["cells"][name]
    fill(made, state["attributes"])


def fill(made: Any, attributes: dict[str, Any]) -> None:
    if isinstance(made, type) and made not in _copies:
        return
    for name, value in attributes.items():
        (setattr if isinstance(made, type) else object.__setattr__)(made, name, value)


def same(value: Any) -> Any:
    return value


def method(plain: Any, owner: Any) -> MethodType:
    return MethodType(plain, owner)


def library(name: str) -> ModuleType:
    return importlib.import_module(name)


def public(name: str) -> Any:
    """One of cudapy's own names, such as "idx" or "cuda.atomic.add"."""
    return operator.attrgetter(name)(sys.modules["cudapy"])


def intrinsic(name: str) -> KernelOnly:
    """A function that only kernels have, such as "math.rsqrt"."""
    return KernelOnly(name)


def array_type(element: Any, ndim: int, ragged: bool) -> _types.ArrayType:
    return _types.ArrayType(element, ndim, ragged=ragged)


def signature(result: Any, parameters: tuple[Any, ...]) -> _types.Signature:
    return _types.Signature(result, parameters)


def module(name: str) -> ModuleType:
    """Stands for a module of the user's, which need not be installed here."""
    return ModuleType(name)


def instance(cls: type) -> Any:
    return object.__new__(cls)


def _copy(made: Any, module_name: str, qualified: str) -> type:
    made.__module__, made.__qualname__ = module_name, qualified
    _copies.add(made)
    return made  # type: ignore[no-any-return]


def _own_name(qualified: str) -> str:
    return qualified.rpartition(".")[2]


def plain_class(module_name: str, qualified: str, bases: tuple[type, ...]) -> type:
    return _copy(type(_own_name(qualified), bases, {}), module_name, qualified)


def exception_class(module_name: str, qualified: str, bases: tuple[type, ...]) -> type:
    """This process's own class of that name if it has one, so that `except` catches what the kernel raises."""
    found: Any = sys.modules.get(module_name)
    for part in qualified.split("."):
        found = getattr(found, part, None)
    if isinstance(found, type) and issubclass(found, BaseException):
        return found
    return plain_class(module_name, qualified, bases)


def tuple_class(module_name: str, qualified: str, fields: tuple[str, ...], defaults: tuple[Any, ...]) -> type:
    return _copy(
        collections.namedtuple(_own_name(qualified), fields, defaults=defaults, rename=True), module_name, qualified
    )


def enum_class(module_name: str, qualified: str, base: Any, mixin: type | None, members: dict[str, Any]) -> type:
    made: type[enum.Enum] = base(_own_name(qualified), members, type=mixin)
    return _copy(made, module_name, qualified)


def shared_enum(
    recipe: tuple[Any, ...], words: list[str], digest: str | None, digest_of: Callable[[type, list[str]], str | None]
) -> type:
    """Members are compared by identity, so an enum that is known here serves if all that `words` name is the same."""
    if digest is not None:
        found = next((cls for cls in _own_enums(*recipe[:2]) if digest_of(cls, words) == digest), None)
        if (found := _by_digest.get(digest) if found is None else found) is not None:
            return found
    made = enum_class(*recipe)
    _unfilled.add(made)
    return made if digest is None else _by_digest.setdefault(digest, made)


def _own_enums(module_name: str, qualified: str) -> list[type]:
    """The one that `pickle` would find for a member, then any other of that name, the latest first."""
    found = None
    with contextlib.suppress(Exception):  # The module need not be here, nor work here.
        found = operator.attrgetter(qualified)(importlib.import_module(module_name))
    classes: list[type] = [enum.Enum]
    for cls in classes:
        classes += cls.__subclasses__()
    namesakes = [cls for cls in reversed(classes) if _is_namesake(cls, module_name, qualified)]
    return sorted(namesakes, key=lambda cls: cls is not found)


def fill_enum(made: Any, state: tuple[dict[str, Any], dict[str, dict[str, Any]]]) -> None:
    """`state` has the attributes of the class, and those of each member."""
    if made in _unfilled:
        for name, attributes in state[1].items():
            vars(made[name]).update(attributes)
        fill_struct(made, state[0])


class LeftOut:
    """In the place of a part of a struct that could not be pickled."""

    def __init__(self, name: str, reason: str) -> None:
        self.message = f"`{name}` was left out when its struct was pickled, so it cannot be used here: {reason}"

    def __call__(self, *_: object) -> NoReturn:
        raise CudaPyError(self.message)

    __get__ = __call__


def home_of(module_name: str) -> str:
    """A worker of `multiprocessing` runs the main program under another name."""
    return "__main__" if module_name == "__mp_main__" else module_name


def is_copy(cls: type) -> bool:
    return cls in _copies


def _is_namesake(cls: type, module_name: str, qualified: str) -> bool:
    return cls.__qualname__ == qualified and home_of(cls.__module__) == home_of(module_name) and not is_copy(cls)


def _namesakes(module_name: str, qualified: str) -> list[Any]:
    """This process's own structs of that name, the latest first."""
    return [cls for cls in reversed(dtypes.STRUCT_CLASSES) if _is_namesake(cls, module_name, qualified)]


def _copy_struct(module_name: str, qualified: str, namespace: dict[str, Any], options: dict[str, bool]) -> type:
    made = _copy(type(_own_name(qualified), (), {**namespace, "_struct_is_copy": True}), module_name, qualified)
    return struct(dataclasses.dataclass(made, **options))


def whole_struct(
    module_name: str,
    qualified: str,
    fields: list[tuple[str, Any, dict[str, Any]]],
    options: dict[str, bool],
    digest: str | None,
    digest_of: Callable[[type], str | None],
) -> type:
    """A struct that is known here serves only if its methods, and all that they use, are the same."""
    if digest is not None:
        found = next((cls for cls in _namesakes(module_name, qualified) if digest_of(cls) == digest), None)
        if found := found or _by_digest.get(digest):
            return found
    namespace: dict[str, Any] = {name: dataclasses.field(**settings) for name, _, settings in fields}
    namespace.update(__annotations__={name: dtype for name, dtype, _ in fields}, _struct_digest=digest)
    made = _copy_struct(module_name, qualified, namespace, options)
    _unfilled.add(made)
    return made if digest is None else _by_digest.setdefault(digest, made)


def fill_struct(made: type, attributes: dict[str, Any]) -> None:
    """Only once, since new methods would make kernels compile again."""
    if made in _unfilled:
        fill(made, attributes)
        _unfilled.discard(made)


def struct_class(module_name: str, qualified: str, dtype: Any, defaults: dict[str, Any]) -> type:
    """Of version 1, which saved no properties: those come from any struct here of the same name and layout."""
    known = next((cls for cls in _namesakes(module_name, qualified) if cls.dtype == dtype), None)
    namespace = {name: item for base in reversed(known.__mro__ if known else ()) for name, item in vars(base).items()}
    namespace = {name: item for name, item in namespace.items() if name[:2] != "__" and name not in dtype.names}
    namespace.update(
        defaults, __annotations__={name: (known._struct_types if known else dtype)[name] for name in dtype.names}
    )
    return _copy_struct(module_name, qualified, namespace, {})
