"""Runs a kernel's text in CPython, one thread at a time, on real NumPy arrays and scalars, lists and structs.

The text is changed only to apply the language's stated rules:

- narrow integers compute as Python's ints, and 16-bit floats as float32 (`Reference.held`);
- what is computed from an int64 or a uint64 wraps, and floats never raise (`operate`);
- a loop's accumulation of a product is fused (`accumulate`);
- casts, declared types and stores wrap an integer, and a store checks a float (`cast`, `Place`);
- records swap, and local arrays start as zeros.
"""

import ast
import functools
import math
import operator
import traceback
from dataclasses import dataclass
from fractions import Fraction
from types import SimpleNamespace

import numpy as np

import cudapy as cp

FAULTS = (IndexError, ZeroDivisionError, ValueError, OverflowError, UnboundLocalError, AssertionError)
FILENAME = "<reference>"
# Ends a line of which only the low 64 bits matter, so that nothing in it may raise an OverflowError.
LOW_BITS = "  # low bits"
MOST_BITS = 20_000
OPERATORS = {
    **{ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.BitAnd: "and_", ast.BitOr: "or_", ast.BitXor: "xor"},
    **{ast.Div: "truediv", ast.FloorDiv: "floordiv", ast.Mod: "mod", ast.Pow: "pow"},
    **{ast.LShift: "lshift", ast.RShift: "rshift"},
}
WRAPPING = "add", "sub", "mul", "and_", "or_", "xor"
CASTS = "int8 uint8 int16 uint16 int32 uint32 int64 uint64 float32 float64".split()


class Runaway(Exception):
    """An int is too large for CPython to go on in good time."""


def cast(dtype, number):
    dtype = np.dtype(dtype)
    if dtype.kind not in "iu":
        return dtype.type(number)
    limits = np.iinfo(dtype)
    return dtype.type((int(number) - limits.min) % 2**limits.bits + limits.min)


def operate(name, a, b):
    if name in WRAPPING and isinstance(a, np.integer) and isinstance(b, int):
        b = cast(a.dtype, b)
    if name in WRAPPING and isinstance(b, np.integer) and isinstance(a, int):
        a = cast(b.dtype, a)
    if name == "lshift" and b > MOST_BITS:
        raise Runaway
    try:
        return getattr(operator, name)(a, b)
    except ZeroDivisionError:
        if isinstance(a, int) and isinstance(b, int):
            raise
        return float(getattr(operator, name)(np.float64(a), b))


def accumulate(name, total, a, b):
    """`total + a * b`, or `-`. It is rounded once if the product is a float as wide as the result."""
    product = operate("mul", a, b)
    plain = operate(name, total, product)
    single = isinstance(plain, np.float32)
    if not isinstance(product, np.float32 if single else float):
        return plain
    total, a, b = (float(type(plain)(number)) for number in (total, a, b))
    a = a if name == "add" else -a
    if not (math.isfinite(a) and math.isfinite(b) and a and b):
        return plain
    if not math.isfinite(total):
        return type(plain)(total)
    exact = Fraction(total) + Fraction(a) * Fraction(b)
    if abs(exact) >= 2**1024 - 2**970:
        return type(plain)(math.inf if exact > 0 else -math.inf)
    double = float(exact)
    # An inexact double is made odd, so that it cannot pass for a tie between two float32s.
    if single and double != exact and np.float64(double).view(np.int64) % 2 == 0:
        double = math.nextafter(double, math.inf if exact > double else -math.inf)
    return type(plain)(double)


class Place:
    """The target of a store: an array, a list, or a record or struct whose keys are its fields."""

    def __init__(self, owner):
        self.owner = owner
        self.is_struct = not isinstance(owner, list | np.ndarray | np.void)

    def __getitem__(self, key):
        return getattr(self.owner, key) if self.is_struct else self.owner[key]

    def __setitem__(self, key, value):
        if self.is_struct:
            setattr(self.owner, key, cast(self.owner.dtype[key], value))
            return
        if isinstance(old := self.owner[key], np.integer):
            if isinstance(value, float | np.floating):
                value = int(value)
            elif old.itemsize < 8 or isinstance(value, np.integer):
                value = cast(old.dtype, value)
        self.owner[key] = value


def struct(cls):
    cls = cp.struct(cls)
    return lambda *fields: cls(*(cast(cls.dtype[k], field) for k, field in enumerate(fields)))


def copy_records(values):
    return [value.copy() if isinstance(value, np.void) else value for value in values]


def call(name, *arguments):
    nodes = [each if isinstance(each, ast.AST) else ast.Constant(each) for each in arguments]
    return ast.Call(ast.Name(name, ast.Load()), nodes, [])


def is_product(node):
    return isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mult)


