"""Short summaries, for terminals and notebooks."""

import re
from collections.abc import Sequence
from html import escape

import pandas as pd

# In characters. A longer list of units goes into a table.
LONGEST_LIST = 48
_MOST_ROWS = 10
_MOST_TEXT_ROWS = 30
_TERMINAL_WIDTH = 90
_MOST_OPEN_LINES = 6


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
    """Shows in a notebook as a few sentences and a table, with all that it prints folded away."""

    def _summary(self) -> tuple[str, pd.DataFrame | None]:
        """Return the sentences, of which the first is set in bold, and any table."""
        first, *others = str(self).split("\n")
        is_short_prose = len(others) <= _MOST_OPEN_LINES and not any(map(_is_aligned, others))
        return str(self) if is_short_prose else first, None

    def _repr_html_(self) -> str:
        (text, table), printed = self._summary(), str(self)
        prefix = f"<{type(self).__name__}"
        has_more = printed != text and not printed.startswith(prefix)
        text = text[1:].removesuffix(">") if text.startswith(prefix) else text
        opening, *others = re.split(r"(?<=\.) |(?=\n)", escape(text), maxsplit=1)
        sentences = f"<b>{opening}</b> {''.join(others)}".split("\n")
        parts = [f"<p>{each.strip()}</p>" for each in sentences if each.strip()]
        if table is not None and not table.empty:
            parts.append(table.head(_MOST_ROWS).to_html(float_format="{:.3g}".format, border=0))
            if len(table) > _MOST_ROWS:
                parts.append(f"<p>These are the first {_MOST_ROWS} of {len(table):,} rows.</p>")
        if has_more:
            block = f"<pre style='white-space: pre-wrap'>{escape(printed)}</pre>"
            parts.append(f"<details><summary>Details</summary>{block}</details>")
        # The classes keep MathJax from reading a name with dollar signs as a formula.
        return f"<div class='tex2jax_ignore mathjax_ignore'>{''.join(parts)}</div>"


def _is_aligned(line: str) -> bool:
    """Whether a printed line is a row of a table, which needs a font of fixed width."""
    return "  " in line.strip()
