"""A slice of benchmarks/frozen.py, whose numbers were recorded with release 0.13.0."""

import json
from pathlib import Path

import pytest

from benchmarks.frozen import cases, changed, numbers

FROZEN = json.loads((Path(__file__).parent / "frozen.json").read_text())


@pytest.mark.parametrize("case", FROZEN)
def test_the_numbers_are_those_that_were_recorded(case):
    # Covariances are summed in single precision, which differs between processors.
    assert changed(FROZEN[case], numbers(cases()[case]), tolerance=1e-3) == []
