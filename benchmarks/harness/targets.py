"""The speed targets, each as a figure computed from the results."""

from statistics import geometric_mean

from harness.tables import render, with_tuned
from kernels.cases import AWKWARD, COOPERATIVE, DESIGN, FIELDS, PLAIN
from kernels.jobs import JOBS, VERSIONS
from kernels.varied import PROGRAMS
from suites import command, debugging, functions, gradients, middle, small_arrays

AT_MOST, AT_LEAST = "<=", ">="
TARGET_COLUMNS = ["suite", "figure", "measured", "target", "verdict"]
ATOMIC = "histogram", "atomic_sum"  # Their gains are so large that they would swamp a mean.
# The cases of each suite's geometric mean. That of `expert` has one float16 product, not both.
IN_MEAN = {suite: [name for name in names if name != "gemm_f16_a_bt"] for suite, names in JOBS.items()}


def figure(suite, item, key):
    return lambda results: results[suite][item][key]


def ratio(suite, item, top, bottom):
    return lambda results: results[suite][item][top] / results[suite][item][bottom]


def mean_of(figures):
    return lambda results: geometric_mean(compute(results) for compute in figures)


def speedup(suite, items, peer):
    return mean_of([ratio(suite, item, peer, "cudapy") for item in items])


def worst(choose, figures):
    """The worst of some named figures, with its name."""
    return lambda results: choose((compute(results), name) for name, compute in figures.items())


def over_expert(names, suite="expert", column="cudapy"):
    return {name: ratio(suite, name, column, "expert") for name in names}


def mean_over_expert(suite, column):
    return mean_of(over_expert(IN_MEAN[suite], suite, column).values())


def least_gain_on_numba(suite):
    """Among the cases that numba-cuda can run."""

    def compute(results):
        records = {name: results[suite][name] for name in JOBS[suite]}
        gains = [(record["numba"] / record["cudapy"], name) for name, record in records.items() if "numba" in record]
        if not gains:
            raise KeyError("numba")
        return min(gains)

    return compute


def mean_targets():
    for suite, names in IN_MEAN.items():
        bounds = (1.6, 1.2, 1.1) if suite == "expert" else (1.9, None, 1.35)
        for (version, (column, _)), bound in zip(VERSIONS.items(), bounds, strict=True):
            cases = f"{len(names)} {suite} cases" + ("" if version == "default" else f", {version}")
            mean = mean_over_expert(suite, column)
            yield f"{cases} / expert, geometric mean", mean, AT_MOST if bound else None, bound


def expert_targets():
    products = "gemm_f32", "gemm_odd", "gemm_a_bt", "gemm_batched", "gemm_bias_relu"
    rows = "softmax_128", "softmax_4096", "layer_norm", "log_sum_exp", "matvec", "batch_norm_stats"
    groups = {
        "float32 product, distance or covariance": ((*products, "covariance", "distances_l2", "min_plus"), 1.4),
        "softmax, norm or sum along an axis": (rows, 1.3),
        "window or filter": ([name for name, family in JOBS["expert"].items() if family == "windows"], 1.3),
    }
    for label, (names, bound) in groups.items():
        yield f"worst {label} / expert", worst(max, over_expert(names)), AT_MOST, bound
    singles = {
        "gemm_f32": ("square float32 product", 1.2),
        "gemm_f64": ("float64 product", 1.4),
        "conv3x3": ("3x3 convolution", 2),
        "spmv_skewed": ("skewed sparse rows", 2),
        "gemm_f16": ("float16 product", 18),
        "few_long_rows": ("64 long rows", 45),
        "n_body": ("n-body", 4.7),
    }
    for name, (label, bound) in singles.items():
        yield f"{label} / expert", ratio("expert", name, "cudapy", "expert"), AT_MOST, bound
    for suite, names in JOBS.items():
        yield f"{suite} cases: least speed-up on numba-cuda", least_gain_on_numba(suite), AT_LEAST, 0.95
        first_calls = {name: figure(suite, name, "first_ms") for name in names}
        yield f"{suite} cases: worst first call, ms", worst(max, first_calls), AT_MOST, 600


