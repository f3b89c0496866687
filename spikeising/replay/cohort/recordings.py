"""Counts and phrases about the rows of `Cohort.recordings`. A recording may have several rows."""

from collections.abc import Iterator

import pandas as pd

from spikeising._display import plural


def n_recordings(rows: pd.DataFrame) -> int:
    """Return the number of different recordings among some rows."""
    return int(rows["recording"].nunique())


def counted(rows: pd.DataFrame) -> str:
    """Return the number of recordings among some rows, as in "3 recordings"."""
    return plural(n_recordings(rows), "recording")


def averaging(rows: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame]]:
    """Yield what some effects are averages over, as in "2 to 3 tasks", with their rows."""
    for column, things in (("n_tasks", "tasks"), ("n_rests", "later rests")):
        if len(own := rows[rows[column] > 1]):
            least, most = own[column].min(), own[column].max()
            yield f"{least} {things}" if least == most else f"{least} to {most} {things}", own
