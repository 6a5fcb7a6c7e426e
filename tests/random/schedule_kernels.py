"""Random kernels whose loops real threads can share: tables, which get tiles, rows and windows."""

import math
import re
from dataclasses import dataclass, field

import numpy as np

from access_layouts import CANARY, overlapping_views, random_view

FLOATS = ["f4", "f4", "f4", "f8", "f2"]
DTYPES = [*FLOATS, *FLOATS, "i1", "u1", "i2", "i4", "i8", "?", "c8", "c16"]
RANGES = ["n"] * 6 + ["1, n", "3, n", "2, n - 1", "lo, n", "0, n, 2", "1, n, 3", "n - 1, -1, -1", "n - 1, lo, -2"]
OWN_RANGES = ["i % 5, n", "min(i, n)", "ends[i]", "ends[i], n", "ends[i] - 1, -1, -1"]
SLANTED_RANGES = ["i + 1", "i + 1", "i, n", "i, n", "j + 1, n", "lo, j", "n - i", "i - 2, n", "i, 2 * i"]
FOLDS = [
    "total += {x} * {y}",
    "total += {x} * {y}",
    "total = total * 0.5 + {x} - {y}",
    "total += ({x} - {y}) ** 2",
    "total += abs({x}) * k + {y}",
    "if {x} > 0: total += {y}",
    "if {x} > total: total = {y}",
    "total, low = low + {x}, total * 0.25 - {y}",
    "if {x} < {y}: at = k",
    "if {x} > 0: total += {x} / 3 * {y}",
    "at += int({x} < {y})",
    "total += {x} * {y}; low += {x} * {x}; best = max(best, {y})",
    "total += {x} / {y} + math.sqrt(abs({x}))",
]
SELECTIONS = [
    "best = max(best, {x} + {y})",
    "low = min(low, {x} * {y})",
    "low = min({x} * {y}, low)",
    "if {x} * {y} > best: best, at = {x} * {y}, k",
    "if {x} * {y} < low: low, at, total = {x} * {y}, k, {y}",
    "if {x} - {y} <= low: low, at = {x} - {y}, k",
]
ROW_STATEMENTS = [
    "at = max(at, where[i, k])",
    "if where[i, k] < at: at, best = where[i, k], {x}",
    "at += where[i, k]",
    "total += 9 // (where[i, k] + 1)",
]
STORES = ["{z} = {x} - best", "{z} = total", "{z} = {x} * low + k", "if {x} > 0: {z} = total - {y}", "{z} += {y}"]
BETWEEN = ["low = total / 3", "best = best * 0.5", "total = -0.0", "out[i, 4] = total", "assert at < 20000"]
ALL_RESULTS = "out[i, 0], out[i, 1], out[i, 2], out[i, 3] = total, best, low, at"
STAGES = ["", "", " stages 2", " stages 4"]
STARTS = ["0.0, -math.inf, math.inf, -1", "-0.0, 0.0, -0.0, 0", "1.5, math.nan, 1.0, 50"]


