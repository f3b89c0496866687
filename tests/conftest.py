import pytest
from matplotlib.figure import Figure

import spikeising as si
from spikeising.batch import study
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


@pytest.fixture
def batch_in_this_process(monkeypatch):
    """A batch starts no workers, each of which would take seconds to import the package."""
    monkeypatch.setattr(
        study, "run_locally", lambda tasks, _: ((number, task()) for number, task in tasks.items())
    )
