"""Scored sleep states, under the names that laboratories give them."""

import re
import unicodedata
from collections.abc import Collection, Mapping
from functools import reduce
from operator import or_

from spikeising.spikes.intervals import Intervals

# In the order in which rests are best compared.
_SPELLINGS = {
    "NREM": r"n(on)?rem[s\d]?|nr|sws\d?|slowwave|n[234]|(sleep)?stage[234]|qs|(quiet|deep)sleep",
    "sleep": r"a?sleep|sleeping",
    "wake": r"(quiet|active)?(a?wake|waking|wakefulness)|[qa]w",
    "REM": r"rem[s\d]?|paradoxical|ps",
}
# A letter counts only beside another state, and not beside the letter that makes it a direction.
_LETTERS = {"n": ("NREM", "e"), "s": ("sleep", "e"), "w": ("wake", "e"), "r": ("REM", "l")}
# buzcode's episodes and packets are coarser views of its states, so those words are not here.
_BEFORE = r"(sleep)?(state|stage)?"
_AFTER = r"(sleep)?((state|stage|epoch|period|interval|int|time|bout)s?)?"
# With these, "sleep" is the name of a whole rest, and says nothing of the animal's state.
_WHICH_REST = r"(pre|post)(task)?"
_MENTIONS_A_STATE = re.compile(
    r"nrem|sws|(?<![a-z])rem(?![a-z])|(sleep|vigilance|brain|hypno)[^:]*:|^sta[tg]es?:",
    re.IGNORECASE,
)
# What scorers call the time that they leave out.
_NO_STATE = re.compile(
    _BEFORE + r"(art[ie]facts?|noise|movement|un(known|defined|scored|classified)|n1|)(time)?"
    r"|(ma|is|microarousal|intermediate|transition|drowsy)" + _AFTER
)


def sleep_state_called(name: str, beside: Collection[str] | None = None) -> str | None:
    """The state that a name such as "NREMstate", "SWS_pre" or "Sleep stage R" stands for.

    An epoch's name is read `beside` the names of all the epochs, since a lone "R" may as well be
    the right arm of a maze.

    Examples
    --------
    >>> sleep_state_called("R", ["W", "N", "R"]), sleep_state_called("R", ["L", "R"])
    ('REM', None)
    """
    letters = _letters(name)
    for state, spelling in _SPELLINGS.items():
        rest = "" if state == "sleep" else f"({_WHICH_REST})?"
        if re.fullmatch(f"{rest}{_BEFORE}({spelling}){_AFTER}{rest}", letters):
            return state
    if not (letter := re.fullmatch(f"{_BEFORE}(?P<state>[nswr])", letters)):
        return None
    state, direction = _LETTERS[letter["state"]]
    if beside is None or len(letters) > 1:
        return state
    has_another = any(sleep_state_called(each) not in (None, state) for each in beside)
    return state if has_another and direction not in map(_letters, beside) else None


def scored_states(epochs: Mapping[str, Intervals]) -> dict[str, Intervals]:
    """The time in each sleep state that any epoch is named for."""
    states = {name: sleep_state_called(name, epochs) for name in epochs}
    found = {state: [epochs[k] for k in epochs if states[k] == state] for state in _SPELLINGS}
    return {state: reduce(or_, parts) for state, parts in found.items() if parts}


def unclear_states(epochs: Collection[str], scoring: Collection[str]) -> list[str]:
    """The epochs that are of the `scoring` or mention a state, yet name none that is known."""
    return [
        name
        for name in epochs
        if (name in scoring or _MENTIONS_A_STATE.search(name))
        and not (sleep_state_called(name, epochs) or _NO_STATE.fullmatch(_letters(name)))
    ]


def _letters(name: str) -> str:
    """A name without case, punctuation, or the table of an NWB file that it is from."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", name).rpartition(":")[2].lower())