def reorder_targets():
    singles = {
        "gemm_f16": ("float16 product", "reorder", 1.5),
        "gemm_f16_a_bt": ("float16 a @ b.T", "reorder", 1.5),
        "few_long_rows": ("64 long rows", "reorder", 1.15),
        "softmax_4096": ("softmax, rows of 4096", "reorder", 0.8),
        "layer_norm": ("layer norm", "reorder", 0.8),
        "n_body": ("n-body", "fastmath", 1.2),
    }
    for name, (label, column, bound) in singles.items():
        yield f"{label}, {column} / expert", ratio("expert", name, column, "expert"), AT_MOST, bound


def tuning_targets():
    for suite, names in JOBS.items():
        for version, (column, _) in VERSIONS.items():
            mean = mean_of([ratio(f"{suite}_tuned", name, column, f"{column}_tuned") for name in names])
            yield f"{suite} cases, {version}: untuned / tuned, geometric mean", mean, AT_MOST, 1.1
            seconds = {name: figure(f"{suite}_tuned", name, f"{column}_tune_s") for name in names}
            yield f"{suite} cases, {version}: longest tune, s", worst(max, seconds), AT_MOST, 10


def gradient_targets():
    def over(key, names=gradients.KERNELS):
        return {name: ratio("gradients", name, "pullback", key) for name in names}

    over_warp = over("warp", [name for name in gradients.KERNELS if name not in ("column_product", "softmax")])
    yield "pullback / vjp, geometric mean", mean_of(over("vjp").values()), AT_MOST, 3
    yield "worst pullback / vjp", worst(max, over("vjp")), AT_MOST, 6
    yield "pullback / Warp on an H200, geometric mean", mean_of(over_warp.values()), AT_MOST, 0.33
    yield "worst pullback / Warp on an H200", worst(max, over_warp), AT_MOST, 1
    yield "pullback / PyTorch, geometric mean", mean_of(over("torch").values()), AT_MOST, 0.5
    yield "pullback of a product / PyTorch", over("torch")["matmul"], AT_MOST, 1.5
    yield "gradient of 10,000 steps with checkpoints, GB", figure("gradients", "checkpoints", "peak_gb"), AT_MOST, 2


def throughput_targets():
    first_eleven = [name for name in DESIGN if name not in ATOMIC]
    floors = {"saxpy": 1.05, "threshold": 1.05, "grey": 1.1, "stencil": 1.1, "swapped": 1.1}
    floors |= {"transpose": 1.2, "erosion": 2.2, "histogram": 2, "atomic_sum": 2}
    for name, bound in floors.items():
        yield f"{name} / memory floor", ratio("design", name, "cudapy", "floor"), AT_MOST, bound
    yield "histogram with += / with atomic.add", ratio("design", "histogram", "by_update", "cudapy"), AT_MOST, 1.02
    yield "first eleven: speed-up on numba-cuda", speedup("design", first_eleven, "numba"), AT_LEAST, 2.2
    yield "first eleven: on numba-cuda, float32 literals", speedup("design", first_eleven, "numba_f32"), None, None
    yield "first eleven: on cupyx.jit", speedup("design", first_eleven, "cupyx"), None, None
    yield "first eleven: on CUDA C", speedup("design", first_eleven, "cuda_c"), AT_LEAST, 1.55
    yield "matmul: speed-up on CUDA C", speedup("design", ["matmul"], "cuda_c"), AT_LEAST, 3
    yield "other fields: speed-up on CUDA C", speedup("fields", FIELDS, "cuda_c"), AT_LEAST, 1.5
    yield "awkward sizes: speed-up on CUDA C", speedup("awkward", AWKWARD, "cuda_c"), AT_LEAST, 1.25
    for suite, cases in {"design": DESIGN, "fields": FIELDS, "awkward": AWKWARD}.items():
        speedups = {name: speedup(suite, [name], "cuda_c") for name in cases}
        yield f"least speed-up on CUDA C, {suite}", worst(min, speedups), AT_LEAST, 0.95
    pairs = [(name, size) for name in middle.ITEMS for size in middle.SIZES if name not in ATOMIC]
    gains = {f"{name}, {size}": ratio("middle", name, f"cuda_c_{size}", f"cudapy_{size}") for name, size in pairs}
    yield "everyday sizes: speed-up on CUDA C, without atomics", mean_of(gains.values()), None, None
    yield "everyday sizes: least speed-up on CUDA C", worst(min, gains), None, None
    gains = {name: speedup("varied", [name], "numba") for name in PROGRAMS}
    yield f"{len(gains)} varied programs: speed-up on numba-cuda", mean_of(gains.values()), None, None
    yield "varied programs: least speed-up on numba-cuda", worst(min, gains), None, None
    for name in COOPERATIVE:
        yield f"{name} / CUDA C", ratio("cooperative", name, "cudapy", "cuda_c"), AT_MOST, 1.25
        yield f"{name}, unchecked / CUDA C", ratio("cooperative", name, "unchecked", "cuda_c"), AT_MOST, 1.05
        yield f"{name}, unchecked / numba-cuda", ratio("cooperative", name, "unchecked", "numba"), AT_MOST, 1


