"""Settings for the tests and for the examples in docstrings."""

import gc
import os
import subprocess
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
# Looking for cycles this seldom saves a tenth of the time, most of it in compiling.
gc.set_threshold(50_000, 20, 100)


@pytest.hookimpl(tryfirst=True)
def pytest_sessionstart(session):
    """Compile on both cores before the workers start."""
    if getattr(session.config.option, "numprocesses", None):
        command, root = [sys.executable, "-m", "tests.warm_up"], session.config.rootpath
        for each in [subprocess.Popen([*command, part], cwd=root) for part in ("replay", "others")]:
            each.wait()


@pytest.fixture(autouse=True)
def close_figures():
    yield
    if pyplot := sys.modules.get("matplotlib.pyplot"):
        pyplot.close("all")