@dataclass
class Case:
    rng: object
    lines: list[str] = field(default_factory=list)
    buffers: dict = field(default_factory=dict)
    views: dict = field(default_factory=dict)
    scalars: dict = field(default_factory=dict)
    threads: tuple = ()
    schedule: str = ""
    # The one row whose thread may fault, if the kernel has no other fault.
    spoilt_row: int | None = None
    stores_columns: bool = False

    def source(self):
        head = f"import math\n\ndef kernel({', '.join([*self.views, *self.scalars])}):\n"
        return head + "".join(f"    {line}\n" for line in self.lines)

    def arguments(self, buffers):
        return [*(view.of(buffers) for view in self.views.values()), *self.scalars.values()]

    def add(self, name, dtype, shape, view=None):
        """Its elements have few values, so there are ties, and sums of them depend on their order."""
        rng = self.rng
        view = self.views[name] = view or random_view(rng, name, list(shape), plain=rng.random() < 0.5)
        numbers, size = np.random.default_rng(rng.getrandbits(32)), view.start + math.prod(view.shape) + CANARY
        values = numbers.choice([0.0, -0.0, *numbers.uniform(-3, 3, rng.choice([1, 5, 200]))], size)
        kind = np.dtype(dtype).kind
        if kind == "f":
            values[numbers.random(size) < rng.choice([0, 0, 0.002, 0.02])] = rng.choice([np.nan, np.nan, np.inf])
        elif kind == "c":
            values = values + 1j * values[::-1]
        elif kind == "u":
            values = abs(values)
        self.buffers[view.buffer] = values.astype(dtype)

    def add_indices(self, name, shape, stop):
        self.add(name, self.rng.choice(["i4", "i4", "i8", "i2"]), shape)
        numbers = np.random.default_rng(self.rng.getrandbits(32))
        self.views[name].of(self.buffers)[...] = numbers.integers(0, stop, shape)

    def add_matrix(self, name, dtype, outer, length):
        """Gives its element, with a field for the row and one for the place in it."""
        spelling = self.rng.choice(["rows", "rows", "rows", "columns", "chained", "flat"])
        self.add(name, dtype, {"columns": (length, outer), "flat": (outer * length,)}.get(spelling, (outer, length)))
        indices = {"columns": "{1}, {0}", "chained": "{0}][{1}", "flat": "({0}) * n + {1}"}.get(spelling, "{0}, {1}")
        return f"{name}[{indices}]"

    def as_float(self, element):
        kind = self.buffers[self.views[re.match(r"\w+", element)[0]].buffer].dtype.kind
        if kind == "c":
            return element + self.rng.choice([".real", ".imag"])
        return element if kind == "f" else f"(0.3 * {element})"

    def walked(self, element, row):
        """An element that moves with `k`, and stays in range."""
        place = self.rng.choice(["k"] * 12 + ["n - 1 - k", "k // 2", "min(max(k - 1, 0), n - 1)", "k - 1", "padded"])
        # In a flat array that would be in another thread's row.
        place = "k" if place == "k - 1" and "*" in element else place
        if place == "padded":
            return f"({self.as_float(element.format(row, 'k + 1'))} if k + 1 < n else 0.0)"
        return self.as_float(element.format(row, place))

    def weighted(self, value, *indices):
        """Now and then, `value` times or under a test of an integer that is made of `indices`, `k` and data."""
        rng = self.rng
        if rng.random() < 0.7:
            return value

        def factor():
            index = rng.choice(indices)
            sums = [f"({index} + k)"] * 4 + [f"({index} - k)", f"(({index} + k) % 5)", f"(({index} + k) // 2)"]
            return rng.choice([*sums, index, "k", f"({index} % 4)", "(k % 3)", "n", f"(2 if {value} > 0 else -1)"])

        number = rng.choice(["{} * {}", "{} * {}", "{} * {} + {}", "{} - {}"]).format(factor(), factor(), factor())
        return rng.choice([f"({value} * ({number}))", f"({value} if {number} < 40 else 0.5)"])

    def guard(self, condition, body):
        if condition is None:
            self.lines += body
        elif self.rng.random() < 0.5:
            self.lines += [f"if not ({condition}):", "    return", *body]
        else:
            self.lines += [f"if {condition}:", *indented(body)]


def indented(lines):
    return [f"    {line}" for line in lines]


def random_length(rng):
    return rng.choice([rng.randint(1, 4), 8, 16, 32, 64, *(rng.randint(5, 90) for _ in range(8))])


def tile_schedule(rng):
    lanes = rng.choice([(4, 8), (4, 8), (8, 8), (4, 16), (8, 16)])
    each = rng.choice([(1, 1), (1, 2), (2, 1), (2, 2), (1, 4), (4, 1), (2, 4), (1, 8)])
    depth = rng.choice([1, 2, 4, 4, 8, 16])
    return "tiles {} {} {} {} {} {} 1".format(*lanes, *each, depth, min(depth, rng.choice([1, 2]))) + rng.choice(STAGES)


