"""Keeps private modules out of pickles and `help`, so that they are free to move."""

from types import FunctionType
from typing import Any


def publish(namespace: dict[str, Any]) -> None:
    """Makes a public module the home of the functions and classes in its `__all__` that have no public home yet.

    One without an `__all__` gets all its names that have no leading underscore.
    """
    for name in namespace.setdefault("__all__", sorted(name for name in namespace if name[0] != "_")):
        value = namespace[name]
        if isinstance(value, FunctionType | type) and value.__name__ == name and "._" in value.__module__:
            value.__module__ = namespace["__name__"]
