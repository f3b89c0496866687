"""Units of length and of speed, as files and people spell them."""

import re
import unicodedata
from typing import Any, NamedTuple

from spikeising._numbers import is_number, read_number
from spikeising.errors import InputError, by_interface, option
from spikeising.spikes.times import TIME_UNITS, has_unit

_CM_PER_UNIT = {
    name: cm
    for names, cm in [
        ("um μm micron micrometer", 1e-4),
        ("mm millimeter", 0.1),
        ("cm centimeter", 1.0),
        ("dm decimeter", 10.0),
        ("m meter", 100.0),
        ("km kilometer", 1e5),
        ("in inch inche", 2.54),
        ("ft foot feet", 30.48),
    ]
    for name in names.split()
}
# Ways in which a file says that it does not know its scale.
_UNKNOWN_SCALE = re.compile(
    r"px|pix|pixel|au|arb(itrary)?(unit)?|(virtual|vr)?unit|na|nan|none|unknown|unspecified"
    r"|normali[sz]ed|dimensionless|"
)
_PER_TIME = re.compile(r"(.*?)(?:(?:/| per )\s*(\w+)|[ *·.](\w+?)(?:\^|\*\*)?[-−]1)")


class LengthUnit(NamedTuple):
    """The centimetres in one unit, or None for an unknown scale such as pixels.

    The unit of a speed also has `per_seconds`, which is 60 for cm/min.
    """

    cm: float | None = None
    per_seconds: float | None = None


def length_unit(text: Any) -> LengthUnit | None:
    """Read a unit such as "Meters", "cm/min" or "0.25 cm". None means that it is no such unit.

    Examples
    --------
    >>> length_unit("Millimetres"), length_unit("pixels per minute"), length_unit("volts")
    (LengthUnit(cm=0.1, per_seconds=None), LengthUnit(cm=None, per_seconds=60.0), None)
    """
    if has_unit(text):
        text = f"{float(text.magnitude)} {text.dimensionality}"
    name = unicodedata.normalize("NFKC", str(text)).lower().replace("_", " ").strip()
    per_seconds = None
    if (parts := _PER_TIME.fullmatch(name)) and (time := parts[2] or parts[3]) in TIME_UNITS:
        name, per_seconds = parts[1].strip(), 1 / TIME_UNITS[time]
    number = re.match(r"[\d.,]*(e-\d+)?", name)
    assert number is not None
    letters = re.sub(r"[\s./]", "", name[number.end() :]).replace("metre", "meter")
    letters = re.sub(r"(?<=...)s$", "", letters)
    if not number[0] and _UNKNOWN_SCALE.fullmatch(letters):
        return LengthUnit(None, per_seconds)
    multiple = read_number(number[0]) if is_number(number[0]) else float(not number[0])
    if letters not in _CM_PER_UNIT or multiple <= 0:
        return None
    return LengthUnit(multiple * _CM_PER_UNIT[letters], per_seconds)


def chosen_unit(stated: str | None, given: Any) -> LengthUnit:
    """The unit that the user has `given`, or else the one that the data have `stated`.

    A given length replaces only the stated length, so that a speed per minute stays so.
    """
    own = length_unit(stated or "")
    if given is None:
        if own is None:
            raise InputError(
                f"The tracking states the unit {stated!r}, which is not a known unit of length or "
                f"speed. {how_to_give_the_unit()}"
            )
        return own
    if (chosen := length_unit(given)) is None:
        raise InputError(
            f"Unknown unit of length {given!r}. Use 'cm', 'mm', 'm', 'pixels', or the size of one "
            "pixel, such as '0.25 cm'."
        )
    return LengthUnit(chosen.cm, chosen.per_seconds or (own.per_seconds if own else None))


def how_to_give_the_unit() -> str:
    """The remedy for a unit of length that is missing or wrong."""
    where = by_interface(python=" (unit= in si.read_position and with_position)", command_line="")
    return (
        f"Give the true unit with {option('length_unit')}{where}: 'cm', 'm', or the length of one "
        "unit or pixel, such as '0.25 cm'."
    )
