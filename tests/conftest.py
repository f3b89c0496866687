import pytest

import spikeising as si
from tests.recordings import SAMPLE


@pytest.fixture(scope="session")
def sample():
    return si.read(SAMPLE)


@pytest.fixture(scope="session")
def sample_result(sample):
    return si.detect_replay(sample, rng=0)
