"""Random well-typed kernels and their arguments. But for updates, a thread writes only what it owns."""

import random
import re
from dataclasses import dataclass

import numpy as np

from object_statements import ListStatements, RecordStatements, UpdateStatements
from reference_run import LOW_BITS
from typed_expressions import BOOL, EDGE_INTEGERS, FLOAT, FLOAT32, FLOAT64, INPUTS, INT, INT64, Module
from typed_statements import COLUMNS, Statements, indent

THREADS = 16
# Enough for the CPU device to interleave them.
MEETING_THREADS = 1024
BODY = np.dtype([("x", "f8"), ("w", "f4"), ("tag", "i4"), ("key", "i8")], align=True)
IMPORTS = "import math\nimport numpy as np\nimport cudapy as cp\nfrom cudapy import cuda\n"
DEFINITIONS = {
    "count": "def count(calls):\n    calls[idx] += 1\n    return calls[idx]\n",
    "stir": f"def stir(a, b):\n    return (a ^ b) * 0x100000001B3 + 1{LOW_BITS}\n",
    "nudge": "def nudge(body, step):\n    body.x += step\n    body.tag += 1\n",
    "trade": "def trade(a, b):\n    a.tag += 3\n    b.tag *= 2\n    a.x, b.w = b.x - b.tag, a.w + a.tag\n",
    "heavier": "def heavier(a, b):\n    return a if a.w > b.w else b\n",
    "Body": """\
@cp.struct
class Body:
    x: cp.float64
    w: cp.float32
    tag: cp.int32
    key: cp.int64

    def push(self, force):
        self.w += force
        return self
""",
}


def random_elements(rng, dtype, count):
    """Mostly small values, and some at the edges of the type."""
    if dtype.kind == "f":
        edges = [0.0, -0.0, 0.5, 2.5, -1.5, 3e9, 2.0**63, -(2.0**63), 1e20, 1e-20, np.inf, np.nan]
        return [rng.choice(edges) if rng.random() < 0.2 else rng.uniform(-9, 9) for _ in range(count)]
    if dtype.kind == "b":
        return [rng.random() < 0.5 for _ in range(count)]
    low, high = int(np.iinfo(dtype).min), int(np.iinfo(dtype).max)
    edges = [low, high, rng.randint(low, high), *(edge for edge in EDGE_INTEGERS if edge <= high)]
    return [rng.choice(edges) if rng.random() < 0.25 else rng.randint(max(low, -20), 20) for _ in range(count)]


def random_arguments(rng, threads):
    """A function for each, since a kernel gets only those that it names."""

    def vector(dtype, count=threads):
        items = random_elements(rng, np.dtype(dtype), count)
        with np.errstate(over="ignore"):
            return items if dtype in (int, float) else np.array(items, dtype)

    def records(count):
        return np.rec.fromarrays([vector(BODY[name].name, count) for name in BODY.names], dtype=BODY)

    narrow = rng.choice(["int8", "uint8", "int16", "int32", "uint32"])
    outputs = {"ints": "int64", "words": "uint64", "narrow": narrow, "singles": "float32", "reals": "float64"}
    return {
        **{name: lambda dtype=dtype: vector(dtype) for each in INPUTS.values() for name, dtype in each.items()},
        **{name: lambda dtype=dtype: np.ones((threads, COLUMNS), dtype) for name, dtype in outputs.items()},
        "calls": lambda: np.zeros(threads, np.int32),
        "own_ints": lambda: vector(int),
        "own_floats": lambda: vector(float),
        "zeros": lambda: [0] * threads,
        "rows": lambda: [vector(float, 3) for _ in range(2 * threads)],
        "bodies": lambda: records(3 * threads).reshape(threads, 3),
        "gauge": lambda: records(1)[0],
        "n": lambda: rng.randint(-9, 99),
        "t": lambda: rng.uniform(-3, 3),
    }


@dataclass
class TypedKernel:
    source: str
    reference_source: str
    threads: int
    arguments: dict  # Threads that are set in "skip" do nothing.
    may_be_refused: bool
    meets: bool


def typed_kernel(seed):
    rng = random.Random(seed)
    subject = rng.choice([Statements] * 3 + [ListStatements, RecordStatements, UpdateStatements])
    meets = subject is UpdateStatements
    threads = MEETING_THREADS if meets else THREADS
    module, helpers = Module(threads, risky=rng.random() < 0.2 and not meets, rare_forms=rng.random() < 0.35), []
    for number in range(rng.choice([0, 1, 2] if subject is Statements else [0, 0, 1])):
        result = rng.choice([BOOL, INT, INT, INT64, FLOAT, FLOAT32, FLOAT64])
        parameters, lines = Statements(rng, module, result).helper(f"helper{number}")
        module.helpers.append((f"helper{number}", parameters, result))
        helpers += lines
    statements = subject(rng, module)
    body = ["if skip[idx]:", "    return", *statements.kernel_body()]

    named = set(re.findall(r"\w+", "\n".join(helpers + body)))
    arguments = {name: make() for name, make in random_arguments(rng, threads).items() if name in named}
    if meets:
        arguments |= {name: value for name, value in statements.shared_arguments().items() if name in named}
    arguments["skip"] = np.zeros(threads, bool)
    definitions = [text for name, text in DEFINITIONS.items() if name in named]
    text = "\n".join([IMPORTS, *definitions, *helpers, f"def kernel({', '.join(arguments)}):", *indent(body), ""])
    sources = re.sub("«.*?»", "", text), re.sub("[«»]", "", text)
    return TypedKernel(*sources, threads, arguments, module.may_be_refused, meets)
