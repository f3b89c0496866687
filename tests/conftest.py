import pytest
from matplotlib.figure import Figure

import spikeising as si
from tests.recordings import SAMPLE


@pytest.fixture(scope="session")
def sample():
    return si.read(SAMPLE)


@pytest.fixture(scope="session")
def sample_result(sample):
    return si.detect_replay(sample, rng=0)


@pytest.fixture
def unrendered(monkeypatch):
    """Figures are made but not turned into pixels, which takes most of a report's time."""
    monkeypatch.setattr(Figure, "savefig", lambda _, file, **__: file.write(b"image"))
