"""Runs a kernel's text in CPython, one thread at a time, over the numbers of reference_numbers."""

import ast
import math
import traceback
from types import SimpleNamespace

import numpy as np

from reference_numbers import Fusion, Kind, Number, Unspecified, from_element, lift, to_element, to_integer

FAULTS = (IndexError, ZeroDivisionError, ValueError, UnboundLocalError, AssertionError)
FILENAME = "<reference>"
MOST_FUSIONS = 3000


class Array:
    def __init__(self, data):
        self.data = data

    def __len__(self):
        return len(self.data)

    def __iter__(self):
        return map(from_element, self.data)

    def locate(self, index):
        if isinstance(index, slice):
            return index
        index = tuple(map(int, index if isinstance(index, tuple) else [index]))
        if not all(-extent <= i < extent for i, extent in zip(index, self.data.shape)):
            raise IndexError(index)
        return index

    def __getitem__(self, index):
        item = self.data[self.locate(index)]
        return Array(item) if isinstance(item, np.ndarray) else from_element(item)

    def __setitem__(self, index, number):
        self.data[self.locate(index)] = to_element(number, self.data.dtype)


def extreme(choose):
    def function(*numbers):
        kind = max(number.kind for number in numbers)
        if kind == Kind.UINT64 and any(number.value < 0 for number in numbers):
            raise Unspecified  # Whether it converts before or after comparing.
        return choose(number.to(kind) for number in numbers)

    return function


def rounding(function):
    return lambda number: Number(Kind.INT, to_integer(number, function))


def cast(dtype):
    def convert(number):
        result = from_element(to_element(number, np.dtype(dtype)))
        # A cast that changes nothing does not keep a product from being fused.
        return number.to(result.kind) if min(number.kind, result.kind) >= Kind.FLOAT else result

    return convert


CASTS = "int8 uint8 int16 uint16 int32 uint32 int64 uint64 float32 float64".split()
NAMES = {
    "lift": lift,
    "join": lambda kind, number: number.to(Kind[kind]),
    "cp": SimpleNamespace(**{name: cast(name) for name in CASTS}),
    "int": rounding(math.trunc),
    "round": rounding(round),
    "float": lambda number: Number(Kind.FLOAT, number.value),
    "bool": lambda number: lift(bool(number)),
    "len": lambda items: lift(len(items)),
    "min": extreme(min),
    "max": extreme(max),
    "sum": lambda numbers: sum(numbers, lift(0)),
    "any": lambda numbers: lift(any(numbers)),
    "all": lambda numbers: lift(all(numbers)),
    "divmod": lambda a, b: (a // b, a % b),
    "range": lambda *bounds: map(lift, range(*bounds)),
    "enumerate": lambda items: ((lift(i), item) for i, item in enumerate(items)),
    "reversed": lambda items: reversed(list(items)),
    "math": SimpleNamespace(
        floor=rounding(math.floor),
        ceil=rounding(math.ceil),
        trunc=rounding(math.trunc),
        fabs=abs,
        sqrt=lambda number: Number(number.kind, np.sqrt(number.value)),
        isnan=lambda number: lift(math.isnan(number.value)),
    ),
}


class LiftValues(ast.NodeTransformer):
    """Wraps the only expressions whose value Python makes itself, and drops the imports."""

    def wrap(self, node):
        return ast.copy_location(ast.Call(ast.Name("lift", ast.Load()), [self.generic_visit(node)], []), node)

    visit_UnaryOp = visit_Compare = wrap

    def visit_Constant(self, node):
        return node if isinstance(node.value, str) else self.wrap(node)

    def visit_Import(self, node):
        return None


class Reference:
    """A kernel whose thread `i` writes only row `i` of each array in `outputs`."""

    def __init__(self, source, arguments, outputs):
        self.names = dict(NAMES)
        tree = ast.fix_missing_locations(LiftValues().visit(ast.parse(source)))
        exec(compile(tree, FILENAME, "exec"), self.names)
        self.arguments, self.outputs = arguments, outputs

    def run(self, thread, fusions):
        """The thread's rows, or its fault as (type, line), or None if the language leaves it open."""
        values = self.arguments | {name: self.arguments[name].copy() for name in self.outputs}
        self.names["idx"] = lift(thread)
        Fusion.chosen, Fusion.matters = dict(fusions), set()
        try:
            with np.errstate(all="ignore"):
                self.names["kernel"](*(Array(v) if isinstance(v, np.ndarray) else lift(v) for v in values.values()))
        except Unspecified:
            return None
        except FAULTS as error:
            frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename == FILENAME]
            return type(error), frames[-1].lineno
        return self.rows(values, thread)

    def rows(self, values, thread):
        """As text, which tells -0.0 from 0.0 and no NaN from another."""
        return str({name: values[name][thread].tolist() for name in self.outputs})

    def outcomes(self, thread):
        """Every outcome that the thread may have, starting with the one in which nothing is fused."""
        queue, seen = [frozenset()], set()
        for fusions in queue:
            outcome = self.run(thread, fusions)
            matters = sorted(Fusion.matters)
            yield outcome
            for site, side in matters:
                more = fusions | {(site, side)}
                if site not in dict(fusions) and more not in seen:
                    seen.add(more)
                    queue.append(more)
            if len(queue) > MOST_FUSIONS:
                yield None
                return
