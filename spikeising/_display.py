"""Short summaries, for terminals and notebooks."""

from collections.abc import Sequence
from html import escape

import pandas as pd

# In characters. A longer list of units goes into a table.
LONGEST_LIST = 48
_MOST_ROWS = 10
_MOST_TEXT_ROWS = 30
_TERMINAL_WIDTH = 90


def plural(n: int, singular: str, several: str | None = None) -> str:
    """A number of things."""
    return f"{n} {singular if n == 1 else several or singular + 's'}"


def text_table(table: pd.DataFrame, decimals: int = 2) -> list[str]:
    """The lines of a table for a terminal, with its headings as words."""
    worded = table.rename(columns=lambda name: name.removeprefix("n_").replace("_", " "))
    style = f"{{:.{decimals}f}}".format
    text = worded.to_string(index=False, float_format=style, na_rep="–", max_rows=_MOST_TEXT_ROWS)
    return text.splitlines()


def text_columns(names: Sequence[str]) -> list[str]:
    """The lines of a table of names, as many to a line as fit."""
    width = max(map(len, names)) + 2
    n = max(_TERMINAL_WIDTH // width, 1)
    rows = [names[k : k + n] for k in range(0, len(names), n)]
    lines = ["".join(name.ljust(width) for name in row).rstrip() for row in rows[:_MOST_ROWS]]
    return [*lines, f"and {len(names) - n * _MOST_ROWS:,} more"] if rows[_MOST_ROWS:] else lines


class Summarised:
    """Shows in a notebook as what it prints, with an optional table."""

    def _summary(self) -> tuple[str, pd.DataFrame | None]:
        return str(self), None

    def _repr_html_(self) -> str:
        text, table = self._summary()
        is_repr = text.startswith(f"<{type(self).__name__}")
        first, *rest = escape(text[1:].removesuffix(">") if is_repr else text).split("\n")
        lines = "".join(f"<div style='white-space: pre-wrap'>{line}</div>" for line in rest)
        lines = f"<div style='font-family: monospace'>{lines}</div>"  # for any tables
        rows = ""
        if table is not None and not table.empty:
            rows = table.head(_MOST_ROWS).to_html(float_format="{:.3g}".format, border=0)
            if len(table) > _MOST_ROWS:
                rows += f"<div>and {len(table) - _MOST_ROWS:,} more</div>"
        # The classes keep MathJax from reading a name with dollar signs as a formula.
        return f"<div class='tex2jax_ignore mathjax_ignore'><b>{first}</b>{lines}{rows}</div>"
