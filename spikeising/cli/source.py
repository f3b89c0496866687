"""The reading options that every command shares."""

import inspect
import operator
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import spikeising as si
from spikeising.errors import InputError, listing

if TYPE_CHECKING:
    from spikeising.io.reading import Reading

_COMPARISONS = {"<=": operator.le, ">=": operator.ge, "<": operator.lt, ">": operator.gt}


@dataclass(frozen=True)
class Source:
    """A path, and how to read it."""

    path: Annotated[Path, typer.Argument(help="A sorter's folder, or a file of spikes.")]
    epochs: Annotated[
        Path | None,
        typer.Option(help="Table of label,start,stop. By default, the folder's epochs.csv."),
    ] = None
    time_unit: Annotated[
        str | None, typer.Option(help="s, ms or us, for times whose file does not say.")
    ] = None
    sampling_rate: Annotated[
        float | None, typer.Option(help="In Hz, when spike times are sample numbers.")
    ] = None
    format: Annotated[
        str | None, typer.Option(help="phy, klusters, nwb, table, ... if the names do not tell.")
    ] = None
    variable: Annotated[str | None, typer.Option(help="MATLAB variable or NIX block.")] = None
    quality: Annotated[
        list[str] | None, typer.Option(help="Keep units with this label, or 'all'. Repeatable.")
    ] = None
    select: Annotated[
        list[str] | None,
        typer.Option(
            help="Keep units by a property, as in area=CA1,CA3 or 'depth<900'. Repeatable."
        ),
    ] = None
    axes: Annotated[
        str | None, typer.Option(help="For a binned matrix: bins,units or units,bins.")
    ] = None
    spin: Annotated[bool, typer.Option("--spin", help="The binned matrix holds -1 and 1.")] = False

    def read(self) -> "Reading":
        """The spike times."""
        from spikeising.io.contents import ReadOptions  # keeps --help quick
        from spikeising.io.reading import read_in_full

        if self.axes or self.spin:
            raise InputError("--axes and --spin describe a binned matrix, but this needs spikes.")
        options = ReadOptions(self.time_unit, self.sampling_rate, self.variable)
        reading = read_in_full(self.path, self.epochs, self.format, self.quality, options)
        for condition in self.select or ():
            reading = reading._replace(recording=_selected(reading.recording, condition))
        return reading

    def read_states(self, bin_width: str | None) -> "si.States":
        """The binned matrix."""
        for name in ("epochs", "time_unit", "sampling_rate", "format", "quality", "select"):
            if getattr(self, name) is not None:
                raise InputError(f"--{name.replace('_', '-')} does not apply to a binned matrix.")
        return si.read_states(
            self.path, axes=self.axes, variable=self.variable, bin_width=bin_width, spin=self.spin
        )


def takes_source(command: Callable[..., None]) -> Callable[..., None]:
    """Show typer the fields of `Source` in place of a command's first parameter."""
    shared = inspect.signature(Source).parameters
    _, *own = inspect.signature(command).parameters.values()

    @wraps(command)
    def wrapper(**given: Any) -> None:
        source = Source(**{name: given.pop(name) for name in shared})
        command(source, **given)

    parameters = [each.replace(kind=each.KEYWORD_ONLY) for each in (*own, *shared.values())]
    wrapper.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    wrapper.__annotations__ = {each.name: each.annotation for each in parameters}
    return wrapper


def _selected(recording: "si.Recording", condition: str) -> "si.Recording":
    import pandas as pd

    parts = re.fullmatch(r"\s*(.+?)\s*(<=|>=|<|>|==?)\s*(.+?)\s*", condition)
    if parts is None:
        raise InputError(f"Write --select like area=CA1 or 'depth<900', not {condition!r}.")
    name, sign, value = parts.groups()
    column = recording.unit_property(name)
    numbers = pd.to_numeric(column, errors="coerce").astype(float)
    texts = pd.Series(value.split(",")).str.strip().str.casefold()
    wanted = pd.to_numeric(texts, errors="coerce").dropna()
    if sign not in _COMPARISONS:
        keep = column.astype(str).str.casefold().isin(texts) | numbers.isin(wanted)
    elif len(wanted) == len(texts) == 1:
        keep = _COMPARISONS[sign](numbers, wanted.iloc[0])
    else:
        raise InputError(f"In --select {condition!r}, {sign} needs one number.")
    if not keep.any():
        values = listing(column.dropna().unique().tolist())
        raise InputError(f"No unit has {condition}; the values of {name} are {values}.")
    return recording.select(keep)
