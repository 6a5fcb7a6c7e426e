"""Chooses the optimiser's mode for a part of a test."""

import contextlib

from cudapy import _core


@contextlib.contextmanager
def optimize(mode):
    before = _core.set_optimize(mode)
    try:
        yield
    finally:
        _core.set_optimize(before)
