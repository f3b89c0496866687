"""Finding a unit of time in a column's name, or in a title."""

import re
import unicodedata
from collections.abc import Iterator

from spikeising.spikes.times import TIME_UNITS

SAMPLES = ("sample", "samples", "ticks")
# These are found only to be refused, as is a multiple such as "0.1 ms".
_OF_UNKNOWN_LENGTH = ("frames", "tenths", "hundredths")
_UNIT = "|".join([*TIME_UNITS, *SAMPLES, *_OF_UNKNOWN_LENGTH])
_MULTIPLE = r"\d[\d.,]*[ ]?"
_IN_NAME = re.compile(
    rf"""(?:\bin[ ])? (?<![^\W_]) (
        (?:{_MULTIPLE})? (?:{_UNIT}) (?=\W*$|[)\]])             # last, or in brackets
        | (?:[mμ]s|[mu]?secs?|\w*seconds|minutes|samples?) \b   # anywhere, if unmistakable
    )""",
    re.VERBOSE,
)
_IN_PROSE = re.compile(
    rf"""(?: (?:\b(?:in|are|as)|units?(?:[ ]is)?|times?|[(\[]|^) \W*         # announced,
             | (?=\w*seconds|minutes|hours|[mu]?secs?\b|mins|(?-i:ms)) )    # or unmistakable;
        (?<![\w/]) (?<!\d[ -]) (?<!per[ ]) ({_UNIT}) \b (?![/.'-]\w)        # no amount or rate
    | (?: (?:times?|stamps)(?:[ ]are)?[ ]in(?:[ ]units[ ]of)? | time[ ]units? | ^units?
          | time[s ]*[(\[] ) \W* ({_MULTIPLE}(?:{_UNIT})) \b""",
    re.VERBOSE | re.IGNORECASE,
)
_ORDINARY_WORDS = ("second", "sample", "minute", "hour", "min", "h")


def name_and_unit(cell: str) -> tuple[str, str | None]:
    """A column's name as bare letters, and the unit in it. A unit alone names the time."""
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z])|_", " ", unicodedata.normalize("NFKC", cell)).lower()
    found = _IN_NAME.search(spaced)
    name = re.sub(r"\W", "", _IN_NAME.sub("", spaced, count=1))
    if found is None:
        return name, None
    return name or ("min" if found[1] == "min" else "time"), found[1]


def is_unit(cell: str) -> bool:
    """Whether a cell holds a unit and nothing else."""
    return re.fullmatch(rf"\W*(in )?({_UNIT})\W*", cell, re.IGNORECASE) is not None


def units_in_prose(text: str) -> Iterator[str]:
    """The units in "Times in ms" or "Epochs (min)", but not in "30 min of sleep"."""
    text = unicodedata.normalize("NFKC", text).replace("_", " ").strip()
    for found in _IN_PROSE.finditer(text):
        word, rest = found[1] or found[2], text[found.end() :]
        is_about_time = re.search(r"time|start|^units?\W+\w+$", text, re.IGNORECASE)
        is_name = len(word) < 3 and not word.islower() and not is_about_time  # MS, medial septum
        is_word = word.lower() in _ORDINARY_WORDS and re.match(
            r" +(?!from|since|after|rel)\w", rest
        )
        has_value = re.match(r"[)\]]? *[:=,] *\d[\d.]*(\W|$)", rest) and "times" not in text.lower()
        if not (is_name or is_word or has_value):  # as in "in second box" or "Sleep (min): 30"
            yield word.lower()
