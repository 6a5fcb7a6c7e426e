"""Short programs that multiply themselves are refused, under a cap on time and memory, with the cause."""

import resource
import subprocess

import pytest


def lines(pattern, count):
    """`pattern` for each `i` below `count`; `j` is the next number, and `pad` is `i` spaces."""
    return "".join(pattern.format(i=i, j=i + 1, pad=" " * i) + "\n" for i in range(count))


def program(body, helpers=""):
    indented = "".join(f" {line}\n" for line in body.splitlines())
    imports = "import cudapy as cp\nfrom cudapy import cuda\n"
    return f"{imports}{helpers}# k : void (int n, double* x)\ndef k(n, x):\n{indented}"


def capped():
    resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))
    resource.setrlimit(resource.RLIMIT_CPU, (150, 150))


@pytest.fixture
def translate(translate_command):
    def run(source):
        line = [translate_command, "-", "--emit", "ir"]
        return subprocess.run(line, input=source, capture_output=True, text=True, preexec_fn=capped, timeout=900)

    return run


def doubling_lambdas(count):
    return program("f0 = lambda v: v + x[0]\n" + lines("f{j} = lambda v: f{i}(f{i}(v))", count) + f"x[0] = f{count}(n)")


def loops_over_pairs(depth, statement="x[n] += 1"):
    return program(lines("{pad}for a{i} in (1, 2):", depth) + " " * depth + statement)


def relayed_type(count):
    shift = lines(" a{i} = a{j}", count) + f" a{count} = v\n"
    return program(lines("a{i} = 0", count + 1) + "for v in x:\n" + shift + "x[0] = a0")


def jumps_with_tuple(items):
    return program(
        f"t = (n,) * {items}\nfor v in x:\n t = t[::-1]\n" + lines(" if v > {i}: break", 300) + "x[0] = t[0]"
    )


def tuple_searches(items):
    return program(f"x[0] = (n,) * {items} in ((1,),) * {items}")


def chosen_words(count):
    return program("w = 'a' if n else 'b'\nprint(" + "w, " * count + ")")


def doubling_string(count):
    return program("s = 'ab'\n" + lines("s = s + s", count) + "print(s)")


def copied_slices(depth):
    return loops_over_pairs(depth, "x[n:] = x[:n]")


def ladder_of_helpers(count):
    helpers = "def f0(v): return v\n" + lines("def f{j}(v): return f{i}(v) + 1", count)
    return program(lines("x[0] = f{i}(x[0])", count), helpers)


def local_arrays(count):
    use = "t = cuda.local.array(10_000, cp.float64); t[n] = n; x[0] = t[1]"
    return program(lines(use, count) + "f(n, x)\nf(n, x)", f"def f(n, x): {use}\n")


@pytest.mark.parametrize(
    ("make", "within", "past", "cause"),
    [
        (doubling_lambdas, 14, 50, "code is copied too many times"),
        (relayed_type, 500, 4000, "take too many rounds to settle"),
        (jumps_with_tuple, 1000, 30_000, "too many branches and jumps"),
        (tuple_searches, 1000, 30_000, "tuples, records or strings are copied"),
        (chosen_words, 13, 40, "too many combinations of strings"),
        (doubling_string, 20, 60, "text is too large"),
        (copied_slices, 8, 16, "expands to"),
        (local_arrays, 5, 500, "local arrays take 32560000 bytes"),
    ],
    ids=lambda value: getattr(value, "__name__", ""),
)
def test_growth_is_refused_with_its_cause(translate, make, within, past, cause):
    accepted = translate(make(within))
    assert accepted.returncode == 0, accepted.stderr
    refused = translate(make(past))
    assert refused.returncode == 1
    assert cause in refused.stderr and "help:" in refused.stderr


def test_a_mistake_in_every_copy_is_no_slower(translate):
    assert translate(loops_over_pairs(29, "if n: x[0] = misspelt")).returncode == 1


@pytest.mark.parametrize("source", [loops_over_pairs(16), ladder_of_helpers(1000)], ids=["loops", "ladder"])
def test_large_code_within_the_limits_is_translated(translate, source):
    assert translate(source).returncode == 0


def test_local_arrays_that_only_the_cpu_has_room_for_get_a_warning(translate):
    alone = translate(local_arrays(10))
    assert alone.returncode == 0 and "warning: with this array, the local arrays take 560000 bytes" in alone.stderr
    for cooperation in ("cuda.syncthreads()", "cuda.shared.array(4, cp.float64)[0] = n"):
        refused = translate(f"{local_arrays(10)} {cooperation}\n")
        assert refused.returncode == 1 and "local arrays take 720000 bytes" in refused.stderr
