"""Graphs: work that is recorded once and launched many times."""

from __future__ import annotations

from typing import Any, Self

from .. import _core
from .changes import before_change

# Holds each graph while it is recorded, even if its block is never left.
_recording: set[Graph] = set()


class Graph:
    """Inside `with Graph() as graph:`, this thread's launches and copies are recorded, and do not run.

    `graph.launch()` runs them all, for about the cost of one launch. The graph keeps their arrays alive, and has the
    numbers that they were given when it was recorded.
    """

    __slots__ = ("__weakref__", "_native", "_state")

    def __init__(self) -> None:
        self._native: object = None
        self._state = "not recorded"

    def __enter__(self) -> Self:
        if self._native is not None:
            raise ValueError("a graph is recorded only once; make another with `cp.Graph()`")
        self._native = _core.begin_graph()
        self._state = "being recorded"
        _recording.add(self)
        return self

    def __exit__(self, error_type: object, *_: object) -> None:
        native, self._native, self._state = self._native, None, "not recorded"
        _recording.discard(self)
        _core.end_graph(None if error_type else native)
        if not error_type:
            self._native, self._state = native, "recorded"

    def launch(self, stream: Any = None) -> None:
        """Queues the recorded work on the given or the current stream, and returns at once."""
        if self._state != "recorded":
            raise ValueError(f"the graph is {self._state}; launch it after a `with graph:` block that raised nothing")
        before_change()
        _core.launch_graph(self._native, stream)

    def __repr__(self) -> str:
        return f"<Graph, {self._state}>"
