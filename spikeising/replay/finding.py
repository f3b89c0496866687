"""From a p-value to a verdict."""

from typing import Literal, TypeVar

import numpy as np

from spikeising.replay.design import LEVEL

Finding = TypeVar("Finding", bound=str)


def verdict_of(p_value: float, finding: Finding) -> Finding | Literal["not detected", "untestable"]:
    """The test's `finding`, if the p-value passes; NaN stands for no test."""
    if np.isnan(p_value):
        return "untestable"
    return finding if p_value <= LEVEL else "not detected"