def overhead_targets():
    launches = {name: ratio("launch", name, "cudapy_us", "c_loop_us") for name in PLAIN}
    yield "warm launch / C loop", launches["saxpy"], AT_MOST, 1.2
    yield "worst launch at 1,000 threads / C loop", worst(max, launches), AT_MOST, 1.2
    yield "first call, ms", figure("first_call", "small_saxpy", "ms"), AT_MOST, 100
    yield "first call: cudapy's compiler, ms", figure("compile", "saxpy", "first_ms"), AT_MOST, 1
    first_calls = {name: figure("first_call", name, "ms") for name in PLAIN}
    yield "worst first call of a tuned kernel, ms", worst(max, first_calls), AT_MOST, 600
    yield "imports to first result / CuPy", ratio("startup", "saxpy", "cudapy_s", "cupy_s"), AT_MOST, 0.7
    yield "NVRTC libraries loaded on a warm cache", figure("startup", "saxpy", "nvrtc_loaded"), AT_MOST, 0
    for item in ("launches", "arrays"):
        for side in ("host", "device"):
            yield f"{item}: growth of {side} memory, MB", figure("memory", item, f"{side}_mb"), AT_MOST, 2
    for name in ("saxpy", "mandelbrot"):
        yield f"CPU device: {name} / threaded C++", ratio("cpu", name, "cudapy_ms", "cpp_ms"), AT_MOST, 1.3
    yield "CPU device: first call, ms", figure("cpu", "saxpy", "first_call_ms"), AT_MOST, 500
    for key, label in {"first_ms": "time", "peak_mb": "memory"}.items():
        yield f"compile {label}, 10,000 / 1,000 statements", growth(key), AT_MOST, 15


def primitive_targets():
    yield "cp.reduce / memory floor", ratio("primitives", "reduce", "cudapy", "floor"), AT_MOST, 1.1
    for name, bound in {"scan_int32": 1.2, "filter": 1.2, "scan_float32": 1.6}.items():
        yield f"{name} / CUB", ratio("primitives", name, "cudapy", "cub"), AT_MOST, bound
    for name in ("product", "inverse"):
        yield f"matrix {name} / CuPy", ratio("primitives", name, "cudapy", "cupy"), AT_MOST, 1.05


def function_targets():
    for name in functions.SORTS:
        yield f"{name} / CuPy", ratio("functions", name, "cudapy", "cupy"), AT_MOST, 1.3
    others = {name: ratio("functions", name, "cudapy", "cupy") for name in functions.RANDOM | functions.OTHERS}
    yield f"{len(others)} other NumPy functions / CuPy, geometric mean", mean_of(others.values()), AT_MOST, 1
    yield "worst other NumPy function / CuPy", worst(max, others), AT_MOST, 1.5


def small_array_targets():
    for name in small_arrays.SMALL:
        yield f"{name} on small arrays / in scalars", ratio("small_arrays", name, "arrays", "scalars"), AT_MOST, 1.05
        yield f"{name} on small arrays: local memory, bytes", figure("small_arrays", name, "local_bytes"), AT_MOST, 0
    rows = {name: ratio("small_arrays", name, "arrays", "scalars") for name in small_arrays.ROWS}
    yield "worst softmax or layer norm by view expressions / by loops", worst(max, rows), AT_MOST, 1.1


