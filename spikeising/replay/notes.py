"""What an analysis says besides its numbers: sentences with codes that programs can test."""

from collections.abc import Callable
from functools import wraps
from typing import NamedTuple, ParamSpec, Self

from spikeising.errors import InputError
from spikeising.spikes.units import UnitIds

Values = ParamSpec("Values")


class Note(str):
    """A sentence or a clause, with a `code` that stays the same when the words change."""

    code: str

    def __new__(cls, words: str, code: str = "other") -> Self:
        note = super().__new__(cls, words)
        note.code = code
        return note


def coded(code: str) -> Callable[[Callable[Values, str]], Callable[Values, Note]]:
    """Make a function that puts some values into words return a `Note` with this code."""

    def decorate(in_words: Callable[Values, str]) -> Callable[Values, Note]:
        @wraps(in_words)
        def note(*values: Values.args, **named: Values.kwargs) -> Note:
            return Note(in_words(*values, **named), code)

        return note

    return decorate


class Caution(NamedTuple):
    """Something in the data that a reader of the verdict should know.

    `check` is its code, such as ``"drift"``, and `units` are the units that it concerns.
    """

    check: str
    message: str
    units: UnitIds = ()

    @classmethod
    def of(cls, note: Note, units: UnitIds = ()) -> "Caution":
        """Return the caution that has a note's code and words."""
        return cls(note.code, str(note), units)


class UntestableError(InputError):
    """Raised within an analysis whose data allow no test. Its verdict is then "untestable"."""

    def __init__(self, reason: Note) -> None:
        super().__init__(f"These data cannot be tested: {reason}.")
        self.reason = reason
