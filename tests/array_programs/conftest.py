"""Seeds for the property tests. Each costs a few kernels, so there are fewer of them than of random kernels."""

import numpy as np
import pytest


def pytest_generate_tests(metafunc):
    if "case_seed" in metafunc.fixturenames:
        first, count = metafunc.config.getoption("first_seed"), metafunc.config.getoption("random_kernels")
        metafunc.parametrize("case_seed", range(first, first + max(count // 4, 1)))


@pytest.fixture
def case_rng(case_seed):
    return np.random.default_rng(case_seed)
