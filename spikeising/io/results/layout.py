"""How the values of one kind of object get their stored names."""

from collections.abc import Callable
from typing import Any, NamedTuple

from spikeising.io.results.tagged_json import tagged, untagged

Stored = dict[str, Any]


class Layout(NamedTuple):
    """A class, the function that gives its values by their stored names, and its inverse."""

    type: type
    store: Callable[[Any], Stored]
    restore: Callable[[Stored], Any]


class StoredNames(dict[str, str]):
    """The attribute for each stored name. After renaming one, give ``stored_name="new_name"``."""

    def __init__(self, unchanged: str, **renamed: str) -> None:
        super().__init__({name: name for name in unchanged.split()} | renamed)

    def of(self, item: Any, convert: Callable[[Any], Any] = lambda value: value) -> Stored:
        return {name: convert(getattr(item, attribute)) for name, attribute in self.items()}

    def arguments(self, stored: Stored, convert: Callable[[Any], Any] = lambda value: value) -> Any:
        return {attribute: convert(stored[name]) for name, attribute in self.items()}


def record_layout(kind: type, unchanged: str, **renamed: str) -> Layout:
    """The layout of a class whose attributes are stored as they are."""
    names = StoredNames(unchanged, **renamed)
    return Layout(
        kind, lambda item: names.of(item, tagged), lambda at: kind(**names.arguments(at, untagged))
    )
