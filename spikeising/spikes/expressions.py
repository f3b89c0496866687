"""Times that are typed as text, such as "post & NREM". They are parsed, never evaluated."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from operator import and_, or_, sub

from spikeising._numbers import is_number, read_number
from spikeising.errors import InputError, by_interface
from spikeising.spikes.behaviour.sleep import scored_states, sleep_state_called
from spikeising.spikes.behaviour.tracking import Tracking
from spikeising.spikes.epochs import UnknownEpochError
from spikeising.spikes.intervals import Intervals, intervals_from_text

_OPERATORS = {"&": and_, "|": or_, "-": sub}
# A minus needs a space before it, since names such as "pre-sleep" are common.
_END = r"(?=\s*(?:[&|()]|$)|\s+-)"
_BEHAVIOURS = {"running": "running"} | dict.fromkeys(("still", "immobile", "immobility"), "still")
_MOST_SYMBOLS = 200
_EXAMPLES = "Combine epochs like 'task & running', 'task & speed > 15' or '(pre | post) - REM'."


def intervals_of(
    text: str,
    epochs: Mapping[str, Intervals],
    tracking: Tracking | None,
    require_on_clock: Callable[..., None],
) -> Intervals:
    """See `Recording.during`. A sign can hide an epoch's wrong clock, so each name is checked."""
    with suppress(UnknownEpochError):
        return epochs[text]
    symbols = list(_symbols(text.strip(), epochs))
    if len(symbols) > _MOST_SYMBOLS:
        raise InputError(
            f"An epoch expression may have up to {_MOST_SYMBOLS} names and operators. Shorten it."
        )
    for name in symbols:
        if sleep_state_called(name, epochs) and (states := scored_states(epochs)):
            require_on_clock("The sleep scoring", *states.values())
        elif known := [each for each in epochs if each.casefold() == name.casefold()]:
            require_on_clock(f"Epoch {known[0]!r}", epochs[known[0]])
    parser = _Parser(text, symbols, epochs, tracking)
    found = parser.expression()
    if symbols:
        raise parser.error(f"{symbols[0]!r} is unexpected")
    return found


def names_in(text: str, epochs: Mapping[str, Intervals]) -> set[str]:
    """The names of the epochs that a text mentions."""
    symbols = {each.casefold() for each in (text, *_symbols(text.strip(), epochs))}
    return {name for name in epochs if name.casefold() in symbols}


def require_tracking(tracking: Tracking | None) -> Tracking:
    """The tracking, or an error that says how to give it."""
    if tracking is None:
        remedy = by_interface(
            python="si.read(..., position=...) or rec.with_position", command_line="--position"
        )
        raise InputError(f"The recording has no position or speed. Give it with {remedy}.")
    return tracking


def _symbols(text: str, epochs: Mapping[str, Intervals]) -> Iterator[str]:
    """Signs and names. The epochs' own come first, since they may hold signs."""
    known = [re.escape(name) + _END for name in sorted(filter(None, epochs), key=len, reverse=True)]
    pattern = re.compile(
        "|".join([*known, r"[&|()]|-(?!\d+[\d.]*:)", rf"\S.*?{_END}"]), re.I | re.S
    )
    return (found[0] for found in pattern.finditer(text))


class _Parser:
    """Takes the `symbols` from the left."""

    def __init__(
        self,
        text: str,
        symbols: list[str],
        epochs: Mapping[str, Intervals],
        tracking: Tracking | None,
    ) -> None:
        self._text, self._symbols, self._epochs, self._tracking = text, symbols, epochs, tracking

    def expression(self) -> Intervals:
        found, signs = self._term(), set()
        while self._symbols and self._symbols[0] in _OPERATORS:
            signs.add(sign := self._symbols.pop(0))
            if "|" in signs and len(signs) > 1:
                raise self.error("beside another sign, | needs brackets to show what comes first")
            found = _OPERATORS[sign](found, self._term())
        return found

    def error(self, problem: str) -> InputError:
        return InputError(f"Cannot read the epoch {self._text!r}: {problem}. {_EXAMPLES}")

    def _term(self) -> Intervals:
        if not self._symbols or self._symbols[0] in (*_OPERATORS, ")"):
            raise self.error("a name is missing")
        if (symbol := self._symbols.pop(0)) != "(":
            return self._named(symbol)
        found = self.expression()
        if self._symbols[:1] != [")"]:
            raise self.error("a bracket is not closed")
        del self._symbols[0]
        return found

    def _named(self, name: str) -> Intervals:
        with suppress(UnknownEpochError):
            return self._epochs[name]
        if (state := sleep_state_called(name)) in (states := scored_states(self._epochs)):
            return states[state]
        behaviour, speed = _BEHAVIOURS.get(name.lower()), None
        limit = re.fullmatch(r"speed\s*([<>])=?\s*(.+)", name, re.IGNORECASE)
        if limit and is_number(limit[2]):
            behaviour, speed = "running" if limit[1] == ">" else "still", read_number(limit[2])
        if behaviour:
            tracking = require_tracking(self._tracking)
            return tracking.running(speed) if behaviour == "running" else tracking.still(speed)
        if ":" in name and all(map(is_number, name.split(":"))):
            return intervals_from_text(name)
        try:
            return self._epochs[name]
        except UnknownEpochError as error:
            if re.search(r"[-~!+<>]|\s(and|or|not)\s", name, re.IGNORECASE):
                raise UnknownEpochError(f"{error} {_EXAMPLES}") from None
            raise
