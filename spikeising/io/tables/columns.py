"""The option ``columns=``, which says what a table's columns hold."""

import ast
import re
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from typing import Any

from spikeising.errors import InputError, by_interface, listing, option

IGNORE, IGNORE_IN_EPOCHS = "ignore", "ignore_in_epochs"
SPIKE_ROLES = ("unit", "time", IGNORE)
EPOCH_ROLES = ("label", "start", "stop", "duration", IGNORE_IN_EPOCHS)
# The role "time" is the spikes'. A point is no column, but a body part, a series or a variable.
POSITION_TIME, POINT = "position_time", "point"
POSITION_ROLES = (POSITION_TIME, "frame", "x", "y", "z", "speed", "confidence")
_ROLES = (*SPIKE_ROLES, *EPOCH_ROLES, *POSITION_ROLES, POINT)
_SEVERAL = ("unit", "label", IGNORE, IGNORE_IN_EPOCHS)

Choices = Mapping[str, list[str]]


def checked_columns(columns: Any, roles: Collection[str] = _ROLES) -> Choices:
    """Check the whole option, and give the names chosen for each of `roles`."""
    if not isinstance(columns, Mapping | None):
        raise InputError(f"Give {advice(None, unit=['NAME'])} or the like, not {columns!r}.")
    choices = {}
    for role, given in (columns or {}).items():
        if role not in _ROLES:
            raise InputError(
                f"Unknown role {role!r} in {option('columns')}. Use {listing(_ROLES, 20)}."
            )
        names = list(given) if isinstance(given, list | tuple) else [given]
        if not names or (len(names) > 1 and role not in _SEVERAL):
            raise InputError(f"In {option('columns')}, give {role!r} one column, not {given!r}.")
        choices[role] = [str(name) for name in names]
    return {role: names for role, names in choices.items() if role in roles}


def places(titles: Sequence[str], name: str) -> list[int]:
    """The columns of this name, or else of this name but for case and punctuation."""
    wanted, *bare = (re.sub(r"[\W_]", "", each.casefold()) for each in (name, *titles))
    exact = [k for k, title in enumerate(titles) if title == name]
    return exact or [k for k, title in enumerate(bare) if title == wanted]


def require_chosen(table: str, titles: Sequence[str], chosen: Choices) -> None:
    """Refuse a name that is not exactly one column's, or that has several roles."""
    names = [name for each in chosen.values() for name in each]
    found = [places(titles, name) for name in names]
    for name, columns in zip(names, found, strict=True):
        if len(columns) != 1 or found.count(columns) > 1:
            raise InputError(
                f"{table} has the columns {listing(titles, 20)}. In {option('columns')}, "
                f"{name!r} must name exactly one of them, for one role."
            )


def advice(columns: Any, **more: list[str]) -> str:
    """The whole option to give next, with `more` names added to those already given."""
    choices = dict(checked_columns(columns))
    for role, names in more.items():
        choices[role] = list(dict.fromkeys([*names, *choices.get(role, [])]))
    mapping = {role: names[0] if len(names) == 1 else names for role, names in choices.items()}
    return option("columns", by_interface(python=mapping, command_line=_as_text(choices)))


def columns_from_text(text: str) -> Choices:
    """Read ``unit=tetrode,cluster&time=t``, or the option as Python spells it."""
    with suppress(SyntaxError, ValueError):
        return checked_columns(ast.literal_eval(text.strip().removeprefix("columns=")))
    choices: dict[str, list[str]] = {}
    for part in text.split("&"):
        role, _, names = (each.strip() for each in part.partition("="))
        if not names:
            raise InputError(f"Write columns like unit=Cell or unit=tetrode,cluster, not {part!r}.")
        if role in choices and role not in _SEVERAL:
            raise InputError(f"{option('columns')} names {role!r} twice. Give it once.")
        found = re.split(r"\s*,\s*", names) if role in _SEVERAL else [names]
        choices[role] = [*choices.get(role, []), *found]
    return checked_columns(choices)


def _as_text(choices: Choices) -> str:
    """The reverse of `columns_from_text`. Names match whatever their punctuation."""
    return "&".join(
        f"{role}={','.join(re.sub('[,&]', ' ', name) for name in names)}"
        for role, names in choices.items()
    )
