"""Settings for the tests and for the examples in docstrings."""

import os
import sys

import matplotlib
import pytest
from hypothesis import settings
from threadpoolctl import threadpool_limits

# Tests run side by side, so BLAS's idle threads would only spin.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
threadpool_limits(1, "blas")
matplotlib.use("Agg")
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=100)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def close_figures():
    yield
    if pyplot := sys.modules.get("matplotlib.pyplot"):
        pyplot.close("all")
