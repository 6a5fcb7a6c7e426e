"""Large and deep source, under caps on memory, processor time and stack."""

import re
import resource

import pytest


def small_stack():
    resource.setrlimit(resource.RLIMIT_STACK, (128 << 10, 128 << 10))


def capped():
    resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))
    resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
    small_stack()


def kernel_of(body):
    return f"# k : void (int n, int* x)\ndef k(n, x):\n{body}\n"


def sum_of(terms):
    return kernel_of(" x[0] = n" + " + x[1]" * terms)


def chain_of(branches):
    return kernel_of(" if n < 0: pass\n" + "".join(f" elif n == {i}: x[0] = {i}\n" for i in range(branches)))


def blocks_of(levels):
    return kernel_of("".join(" " * i + f"if n > {i}:\n" for i in range(1, levels)) + " " * levels + "x[0] = 1")


def calls_of(depth):
    helpers = "".join(f"def f{i + 1}(n): return f{i}(n) + 1\n" for i in range(depth))
    return "def f0(n): return n\n" + helpers + kernel_of(f" x[0] = f{depth}(n)")


@pytest.mark.parametrize(
    ("make", "within", "past"),
    [
        (sum_of, 990, 100_000),
        (chain_of, 990, 20_000),
        (blocks_of, 95, 200),
        (calls_of, 150, 5_000),
        (lambda n: kernel_of(" x[0] = " + "abs(" * n + "n" + ")" * n), 190, 100_000),
        (lambda n: kernel_of(" x[0] = 1") + "#" * n, 1 << 20, 9 << 20),
    ],
    ids=["sum", "elif", "blocks", "calls", "brackets", "size"],
)
def test_a_limit_is_above_real_use_and_refuses_clearly(command, make, within, past):
    assert "launch_k" in command(make(within), preexec_fn=capped).stdout
    error = command(make(past), status=1, preexec_fn=capped).stderr
    assert re.search("the limit is|more than", error) and len(error) < 10_000


def names(count, separator):
    return separator.join(f"a{i}" for i in range(count))


LONG_TEXT = repr("x" * 2_000_000)


# Each has two large parts, and work or memory that grew with their product would pass the caps.
@pytest.mark.parametrize(
    "host_code",
    [
        lambda: f"{names(5000, ' = ')} = {LONG_TEXT}",
        lambda: f"text = {LONG_TEXT}; {names(30_000, ', ')} = f()",
        lambda: f"T = ({'1,' * 30_000})\ndef f():\n    return [{'T,' * 30_000}]",
        lambda: "from numpy import *\n" * 30_000,
    ],
    ids=["targets", "columns", "mentions", "stars"],
)
def test_large_host_code_is_passed_over(command, host_code):
    assert "launch_k" in command(kernel_of(" x[0] = 1") + host_code(), preexec_fn=capped).stdout


def test_helpers_that_double_are_not_all_left_to_be_inlined(command):
    def count_kept_apart(depth):
        helpers = "".join(f"def f{i + 1}(n): return f{i}(n) * f{i}(n + 1)\n" for i in range(depth))
        text = command("def f0(n): return n\n" + helpers + kernel_of(f" x[0] = f{depth}(n)")).stdout
        return len(set(re.findall(r"__noinline__ \w+ (f\d+)_", text)))

    assert count_kept_apart(5) == 0
    assert 4 <= count_kept_apart(50) <= 10


def test_the_deepest_code_compiles_on_a_thread_with_a_small_stack(script):
    texts = [
        sum_of(990),
        chain_of(300),
        calls_of(150),
        kernel_of(" x[0] = " + "abs(" * 190 + "n" + ")" * 190),
        "def f(a=1" + " + 1" * 990 + "): return a\n" + kernel_of(" x[0] = f()"),
    ]
    program = script(
        f"TEXTS = {texts!r}\n",
        """
        import threading

        STEP = 3

        def add_step(x):
            x[idx] += STEP

        def misspelt(x):
            x[idx] += STEPP

        def work():
            print([cp.translate(text).count("__global__") for text in TEXTS])
            x = np.zeros(2)
            cp.compile(add_step)(2)(x)
            print(x.tolist())
            try:
                cp.compile(misspelt)(2)(x)
            except cp.CompileError as error:
                print("`STEP`" in str(error))

        threading.stack_size(128 << 10)
        thread = threading.Thread(target=work)
        thread.start()
        thread.join()
        """,
    )
    assert program.run()[0].splitlines() == ["[1, 1, 1, 1, 1]", "[3.0, 3.0]", "True"]


@pytest.mark.nvrtc
def test_nvrtc_has_room_for_deep_code_when_the_stack_is_small(command):
    assert ".entry" in command(chain_of(120), "--emit", "ptx", preexec_fn=small_stack).stdout
