"""Lists, tuples and dicts of arrays, at any depth."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any


def map_leaves(function: Callable[[Any], Any], tree: Any) -> Any:
    if isinstance(tree, dict):
        return {key: map_leaves(function, item) for key, item in tree.items()}
    if not isinstance(tree, list | tuple):
        return function(tree)
    items = [map_leaves(function, item) for item in tree]
    if hasattr(tree, "_fields"):
        return type(tree)(*items)
    return items if isinstance(tree, list) else tuple(items)


def leaves(tree: Any) -> list[Any]:
    found: list[Any] = []
    map_leaves(found.append, tree)
    return found


def outline(tree: Any) -> Any:
    """The same with None for each leaf."""
    return map_leaves(lambda _: None, tree)


def rebuilt(model: Any, new_leaves: Iterable[Any]) -> Any:
    rest = iter(new_leaves)
    return map_leaves(lambda _: next(rest), model)


def leaves_like(model: Any, tree: Any, subject: str) -> list[Any]:
    """The parts of `tree` that are where `model` has its leaves. None stands for any part."""
    if tree is None:
        return [None] * len(leaves(model))
    if isinstance(model, dict):
        if not isinstance(tree, dict) or tree.keys() != model.keys():
            raise TypeError(f"{subject} must be a dict with the keys {list(model)}")
        return [leaf for key in model for leaf in leaves_like(model[key], tree[key], subject)]
    if not isinstance(model, list | tuple):
        return [tree]
    if not isinstance(tree, list | tuple) or len(tree) != len(model):
        raise TypeError(f"{subject} must be a tuple or list of length {len(model)}")
    return [leaf for pair in zip(model, tree, strict=True) for leaf in leaves_like(*pair, subject)]
