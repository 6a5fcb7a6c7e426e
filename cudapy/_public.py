"""The face of a public module: where its names seem to come from, and what it says of those that it lacks."""

import opcode
import sys
from types import FunctionType
from typing import Any


def publish(namespace: dict[str, Any]) -> None:
    """Makes a public module the home of the functions and classes in its `__all__` that have no public home yet.

    That keeps private modules out of pickles and `help`, so that they are free to move.
    A module without an `__all__` gets all its names that have no leading underscore.
    """
    for name in namespace.setdefault("__all__", sorted(name for name in namespace if name[0] != "_")):
        value = namespace[name]
        if isinstance(value, FunctionType | type) and value.__name__ == name and "._" in value.__module__:
            value.__module__ = namespace["__name__"]


def lacking(message: str) -> Exception:
    """For a `__getattr__` to raise. `from ... import` would drop the text of an AttributeError."""
    user = sys._getframe(1)
    while user.f_back and user.f_globals.get("__name__", "").partition(".")[0] == __package__:
        user = user.f_back
    is_import = opcode.opname[user.f_code.co_code[user.f_lasti]] == "IMPORT_FROM"
    return ImportError(message) if is_import else AttributeError(message)