def matrix_schedule(rng):
    lanes, each = rng.choice([(8, 4), (8, 8), (16, 4)]), rng.choice([(2, 2), (2, 4), (4, 2)])
    return "matrix {} {} {} {} {} {} 1".format(*lanes, *each, *rng.choice([(4, 4), (8, 4), (8, 8)])) + rng.choice(
        STAGES
    )


def row_schedule(rng, is_ragged):
    near, far = rng.choice([1, 2, 4, 8, 32]), 1 if is_ragged else rng.choice([1, 1, 2, 4])
    rows = max(32 // (near * far), 1) * rng.choice([1, 2])
    plain = f"rows {near} {rows} {far} {rng.choice([4, 4, 4, 8])} 1"
    words = [" long 4"] if is_ragged else [" copies 2", " whole", " parts 2", " parts 4", " copies 4 parts 2"]
    # Few kernels allow these words, so the plain schedule follows.
    return f"{plain}{rng.choice(words)};{plain}" if rng.random() < 0.6 else plain


def window_schedule(rng):
    sizes = f"windows {rng.choice([1, 2])} {rng.choice([4, 4, 8, 12])} {rng.choice([32, 64])} {rng.choice([4, 8])} 1"
    return f"{sizes} nested;{sizes}"


def table_case(rng):
    case = Case(rng, schedule=tile_schedule(rng) if rng.random() < 0.9 else row_schedule(rng, False))
    h, w, n = (
        rng.choice([1, 16, rng.randint(2, 40)]),
        rng.choice([32, *rng.sample(range(2, 70), 2)]),
        random_length(rng),
    )
    batches = rng.choice([1, 1, 1, 3])
    n += h if rng.random() < 0.3 else 0  # So that a triangle fits.
    h += h == 1 and rng.random() < 0.9
    case.scalars = {"h": h, "w": w, "n": n, "lo": rng.choice([0, 1, 2, 5, n + 1])}
    guard = rng.choice([None, None, "i < h and j < w", "j <= i", "i < h and i < j < w", "(i + j) % 3 != 1"])
    # Past a guard that does not stop them, the surplus threads fault.
    surplus = rng.choice([0, 1, 7]) if "< h" in (guard or "") else rng.choice([0] * 8 + [-1, -1, 1, 2])
    rows, columns = max(h + surplus, 1), max(w + surplus, 1)
    if batches > 1:
        spellings = [
            ("idz, idy, idx", (columns, h, batches)),
            ("idy, idx // w, idx % w", (h * w, batches)),
            ("idx // w // h, idx // w % h, idx % w", (batches * h * w,)),
            ("idx // (h * w), idx % (w * h) // w, idx % (h * w) % w", (batches * h * w,)),
            ("idx // (w * h), idx // w % h, idx - idx // w * w", (batches * h * w,)),
        ]
    else:
        spellings = [
            ("0, idy, idx", (columns, rows)),
            ("0, idx, idy", (rows, columns)),
            ("0, idx // w, idx % w", (max(h * w + surplus, 1),)),
            ("0, idx // w, idx - w * (idx // w)", (max(h * w + surplus, 1),)),
        ]
    coordinates, case.threads = rng.choice(spellings)
    case.lines = [f"g, i, j = {coordinates}"]
    if "// w" in coordinates and guard is None and surplus == 0 and rng.random() < 0.15:
        case.scalars["w"] = rng.choice([0, -w])

    # The matrix units take one sum of float64 products.
    is_product = rng.random() < 0.15
    case.schedule = matrix_schedule(rng) if is_product else case.schedule
    dtypes, choices = (["f8"], [FOLDS[0], "total -= {x} * {y}"]) if is_product else (DTYPES, FOLDS + SELECTIONS)
    left = case.add_matrix("a", rng.choice(dtypes), batches * h, n)
    if w <= batches * h and rng.random() < 0.4:
        case.views["b"], right = case.views["a"], "b" + left[1:]
    else:
        right = case.add_matrix("b", rng.choice(dtypes), w, n)
    row = "g * h + i"
    if rng.random() < 0.15:
        case.add_indices("order", (h,), h + rng.choice([0, 0, 0, 1]))
        row = "g * h + order[i]"
    case.add("out", "f8" if is_product else rng.choice(["f4", "f4", "f8"]), (batches, h, w))
    case.add("more", "f4", (batches, w, h))
    fields = {"x": case.walked(left, row), "y": case.walked(right, "j")}
    if not is_product:
        fields = {"x": case.weighted(fields["x"], "i", "i", "g"), "y": case.weighted(fields["y"], "j", "j", "j", "i")}
    statements = [rng.choice(choices).format(**fields) for _ in range(1 if is_product else rng.choice([1, 1, 2]))]
    body = [f"total, best, low, at = {rng.choice([*STARTS, 'out[g, i, j], 0.0, 0.0, 0'])}"]
    shape = rng.choice(["plain"] * 5 + ["in memory", "nest", "prefaced", "chained"])
    if shape == "chained":
        case.schedule = f"{case.schedule} chained;{case.schedule}"
        body += [f"for k in range({rng.choice(RANGES)}):", "    total += {x} * {y}".format(**fields)]
        body += rng.choice([[], ["total = total / 3 + j"]])
        statements.append("total -= {x} * {y}".format(**fields))
    if shape == "prefaced":
        case.schedule = f"{case.schedule} prefaced;{case.schedule}"
        body += [f"for k in range({rng.choice(RANGES)}):", "    low += {x}".format(**fields)]
        body += [rng.choice(["    best = max(best, {y})", "    best += k", "    best = low * {y}"]).format(**fields)]
        statements.append("total += ({x} - low) * ({y} - best)".format(**fields))
    if shape == "in memory":
        body += rng.choice([[], ["out[g, i, j] = 0"]])
        body += ["for k in range(n):", "    out[g, i, j] += {x} * {y}".format(**fields)]
    elif shape == "nest":
        case.scalars["m"] = rng.choice([0, 1, 2, 3, 3, 4, 7])
        body += ["for p in range(n // max(m, 1)):", "    for q in range(m):"]
        body += indented(indented(["k = p * m + q", *statements]))
    else:
        body += [f"for k in range({rng.choice([*RANGES * 2, *SLANTED_RANGES, 'n + 1'])}):", *indented(statements)]
        if not is_product and rng.random() < 0.2:
            second = rng.choice(["low += {x} * {x}", "best = max(best, {y})", "at += int({x} > {y})"]).format(**fields)
            body += [f"for k in range({rng.choice(RANGES)}):", f"    {second}"]
    if shape != "in memory":
        body += [
            rng.choice(["out[g, i, j] = total + at", "out[g, i, j] += total - at", "if total != 0: out[g, i, j] = at"])
        ]
        body += [f"more[g, j, i] = {rng.choice(['min(low, best)', 'max(low, best)', 'low if idx % 2 else best'])}"]
    case.guard(guard, body)
    return case


def row_case(rng):
    case = Case(rng)
    h, n = rng.choice([1, 8, *rng.sample(range(2, 40), 3)]), random_length(rng) * rng.choice([1, 1, 4])
    case.scalars = {"h": h, "n": n, "lo": rng.choice([0, 1, 2, 5, n + 1])}
    guard = rng.choice([None, None, "i < h", "i < h", "i < h and ends[i] % 3 != 1"])
    case.threads = (h + rng.choice([0, 1, 9]) if guard else max(h - rng.choice([0, 0, 1]), 1),)
    case.lines = ["i = idx"]
    if guard and rng.random() < 0.3:
        case.threads, case.lines = (3, h // 3 + 1), ["i = idy * 3 + idx"]

    sharing = rng.choice(["none"] * 12 + ["same"] * 5 + ["overlap"])
    if sharing == "overlap":
        element, target = "a[{0}, {1}]", "z[i, k]"
        case.views["z"], wider = overlapping_views(rng, "a", [h, n], rng.choice([1, 4]))
        case.add("a", "f4", None, wider)
    elif sharing == "same":
        element = case.add_matrix("a", rng.choice(FLOATS), h, n)
        case.views["z"], target = case.views["a"], "z" + element[1:].format("i", "k")
    else:
        element = case.add_matrix("a", rng.choice(DTYPES), h, n)
        target = case.add_matrix("z", rng.choice(FLOATS), h, n).format("i", "k")
    case.stores_columns = target == "z[k, i]"
    case.add("v", rng.choice(DTYPES), (n,))
    case.add("out", rng.choice(["f4", "f8"]), (h, 5))
    case.add_indices("where", (h, n), n)
    case.add_indices("ends", (h,), n + 1)
    if rng.random() < 0.35:
        case.spoilt_row = rng.randrange(h)
        for bad in rng.choices([-1, n, n + 1, 30000, -30000], k=4):
            case.views["where"].of(case.buffers)[case.spoilt_row, rng.randrange(n)] = bad

    body, is_ragged, has_stored = [f"total, best, low, at = {rng.choice(STARTS)}"], False, False
    loops = rng.choice([1, 1, 2, 2, 3])
    for number in range(loops):
        stores = rng.random() < (0.6 if number == loops - 1 else 0.15)
        # Most of what would make the compiler decline is left out.
        is_free = not (stores or has_stored) or rng.random() < 0.05
        x = case.walked(element, "i") if is_free or sharing == "none" else case.as_float(element.format("i", "k"))
        gathers = is_free and rng.random() < (0.2 if case.spoilt_row is None else 0.8)
        y = case.as_float("v[where[i, k]]") if gathers else rng.choice([case.as_float("v[k]"), "1.25"])
        y = case.weighted(y, "i")
        choices = rng.choice([FOLDS, SELECTIONS, FOLDS + SELECTIONS + ROW_STATEMENTS * (2 if is_free else 0)])
        statements = rng.choices(choices, k=rng.choice([0, 0, 1] if stores else [1, 1, 2]))
        statements += [rng.choice(STORES)] if stores else []
        limits = rng.choice(RANGES + OWN_RANGES)
        is_ragged |= limits in OWN_RANGES
        body += [f"for k in range({limits}):", *indented(line.format(x=x, y=y, z=target) for line in statements)]
        body += rng.choices(BETWEEN[: -1 if stores or has_stored else None], k=rng.choice([0, 0, 1]))
        has_stored |= stores or body[-1].startswith("out")
    body += [ALL_RESULTS]
    case.guard(guard, body)
    case.schedule = row_schedule(rng, is_ragged)
    return case


def window_case(rng):
    case = Case(rng, schedule=window_schedule(rng))
    h, w, n = rng.choice([1, 1, rng.randint(2, 9)]), rng.choice([128, rng.randint(1, 300)]), random_length(rng)
    m = rng.choice([1, 1, 2, 3])
    case.scalars = {"h": h, "w": w, "n": n, "m": m, "lo": rng.choice([0, 1, 2, 5, n + 1])}
    guard = rng.choice([None, "i < h and j < w", "i < h and 3 <= j < w - 2", "i < h and j < w and (i + j) % 3 != 1"])
    surplus = rng.choice([0, 1, 7]) if guard else rng.choice([0] * 8 + [-1, 1])
    columns = max(w + surplus, 1)
    coordinates, case.threads = rng.choice([("idy, idx", (columns, h))] * 2 + [("idx, idy", (h, columns))])
    case.lines = [f"i, j = {coordinates}"]
    places = ["j + k"] * 4 + ["j - k + n - 1", "j - k", "min(max(j + k - 4, 0), w - 1)", "j + k + 1", "padded"]
    place, turned = rng.choice(places), rng.random() < 0.2
    case.add("a", rng.choice(DTYPES), (w + n - 1, h + m) if turned else (h + m, w + n - 1))
    element = "a[{1}, {0}]" if turned else "a[{0}, {1}]"
    case.add("b", rng.choice(DTYPES), (m, n))
    case.add("out", rng.choice(["f4", "f4", "f8"]), (h, w))
    case.add("more", "f4", (h, w))
    x = case.as_float(element.format("i + p", "j + k - 3" if place == "padded" else place))
    y = rng.choice(
        [case.as_float("b[p, k]"), case.as_float("b[p, n - 1 - k]"), case.as_float(element.format("i", "j"))]
    )
    x, y = case.weighted(x, "j", "j", "j", "i"), case.weighted(y, "j", "j", "p")
    statements = [rng.choice(FOLDS + SELECTIONS).format(x=x, y=y) for _ in range(rng.choice([1, 1, 2]))]
    if place == "padded":
        statements = ["if 0 <= j + k - 3 < w:", *indented(statements)]
    loop = [f"for k in range({rng.choice(['n'] * 4 + ['1, n', 'lo, n', '2, n - 1'])}):", *indented(statements)]
    if place == "j + k" and rng.random() < 0.5:
        limits = rng.choice(["max(j - lo, 0), min(j + n, w)", "max(0, j - n + 1), j + 1", "j, min(w, j + n - 2) + 1"])
        loop = [f"for q in range({limits}):", "    k = q - j", *(line.replace("[p, k]", "[p, 0]") for line in loop[1:])]
    body = [f"total, best, low, at = {rng.choice([*STARTS, 'out[i, j], 0.0, 0.0, 0'])}"]
    body += ["for p in range(m):", *indented(loop)] if rng.random() < 0.4 else ["p = 0", *loop]
    if rng.random() < 0.3:
        # Patches are for loops whose lengths are constants.
        body = [line.replace("range(m)", f"range({m})").replace("range(n)", f"range({min(n, 5)})") for line in body]
        sizes = f"patches {rng.choice([1, 2, 4])} {rng.choice([1, 2, 4])} 32 1"
        case.schedule = f"{sizes} nested;{sizes};{case.schedule}"
    body += ["out[i, j] = total + at", f"more[i, j] = {rng.choice(['min(low, best)', 'max(low, best)'])}"]
    case.guard(guard, body)
    return case


def bytes_case(rng):
    shape = f"{rng.choice(['1 1 64', '1 1 64', '1 2 64', '2 1 128'])} {rng.choice([2, 3])} 1"
    case = Case(
        rng, schedule=f"narrow {shape}{rng.choice(['', '', ' parts 2'])}{rng.choice(['', ' hopper'])};narrow {shape}"
    )
    h, w, n = (rng.choice([16, 48, rng.randint(2, 80)]) for _ in range(3))
    n *= rng.choice([1, 4])
    case.scalars, case.threads = {"h": h, "w": w, "n": n, "lo": rng.choice([0, 1, 5])}, (w + rng.choice([0, 3]), h)
    x, y = (case.add_matrix(name, rng.choice(["i1", "u1"]), rows, n) for name, rows in (("a", h), ("b", w)))
    for name in "ab":
        case.buffers[name].view("u1")[:] = np.random.default_rng(n).integers(0, 256, len(case.buffers[name]))
    case.add("out", rng.choice(["i4", "i8"]), (h, w))
    step = f"total += {x.format('i', 'k')} * {y.format('j', 'k')}"
    step = rng.choice([step, step, f"if i % 3 != 1: {step}", f"if k != j: {step}"])
    loop = [f"for k in range({rng.choice([*RANGES, 'i + 1'])}):", f"    {step}"]
    case.lines = ["i, j = idy, idx"]
    case.guard("j < w", [f"total = {rng.choice([0, -7])}", *loop, "out[i, j] = total"])
    return case


def add_own_rows(case, rng, h):
    """Starts a kernel with a thread for each of `h` rows, and gives its guard."""
    guard = rng.choice([None, "i < h", "i < h", "i < h and i % 3 != 1"])
    case.threads = (h + (rng.choice([0, 1, 9]) if guard else rng.choice([0] * 6 + [1])),)
    case.lines = ["i = idx"]
    case.add("out", rng.choice(["f4", "f8"]), (h, 4))
    return guard


def swept_case(rng):
    """Each thread visits every point, with an inner loop over the coordinates or without."""
    each = rng.choice(["1 1", "1 2", "2 2", "2 4", "4 1", "1 8"])
    has_inner = rng.random() < 0.7
    tiles = f"tiles {rng.choice(['4 8', '8 8', '4 16'])} {each} {rng.choice([1, 4, 8])} 1 1{rng.choice(STAGES)} swept"
    case = Case(rng, schedule=tiles if has_inner else f"threads xyz 32 1 1 {rng.choice([1, 1, 2])} 1 1")
    h, n, d = rng.choice([8, rng.randint(1, 70)]), random_length(rng), random_length(rng)
    case.scalars = {"h": h, "n": n, "d": d, "lo": rng.choice([0, 1, 2, 5, n + 1])}
    guard = add_own_rows(case, rng, h)
    case.add("a", rng.choice(DTYPES), (h, d))
    case.add("b", rng.choice(DTYPES), (n, d + rng.choice([0] * 9 + [-1]) * (d > 1)))
    case.add("v", rng.choice(DTYPES), (n,))
    case.add("z", "f4", (h, n))
    x, y = case.weighted(case.as_float("a[i, c]"), "i", "c"), case.weighted(case.as_float("b[k, c]"), "c", "c", "i")
    term = rng.choice([f"({x} - {y}) ** 2", f"{x} * {y}", f"abs({x} - {y}) * c + k", f"{x} * low + {y}"][: 3 + (d < 9)])
    inner = [f"s = {rng.choice(['0.0', '0.0', case.as_float('v[k]'), 'z[i, k]'])}"]
    inner += (
        [f"for c in range({rng.choice(['d', 'd', '1, d'])}):", f"    s += {term}"]
        if has_inner
        else ["c = 0", f"s += {term}"]
    )
    stores = ["z[i, k] = s - total", "z[i, k] += s"] if has_inner else []
    steps = rng.choices([*FOLDS, *SELECTIONS, *stores, "at += int(s / 3 + 0.5)", "total += 1 / math.sqrt(abs(s))"], k=2)
    step = [*inner, *(line.format(x="s", y=case.as_float("v[k]")) for line in steps[: rng.choice([1, 2])])]
    step = rng.choice([step, step, ["if k == i:", "    continue", *step], ["if i != k:", *indented(step)]])
    loop = [f"for k in range({rng.choice(RANGES)}):", *indented(step)]
    case.guard(guard, [f"total, best, low, at = {rng.choice(STARTS)}", *loop, ALL_RESULTS])
    return case


def nest_case(rng):
    """Each thread has a plane of its own, which it walks by two loops."""
    case = Case(rng, schedule=row_schedule(rng, False))
    h, m, n = rng.randint(1, 12), rng.randint(1, 9), rng.choice([4, 8, rng.randint(1, 20)])
    case.scalars = {"h": h, "m": m, "n": n}
    guard = add_own_rows(case, rng, h)
    case.add("a", rng.choice(FLOATS), (h, m, n))
    case.add("z", "f4", (h, m, n + rng.choice([0, 0, 1])))
    body = [f"total, best, low, at = {rng.choice(STARTS)}"]
    for lines in (FOLDS + SELECTIONS, STORES):
        target = rng.choice(["z[i, p, k]"] * 4 + ["z[i, 0, k]", "z[i, m - 1 - p, k]", "z[i, (p + k) % m, k]"])
        limits = rng.choice([("a.shape[1]", "a.shape[2]")] * 3 + [("m", "n"), ("1, m", "a.shape[2]"), ("m", "1, n")])
        step = rng.choice(lines).format(x="a[i, p, k]", y=rng.choice(["1.25", "1.25", "a[i, 0, k]"]), z=target)
        body += [f"for p in range({limits[0]}):", f"    for k in range({limits[1]}):", f"        {step}"]
    case.guard(guard, [*body, ALL_RESULTS])
    return case


def schedule_case(rng):
    cases = (
        [table_case] * 4 + [row_case] * 3 + [window_case, window_case, swept_case, swept_case, nest_case, bytes_case]
    )
    return rng.choice(cases)(rng)