class ApplyRules(ast.NodeTransformer):
    def __init__(self):
        self.in_loop = False
        self.declared = {}  # No two functions have a variable of one name.

    def visit(self, node):
        result = super().visit(node)
        computes = ast.BinOp | ast.UnaryOp | ast.Compare | ast.Call
        if isinstance(node, computes) or isinstance(getattr(node, "ctx", None), ast.Load):
            result = call("held", result, node.lineno)
        return ast.copy_location(result, node) if isinstance(result, ast.AST) else result

    def visit_Import(self, node):
        return None

    visit_ImportFrom = visit_Import

    def visit_For(self, node):
        body, node.body = node.body, []
        self.generic_visit(node)
        outer, self.in_loop = self.in_loop, True
        node.body = self.generic_visit(ast.Module(body, [])).body
        self.in_loop = outer
        return node

    visit_While = visit_For

    def visit_BinOp(self, node):
        return call("operate", OPERATORS[type(node.op)], self.visit(node.left), self.visit(node.right))

    def visit_Subscript(self, node):
        self.generic_visit(node)
        if isinstance(node.ctx, ast.Store):
            node.value = call("Place", node.value)
        return node

    def visit_Attribute(self, node):
        if isinstance(node.ctx, ast.Store):
            return self.visit_Subscript(ast.Subscript(node.value, ast.Constant(node.attr), node.ctx))
        return self.generic_visit(node)

    def combined(self, old, op, value):
        if self.in_loop and isinstance(op, ast.Add | ast.Sub) and is_product(value):
            return call("accumulate", OPERATORS[type(op)], old, self.visit(value.left), self.visit(value.right))
        return call("operate", OPERATORS[type(op)], old, self.visit(value))

    def assigned(self, node, targets, value):
        if isinstance(targets[0], ast.Name) and targets[0].id in self.declared:
            value = call("cast", self.declared[targets[0].id], value)
        return ast.copy_location(ast.Assign(targets, call("held", value, node.lineno)), node)

    def visit_AnnAssign(self, node):
        if node.value is None:
            node.annotation = ast.Attribute(ast.Name("np", ast.Load()), node.annotation.attr, ast.Load())
            return node
        self.declared[node.target.id] = node.annotation.attr
        return self.assigned(node, [node.target], self.visit(node.value))

    def visit_Assign(self, node):
        value, target = node.value, ast.unparse(node.targets[0])
        if isinstance(value, ast.BinOp) and ast.unparse(value.left) == target:
            value = self.combined(self.visit(value.left), value.op, value.right)
        elif isinstance(value, ast.BinOp) and isinstance(value.op, ast.Add) and ast.unparse(value.right) == target:
            value = (
                self.combined(self.visit(value.right), value.op, value.left)
                if is_product(value.left)
                else self.visit(value)
            )
        elif isinstance(value, ast.Tuple) and isinstance(value.elts[0], ast.Subscript):
            value = call("copy_records", self.visit(value))
        else:
            value = self.visit(value)
        return self.assigned(node, [self.visit(each) for each in node.targets], value)

    def visit_AugAssign(self, node):
        target = self.visit(node.target)
        if isinstance(target, ast.Name):
            old, steps = ast.Name(target.id, ast.Load()), []
        else:
            steps = [ast.copy_location(step, node) for step in ast.parse("place = 0; key = 0").body]
            steps[0].value, steps[1].value = target.value, target.slice
            for step in steps:
                ast.copy_location(step.targets[0], node)
            old, target = (
                ast.Subscript(ast.Name("place", ast.Load()), ast.Name("key", ast.Load()), use)
                for use in (ast.Load(), ast.Store())
            )
        return [
            *steps,
            self.assigned(node, [target], self.combined(call("held", old, node.lineno), node.op, node.value)),
        ]


@dataclass
class Outcome:
    """Of one thread."""

    fault: tuple | None = None  # Its class and line.
    may_overflow: bool = False  # It held an int that the kernel need not.
    ran_away: bool = False


def class_of(error):
    return next(kind for kind in FAULTS if isinstance(error, kind))


class Reference:
    def __init__(self, source):
        self.low_bit_lines = {k for k, line in enumerate(source.splitlines(), 1) if line.endswith(LOW_BITS)}
        self.outcome = Outcome()
        self.names = {rule.__name__: rule for rule in (cast, operate, accumulate, Place, copy_records, self.held)}
        self.names |= {
            "__name__": __name__,
            "math": math,
            "np": np,
            "cp": SimpleNamespace(struct=struct, **{name: functools.partial(cast, name) for name in CASTS}),
            "cuda": SimpleNamespace(local=SimpleNamespace(array=np.zeros)),
            "sum": lambda numbers: functools.reduce(lambda a, b: self.held(a + b), numbers, 0),
            "joins_uint64": self.joins_uint64,
        }
        exec(compile(ast.fix_missing_locations(ApplyRules().visit(ast.parse(source))), FILENAME, "exec"), self.names)

    def held(self, value, line=None):
        """Every value passes through here."""
        if isinstance(value, np.bool_ | np.integer) and value.itemsize < 8:
            return value.item()
        if isinstance(value, np.float16):
            return np.float32(value)
        if isinstance(value, int) and not -(2**63) <= value < 2**63:
            self.outcome.may_overflow |= line not in self.low_bit_lines
            if value.bit_length() > MOST_BITS:
                raise Runaway
        return value

    def joins_uint64(self, number):
        self.outcome.may_overflow |= bool(number < 0)
        return number

    def run(self, thread, arguments):
        self.names["idx"], self.outcome = thread, Outcome()
        try:
            with np.errstate(all="ignore"):
                self.names["kernel"](*arguments.values())
        except Runaway:
            self.outcome.ran_away = True
        except FAULTS as error:
            frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename == FILENAME]
            self.outcome.fault = class_of(error), frames[-1].lineno
        return self.outcome
