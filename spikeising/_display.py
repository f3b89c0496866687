"""Short summaries for notebooks."""

from html import escape

import pandas as pd

_MOST_ROWS = 10


class Summarised:
    """Shows in a notebook as what it prints, with an optional table."""

    def _summary(self) -> tuple[str, pd.DataFrame | None]:
        return str(self), None

    def _repr_html_(self) -> str:
        text, table = self._summary()
        first, *rest = escape(text.removeprefix("<").removesuffix(">")).split("\n")
        lines = "".join(f"<div style='white-space: pre-wrap'>{line}</div>" for line in rest)
        rows = ""
        if table is not None and not table.empty:
            rows = table.head(_MOST_ROWS).to_html(float_format="{:.3g}".format, border=0)
            if len(table) > _MOST_ROWS:
                rows += f"<div>and {len(table) - _MOST_ROWS:,} more</div>"
        # The classes keep MathJax from reading a name with dollar signs as a formula.
        return f"<div class='tex2jax_ignore mathjax_ignore'><b>{first}</b>{lines}{rows}</div>"
