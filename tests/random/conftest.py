"""Seeds for the random kernels, a way to compile their text as a user's module, and a tally of their outcomes."""

from collections import Counter

import pytest


def pytest_generate_tests(metafunc):
    if "seed" in metafunc.fixturenames:
        first = metafunc.config.getoption("first_seed")
        count = metafunc.config.getoption("random_kernels") // getattr(metafunc.module, "COST_OF_A_SEED", 1)
        metafunc.parametrize("seed", range(first, first + max(count, 1)))


@pytest.fixture
def load_kernel(tmp_path_factory, request):
    """From a module's text to its function `kernel`. The text is printed, for pytest to show on failure."""

    def load(source):
        print("\n".join(f"{number:3} {line}" for number, line in enumerate(source.splitlines(), 1)))
        path = tmp_path_factory.getbasetemp() / f"{request.node.name}_{hash(source)}.py"
        path.write_text(source)
        names = {"__name__": "random_kernel"}
        exec(compile(source, path, "exec"), names)
        return names["kernel"]

    return load


@pytest.fixture
def outcome_counts(request):
    """What a test counts here is added up over the run, and printed at its end."""
    counts = Counter()
    yield counts
    request.node.user_properties.append(("outcome_counts", dict(counts)))


def pytest_terminal_summary(terminalreporter):
    totals = Counter()
    for report in terminalreporter.getreports(""):
        totals.update(dict(report.user_properties).get("outcome_counts", {}))
    for outcome, count in sorted(totals.items()):
        terminalreporter.write_line(f"{count:8} random {outcome}")
