"""The reading options that every command shares."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, fields, is_dataclass
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import spikeising as si
from spikeising.errors import InputError, listing, option

if TYPE_CHECKING:
    from spikeising.io.reading import Reading


@dataclass(frozen=True)
class Source:
    """The paths of a recording, and how to read them."""

    paths: Annotated[
        list[Path],
        typer.Argument(
            metavar="PATH...",
            help="A sorter's folder or a file of spikes, or one for each probe; for batch, the "
            "manifest.",
        ),
    ]
    epochs: Annotated[
        list[Path] | None,
        typer.Option(
            help="Table of label,start,stop, or a file of sleep states or ripples. Repeatable. "
            "By default, the folder's epochs.csv."
        ),
    ] = None
    position: Annotated[
        str | None,
        typer.Option(
            metavar="PATH",
            help="Table of time,x,y or time,speed; a tracker's, MATLAB or NWB file; or the name "
            "of an NWB series.",
        ),
    ] = None
    length_unit: Annotated[
        str | None,
        typer.Option(help="The position's unit: cm, m, pixels, or a pixel's size such as 0.25cm."),
    ] = None
    frame_rate: Annotated[
        str | None, typer.Option(metavar="HZ", help="When the position counts frames.")
    ] = None
    time_unit: Annotated[
        str | None, typer.Option(help="s, ms or us, for times whose file does not say.")
    ] = None
    sampling_rate: Annotated[
        str | None, typer.Option(metavar="HZ", help="When spike times are sample numbers.")
    ] = None
    format: Annotated[
        str | None, typer.Option(help="phy, klusters, nwb, table, ... if the names do not tell.")
    ] = None
    variable: Annotated[
        str | None, typer.Option(help="MATLAB variable, NWB units table or NIX block.")
    ] = None
    columns: Annotated[
        list[str] | None,
        typer.Option(
            help="What a table's columns hold, as in time=t_spike, unit=tetrode,cluster, "
            "x=nose_x or ignore=notes. Repeatable."
        ),
    ] = None
    quality: Annotated[
        list[str] | None, typer.Option(help="Keep units with this label, or 'all'. Repeatable.")
    ] = None
    select: Annotated[
        list[str] | None,
        typer.Option(
            help="Keep units by a property, as in area=CA1,CA3, 'depth<900', 'rate<5' or "
            "'rate in task>0.1'. Repeatable."
        ),
    ] = None
    observed: Annotated[
        str | None,
        typer.Option(help="Seconds in which all units were recorded, as in 0:900, silent or not."),
    ] = None
    axes: Annotated[
        str | None, typer.Option(help="For a binned matrix: bins,units or units,bins.")
    ] = None
    spin: Annotated[bool, typer.Option("--spin", help="The binned matrix holds -1 and 1.")] = False
    counts: Annotated[
        bool,
        typer.Option(
            "--counts", help="The binned matrix holds counts; as states, any above 0 is active."
        ),
    ] = False

    @property
    def is_bare_matrix(self) -> bool:
        """Whether the path is a binned matrix without epochs, which is only to be fitted."""
        return bool(self.axes) and not self.epochs

    @property
    def spike_options(self) -> dict[str, Any]:
        """The options that were given, apart from those that only a bare matrix takes."""
        others = ("paths", "spin", "counts")
        return {k: v for k, v in vars(self).items() if k not in others and v is not None}

    def only_path(self, what: str) -> Path:
        """The path of something that cannot come in several parts."""
        if len(self.paths) > 1:
            raise InputError(f"Give one {what}, not {listing(self.paths, quote=False)}.")
        return self.paths[0]

    def read(self, events: str | None = None, bin_width: str | None = None) -> "Reading":
        """The recording, with any file of `events` as an epoch. `bin_width` is a matrix's own."""
        from spikeising.io.reading_options import parsed_options, read_selection  # a quick --help

        self.require_recording()
        options = parsed_options(self.spike_options)
        if self.axes:
            options["bin_width"] = bin_width
        return read_selection(self.paths, events=events, **options)

    def require_recording(self) -> None:
        """Refuse the options that a recording cannot have."""
        if self.spin or (self.counts and not self.axes):
            raise InputError(
                "--spin and --counts describe a binned matrix, but this needs spikes. For a matrix "
                "of counts, give --axes and --bin-width."
            )

    def read_states(self, bin_width: str | None) -> "si.States":
        """The binned matrix, as 0/1 states."""
        options = self._matrix_options(bin_width)
        return si.read_states(
            self.only_path("binned matrix"), spin=self.spin, counts=self.counts, **options
        )

    def read_counts(self, bin_width: str | None, q: int | None) -> "si.Samples":
        """The binned matrix, as numbers of spikes."""
        if self.spin:
            raise InputError("--spin describes 0/1 states, so it needs --model ising.")
        return si.read_counts(
            self.only_path("binned matrix"), q=q, **self._matrix_options(bin_width)
        )

    def _matrix_options(self, bin_width: str | None) -> dict[str, Any]:
        for name in self.spike_options:
            if name not in ("axes", "variable"):
                raise InputError(f"{option(name)} does not apply to a binned matrix.")
        return {"axes": self.axes, "variable": self.variable, "bin_width": bin_width}


def expands_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Show typer the fields of each parameter that is a dataclass, such as `Source`."""
    source, *own = inspect.signature(command).parameters.values()
    groups = {}
    shown: list[inspect.Parameter] = []
    for parameter in (*own, source):  # the help lists the reading options last
        if isinstance(group := parameter.annotation, type) and is_dataclass(group):
            groups[parameter.name] = group
            shown += inspect.signature(group).parameters.values()
        else:
            shown.append(parameter)

    @wraps(command)
    def wrapper(**given: Any) -> None:
        for name, group in groups.items():
            given[name] = group(**{field.name: given.pop(field.name) for field in fields(group)})
        command(**given)

    parameters = [each.replace(kind=each.KEYWORD_ONLY) for each in shown]
    wrapper.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    wrapper.__annotations__ = {each.name: each.annotation for each in parameters}
    return wrapper
