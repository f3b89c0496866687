"""The record of which units were read, by their quality labels."""

from collections.abc import Mapping
from typing import NamedTuple


class QualityFilter(NamedTuple):
    """The rule that chose the units on reading, and how many of each label it kept and left out."""

    rule: str
    kept: Mapping[str, int]
    left_out: Mapping[str, int]

    def __str__(self) -> str:
        kept, left_out = (counted(each) for each in (self.kept, self.left_out))
        return f"Quality filter: {self.rule}. Kept {kept}; left out {left_out}."


def counted(counts: Mapping[str, int]) -> str:
    """Counts in words, such as "3 good, 2 mua"."""
    return ", ".join(f"{n} {label}" for label, n in counts.items()) or "none"
