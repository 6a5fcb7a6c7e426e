"""A Python function together with what its decorators say of it, and templates."""

from __future__ import annotations

import functools
import keyword
from collections.abc import Callable, Iterable
from types import FunctionType, MethodType
from typing import Any, NamedTuple, Self

from .. import _core, _source
from .._source.enclosing import TAKEN

Binding = tuple[object, str]


class Definition(NamedTuple):
    """Never changes, so a launch need only check that it is still the same object."""

    function: FunctionType | MethodType
    signatures: tuple[object, ...] = ()
    numba: bool = False
    bindings: dict[str, object] | None = None

    @property
    def plain_function(self) -> Any:
        return self.function.__func__ if isinstance(self.function, MethodType) else self.function


class Wrapper:
    """Stands for a function in kernels, and has its name and docstring. `_pickling` gives it `__reduce__`."""

    def __init__(self, definition: Definition) -> None:
        self._definition = definition
        copy_identity(definition, self)

    def __copy__(self) -> Self:
        copy = object.__new__(type(self))
        vars(copy).update(vars(self))
        return copy

    def __deepcopy__(self, memo: object) -> Self:
        return self.__copy__()

    def __repr__(self) -> str:
        return f"<cudapy {type(self).__name__} {self._definition.function.__qualname__}>"


class Template(Wrapper):
    """A function whose free names are bound to functions, numbers or types before it is compiled."""

    def __init__(self, function: Callable[..., Any] | Template) -> None:
        if isinstance(function, _core.Kernel):
            raise TypeError("a template is made from a function, not a kernel: put `@template` below `@kernel`")
        super().__init__(require_definition(function, "Template"))

    def substitute(self, bindings: Iterable[Binding] | Binding) -> Template:
        """Binds names from `[(value, "NAME"), ...]` or from one such pair, and returns this same Template.

        A name may be bound again. Kernels that were compiled before keep the bindings that they had.
        """
        if not isinstance(bindings, Iterable):
            raise TypeError(f'substitute takes [(value, "NAME"), ...] or one such pair, not {bindings!r}')
        pairs: list[Any] = list(bindings)
        if len(pairs) == 2 and isinstance(pairs[1], str):
            pairs = [pairs]
        bound = dict(self._definition.bindings or {})
        for pair in pairs:
            if not (isinstance(pair, tuple | list) and len(pair) == 2 and isinstance(pair[1], str)):
                raise TypeError(f'a binding is a pair (value, "NAME"), not {pair!r}')
            value, name = pair
            self._check_free(name)
            bound[name] = value._definition if isinstance(value, Template) else value
        self._definition = self._definition._replace(bindings=bound)
        return self

    def _check_free(self, name: str) -> None:
        code = self._definition.plain_function.__code__
        if not name.isidentifier() or keyword.iskeyword(name):
            raise ValueError(f"{name!r} cannot be bound: it is not a name")
        if name in code.co_varnames or name in code.co_cellvars:
            raise ValueError(f"`{name}` cannot be bound: it is a parameter or a local variable of `{code.co_name}`")


def template(bindings: Iterable[Binding] | Binding) -> Callable[[Callable[..., Any] | Template], Template]:
    """Decorator that gives `Template(function).substitute(bindings)`."""
    pairs: Any = list(bindings)
    return lambda function: Template(function).substitute(pairs)


def copy_identity(definition: Definition, target: object) -> None:
    for name in ("__module__", "__name__", "__qualname__", "__doc__"):
        setattr(target, name, getattr(definition.function, name))


def definition_of(value: object) -> Definition | None:
    """The Python function that calling `value` amounts to, if there is one."""
    if isinstance(value, Definition):
        return value
    if isinstance(value, Wrapper | _core.Kernel):
        return value._definition
    if isinstance(value, FunctionType):
        if only_forwards(value):
            return definition_of(value.__wrapped__)  # type: ignore[attr-defined]
        return Definition(value, bindings=getattr(value, TAKEN, None))
    if isinstance(value, MethodType):
        inner = definition_of(value.__func__)
        return inner and inner._replace(function=MethodType(inner.plain_function, value.__self__))
    if isinstance(value, staticmethod | functools._lru_cache_wrapper):
        return definition_of(value.__wrapped__)
    if type(value).__module__.partition(".")[0] == "numba":
        function = getattr(getattr(value, "_dispatcher", value), "py_func", None)  # A ufunc has it inside.
        return Definition(function) if isinstance(function, FunctionType) else None
    return None


def require_definition(value: object, taker: str) -> Definition:
    """As `definition_of`, and keeps the function's file and the variables in its annotations as they are now."""
    definition = definition_of(value)
    if definition is None:
        raise TypeError(f"{taker} takes a function written in Python, not {type(value).__name__!r}")
    _source.remember(definition.plain_function)
    if isinstance(definition.function, FunctionType) and (copy := _source.with_enclosed(definition.function)):
        return definition._replace(function=copy, bindings=getattr(copy, TAKEN) | (definition.bindings or {}))
    return definition


def _forwarding_code(inner: Any = None) -> tuple[bytes, ...]:
    forms = (lambda *args, **kwargs: inner(*args, **kwargs), lambda *args: inner(*args))
    return tuple(form.__code__.co_code for form in forms)


_FORWARDING_CODE = _forwarding_code()


def only_forwards(function: FunctionType) -> bool:
    """Whether this is a `functools.wraps` wrapper that does nothing else. Any other is compiled as it is written."""
    code = function.__code__
    return getattr(function, "_is_fused", None) is function or (
        code.co_code in _FORWARDING_CODE
        and code.co_argcount + code.co_kwonlyargcount == 0
        and hasattr(function, "__wrapped__")
        and function.__closure__ is not None
        and function.__closure__[0].cell_contents is function.__wrapped__
    )
