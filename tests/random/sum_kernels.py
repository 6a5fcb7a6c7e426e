"""Random kernels that add up floats, with a schedule that regroups the sums, and the exact sums to compare with."""

import numpy as np

from schedule_kernels import Case, indented, random_length, row_schedule, tile_schedule

# Each is a term, and a bound on its size, in NumPy.
TERMS = [
    ("{x} * {y}", "abs(x * y)"),
    ("{x}", "abs(x)"),
    ("({x} - {y}) * ({x} - {y})", "(abs(x) + abs(y)) ** 2"),
    ("abs({x}) * 0.5 + {y}", "abs(x) + abs(y)"),
]
SPANS = ["n"] * 5 + ["1, n", "lo, n", "0, n, 2", "n - 1, -1, -1"]


class SumCase(Case):
    """`out[i, j]` gets its first value, plus or minus a sum over `k`."""

    def add_floats(self, name, dtype, outer):
        """Gives its element, and all of it as float64."""
        element = self.add_matrix(name, dtype, outer, self.scalars["n"])
        buffer = self.buffers[name]
        buffer[...] = np.random.default_rng(self.rng.getrandbits(32)).uniform(-2, 2, len(buffer))
        grid = {"i": np.arange(outer)[:, None], "k": np.arange(self.scalars["n"]), "n": self.scalars["n"]}
        text = element.replace("][", ", ").format("i", "k")
        return element, eval(text, {name: self.views[name].of(self.buffers), **grid}).astype("f8")

    def add_sum(self, dtype, width, term, spans, column):
        rng, (h, n, lo) = self.rng, (self.scalars[name] for name in ("h", "n", "lo"))
        (left, x), (right, y) = self.add_floats("a", dtype, h), self.add_floats("b", dtype, width)
        self.wide = "f8" if dtype == "f8" else "f4"
        self.add("out", self.wide, (h, width))
        first = self.views["out"].of(self.buffers)
        first[...] = np.nan_to_num(first, nan=1, posinf=2)

        span, sign, condition = rng.choice(spans), rng.choice("++-"), rng.choice([None] * 4 + ["k % 3 != 1"])
        step = f"total {sign}= " + term[0].format(x=left.format("i", "k"), y=right.format("j", "k"))
        loop = [f"for k in range({span}):", *indented([f"if {condition}: {step}" if condition else step])]
        self.lines += [f"j = {column}"]
        self.guard(f"i < h and j < {width}", ["total = out[i, j]", *loop, "out[i, j] = total"])

        taken = np.zeros((h, 1, n))
        for i in range(h):
            taken[i, 0, eval(f"[k for k in range({span}) if {condition or True}]", {"i": i, "n": n, "lo": lo})] = 1
        values = {"x": x[:, None], "y": y[None]}
        exact = (eval(term[0].format(x="x", y="y"), values) * taken).sum(2)
        self.expected = first + (exact if sign == "+" else -exact)
        # The matrix units cut off where others round, so a whole last digit is allowed for each addition.
        self.bound = (n + 8) * np.finfo(self.wide).eps * (abs(first) + (eval(term[1], values) * taken).sum(2))


def half_schedule(rng, on_hopper):
    groups, slabs, columns = rng.choice([(1, 1, 64), (1, 1, 64), (2, 1, 64), (1, 2, 64), (1, 1, 128), (2, 1, 256)])
    parts, hopper = rng.choice(["", "", " parts 2"]), rng.choice(["", " hopper"]) * on_hopper
    return f"narrow {groups} {slabs} {columns} {rng.choice([2, 3, 4])} 1{parts}{hopper}"


def sum_case(rng, on_hopper):
    case, kind = SumCase(rng), rng.choice(["rows", "rows", "table", "halves"])
    h, w = (rng.choice([8 * rng.randint(1, 9), rng.randint(2, 80)]) for _ in "hw")
    n = rng.choice([random_length(rng), 8 * rng.randint(1, 40), rng.randint(100, 400)])
    case.scalars = {"h": h, "n": n, "lo": rng.choice([0, 1, 5, 8, n + 1])}
    dtype = "f2" if kind == "halves" else rng.choice(["f4", "f4", "f8", "f2"])
    if kind == "rows":
        spans = rng.choice([SPANS, SPANS, ["i % 5, n", "min(9 * i, n)"]])
        case.lines, case.threads = ["i = idx"], (h + rng.choice([0, 3]),)
        case.schedule = row_schedule(rng, spans is not SPANS)
        case.add_sum(dtype, 1, rng.choice(TERMS), spans, "0")
        return case
    row, column, case.threads = rng.choice([("idy", "idx", (w + rng.choice([0, 3]), h)), ("idx", "idy", (h, w))])
    case.lines = [f"i = {row}"]
    spans = SPANS + ["i, n"] * 2 + ["i + 1"] * 2 * (h <= n)
    if kind == "halves":
        case.schedule = half_schedule(rng, on_hopper)
    else:
        case.schedule = tile_schedule(rng) + rng.choice([" parts 2", " parts 4"])
    case.add_sum(dtype, w, TERMS[0] if kind == "halves" else rng.choice([TERMS[0], *TERMS[2:]]), spans, column)
    return case