def interop_targets():
    yield "launch on torch tensors / on our own", ratio("interop", "torch_launch", "torch_us", "own_us"), AT_MOST, 1.5
    yield "kernel in a replayed graph / from C", ratio("interop", "graph", "cudapy_us", "c_us"), AT_MOST, 1.2
    for item, (way, bound) in {"to_device": ("to the device", 3), "to_host": ("back", 2)}.items():
        yield f"512 MB {way}: speed-up on CuPy", ratio("interop", item, "cudapy_gb_s", "cupy_gb_s"), AT_LEAST, bound


def operator_targets():
    for name, label in {"add": "one operator", "sum": "sum", "fused": "fused expression"}.items():
        yield f"{label} / memory floor", ratio("operators", name, "cudapy", "floor"), AT_MOST, 1.1
    yield "fused expression: speed-up on CuPy's operators", speedup("operators", ["fused"], "cupy"), AT_LEAST, 4
    yield "operator on 1,000 elements / CuPy", ratio("operators", "small_add", "cudapy_us", "cupy_us"), AT_MOST, 1


def application_targets():
    ways = {"_gpu": "kernels on the GPU", "": "kernels from Python", "_host": "host to host"}
    for suffix, way in ways.items():
        gain = ratio("applications", "motion", f"numba{suffix}", f"cudapy{suffix}")
        yield f"motion detection, {way}: speed-up on numba-cuda", gain, AT_LEAST, 2
    convolution = ratio("applications", "convolution", "cudapy", "cuda_c")
    yield "plain convolution / shared-memory CUDA C", convolution, AT_MOST, 1.25


def debugging_targets():
    costs = {name: figure("debugging", name, "debugging/off") for name in debugging.ITEMS}
    yield "worst kernel under debugging / with the optimiser off", worst(max, costs), AT_MOST, 30
    costs = {name: figure("standing_check", name, "checked/unchecked") for name in debugging.SHARED}
    yield "CPU device: worst kernel with its shared memory checked / unchecked", worst(max, costs), AT_MOST, 2


def command_targets():
    for name in command.LAUNCHES:
        yield f"{name} through enqueue_ / from Python", ratio("command", name, "enqueue", "python"), AT_MOST, 1.05
    overheads = {name: ratio("command", name, "enqueue_us", "bare_us") for name in command.OVERHEADS}
    yield "warm enqueue_ / cudaLaunchKernel", worst(max, overheads), AT_MOST, 1.2
    yield "saxpy with --plain: lines", figure("command", "plain_text", "lines"), AT_MOST, 199
    yield "saxpy with --plain: lines of its kernel", figure("command", "plain_text", "kernel_lines"), AT_MOST, 14


def growth(key):
    return lambda results: results["compile"]["10000"][key] / results["compile"]["1000"][key]


def suite_of(compute):
    """A figure comes from one suite, which is the first key that it looks up."""
    try:
        compute({})
    except KeyError as error:
        return error.args[0]


def target_row(results, label, compute, relation, bound):
    suite, target = suite_of(compute), relation and f"{relation} {bound}"
    try:
        value = compute(results)
    except (KeyError, ZeroDivisionError):
        return [suite, label, None, target, "not measured"]
    if isinstance(value, tuple):
        value, label = value[0], f"{label} ({value[1]})"
    if relation is None:
        return [suite, label, value, None, None]
    met = value <= bound if relation == AT_MOST else value >= bound
    return [suite, label, value, target, "met" if met else "MISSED"]


def target_rows(results):
    """A row of TARGET_COLUMNS for every target. `results` has been through `with_tuned`."""
    targets = (
        *mean_targets(),
        *expert_targets(),
        *reorder_targets(),
        *tuning_targets(),
        *gradient_targets(),
        *throughput_targets(),
        *operator_targets(),
        *primitive_targets(),
        *function_targets(),
        *small_array_targets(),
        *overhead_targets(),
        *interop_targets(),
        *application_targets(),
        *debugging_targets(),
        *command_targets(),
    )
    return [target_row(results, *target) for target in targets]


def target_table(results):
    """The targets of the suites in `results`."""
    results = with_tuned(results)
    return render(TARGET_COLUMNS, [row for row in target_rows(results) if row[0] in results])
