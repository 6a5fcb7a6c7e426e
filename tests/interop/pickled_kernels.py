"""Run as a script, writes a pickle of kernels to the path that it is given. A kept sample was made in this way."""

from __future__ import annotations

import enum
import functools
import math
import pickle
import sys
import threading
import types
from typing import NamedTuple

import numpy as np

import cudapy as cp
from cudapy import cuda, idx

OFFSET = 100
TABLE = np.arange(4.0)
x = threading.Lock()  # No kernel uses this, though they name `threadIdx.x`.
settings = types.ModuleType("settings")
settings.SCALE, settings.unused = 3, x


class Mode(enum.IntEnum):
    QUIET = 1
    LOUD = 5


class Range(NamedTuple):
    low: float
    high: float


class Config:
    BASE = 7

    def __init__(self):
        self.step, self.lock = 2, x

    def at(self, i):
        return self.BASE + self.step * i


@cp.struct
class Point:
    u: cp.float32
    v: cp.float32 = 4

    def length(self):
        return math.hypot(self.u, self.v)


class TooLarge(ValueError):
    pass


config, limits, mode = Config(), Range(0.5, 2.5), Mode.LOUD


def is_even(n):
    return True if n == 0 else is_odd(n - 1)


def is_odd(n):
    return False if n == 0 else is_even(n - 1)


@functools.cache
def shifted(value, by=OFFSET):
    return value + by


def make_closure(factor, operation):
    # closure : void (float* out)
    def closure(out):
        out[idx] = shifted(operation(idx) * factor) + is_even(idx)

    return cp.compile(closure)


@cp.kernel
def objects(out: cp.Array[cp.float32]):
    out[0] = config.at(settings.SCALE)
    out[1] = limits.high + TABLE[3]
    out[2] = Point(3).length()
    out[3] = Mode.QUIET + mode


@cuda.jit("float32(float32)", device=True)
def halve(value):
    return value / 2


@cuda.jit
def numba_style(out):
    out[cuda.threadIdx.x] = halve(np.float32(cuda.grid(1)))


def general(out):
    out[idx] = OP(KIND(idx), 10)  # noqa: F821


def listed(out):
    out[idx] = hidden(idx)  # noqa: F821


def refuse(out):
    if idx == 3:
        raise TooLarge("three")


def make_hidden():
    def hidden(i):
        return -i

    return hidden


if __name__ == "__main__":
    template = cp.Template(general).substitute([(lambda a, b: a * b, "OP"), (cp.int32, "KIND")])
    kernels = {
        "closure": make_closure(2, lambda i: i * i),
        "objects": objects,
        "numba_style": numba_style,
        "template": template,
        "listed": cp.compile([listed, make_hidden()], sig=[[cp.Void, cp.Pointer(cp.Float)], None]),
        "text": cp.compile("def text(out):\n    out[idx] = 9 - idx\n", "void (float*)", checked=False),
        "refuse": cp.compile(refuse),
    }
    with open(sys.argv[1], "wb") as file:
        pickle.dump(kernels, file)
