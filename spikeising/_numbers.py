"""Numbers as people write them: with a decimal point or comma, and with marks between thousands."""

import math
import re
import unicodedata
from collections.abc import Iterable

from spikeising.errors import InputError

_NUMBER = {
    decimal: re.compile(
        rf"[-+]?(([1-9]\d{{0,2}}([{thousands} '’]\d{{3}})+|\d+)([{decimal}]\d*)?|[{decimal}]\d+)"
        r"([eE][-+]?\d+)?"
    )
    for decimal, thousands in (".,", ",.")
}
_MISSING = re.compile(r"|nan?|#?n/a|null|#[\w/]+[!?]", re.IGNORECASE)


def is_number(text: str) -> bool:
    """Whether text is a number with either decimal mark."""
    return bool(_readings(text))


def is_missing(text: str) -> bool:
    """Whether text stands for no value, as "NA" does."""
    return _MISSING.fullmatch(text.strip()) is not None


def shown_marks(texts: Iterable[str]) -> set[str]:
    """The decimal marks of those numbers that can be read in only one way."""
    return {mark for each in map(_readings, texts) if len(each) == 1 for mark in each}


def read_number(text: str, decimal: str | None = None, *, doubt_points: bool = False) -> float:
    """The number that text spells, or NaN if it spells none.

    Unless the `decimal` mark is known, "1,234" is refused. With `doubt_points`, so is "1.234".

    Examples
    --------
    >>> read_number("2,5E-02"), read_number("30 000"), read_number("30,000", ".")
    (0.025, 30000.0, 30000.0)
    """
    readings = _readings(text)
    if decimal is not None:
        return readings.get(decimal, math.nan)
    if len(set(readings.values())) < 2 or not ("," in text or doubt_points):
        return next(iter(readings.values()), math.nan)
    small, large = sorted(readings.values(), key=abs)
    raise InputError(
        f"The {'comma' if ',' in text else 'point'} could mark decimals or thousands in "
        f"{text.strip()!r}. Write {large:.0f} or {small:.4f}."
    )


def _readings(text: str) -> dict[str, float]:
    """The value under each decimal mark that fits, the point first."""
    text = unicodedata.normalize("NFKC", text).replace("−", "-").strip()
    return {
        mark: float(re.sub(rf"[^-+\deE{mark}]", "", text).replace(",", "."))
        for mark, pattern in _NUMBER.items()
        if pattern.fullmatch(text)
    }
