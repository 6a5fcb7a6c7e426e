"""Fixtures that run the code for NVIDIA's libraries on the CPU device."""

import collections
import contextlib

import pytest

import cudapy as cp
from blas_stand_in import StandIn
from cudapy._programs.linalg import factors, libraries, transforms


@pytest.fixture
def stand_in(monkeypatch):
    """Takes the GPU's path on the CPU device."""
    library = StandIn()
    monkeypatch.setattr(libraries, "serve", lambda array: True)
    monkeypatch.setattr(libraries, "_load", lambda *_: library)
    monkeypatch.setattr(libraries, "_our_context", lambda _: contextlib.nullcontext())
    monkeypatch.setattr(libraries, "_idle_handles", collections.defaultdict(collections.deque))
    monkeypatch.setattr(libraries, "drain", lambda _: None)
    monkeypatch.setattr(transforms, "_idle_plans", [])
    monkeypatch.setattr(factors, "_jacobi_settings", factors._jacobi_settings.__wrapped__)
    with cp.device("cpu"):
        yield library


@pytest.fixture(params=["device", "stand-in"] if cp.current_device() == "cpu" else ["device"])
def backend(request):
    if request.param == "stand-in":
        request.getfixturevalue("stand_in")
