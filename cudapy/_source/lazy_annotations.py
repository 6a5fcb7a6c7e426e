"""From Python 3.14 on, annotations are evaluated at their first use, and may name what only a type checker has."""

import sys
import weakref
from types import FunctionType
from typing import Any

from .enclosing import TAKEN

_partly_defined: weakref.WeakKeyDictionary[FunctionType, dict[str, Any]] = weakref.WeakKeyDictionary()


def annotations_of(function: FunctionType) -> dict[str, Any]:
    """One that cannot be evaluated is given as its text, as under `from __future__ import annotations`."""
    try:
        return function.__annotations__
    except Exception:
        if sys.version_info >= (3, 14) and function not in _partly_defined:
            from annotationlib import Format, get_annotations

            found = get_annotations(function, format=Format.FORWARDREF)
            _partly_defined[function] = {name: getattr(each, "__forward_arg__", each) for name, each in found.items()}
        return _partly_defined[function]


def copy_annotations(source: FunctionType, target: FunctionType) -> None:
    """Evaluates none."""
    name = "__annotate__" if getattr(source, "__annotate__", None) else "__annotations__"
    setattr(target, name, getattr(source, name))
    if TAKEN in vars(source):
        setattr(target, TAKEN, getattr(source, TAKEN))
