"""The subcommands."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import typer

import spikeising as si
from spikeising.cli.compiling import compiling_ahead
from spikeising.cli.fitting import BIN_WIDTH, BinWidth, Fitting
from spikeising.cli.held_warnings import held_warnings
from spikeising.cli.repeats import StrictCommand
from spikeising.cli.source import Source, expands_groups

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

Out = Annotated[
    Path, typer.Option(help="Folder for the results. Only earlier results are replaced.")
]
RandomSeed = Annotated[int, typer.Option(min=0, help="Seed for everything random.")]
Repeats = Annotated[
    int | None,
    typer.Option(min=0, help="Repeats of each control in the report; replay does 5 unless slow."),
]
MethodName = Annotated[
    str,
    typer.Option(
        help="The Ising method whose couplings are compared: mean_field, bethe, trw, "
        "pseudolikelihood, boltzmann, ..."
    ),
]


@dataclass(frozen=True)
class Analysis:
    """The options of `detect_replay`."""

    pre: Annotated[
        str, typer.Option(help="Label of the rest before the task, or none to test against chance.")
    ] = "pre"
    task: Annotated[
        list[str] | None,
        typer.Option(
            help="Label of the task, or as in 'task & running'. By default task. Repeatable."
        ),
    ] = None
    post: Annotated[
        list[str] | None,
        typer.Option(
            help="Label of the rest after it, or as in 'post & NREM'. By default post. Repeatable."
        ),
    ] = None
    events: Annotated[
        str | None,
        typer.Option(help="Compare the rests per event: bursts, or the label or file of ripples."),
    ] = None
    sleep_state: Annotated[
        str,
        typer.Option(help="If sleep was scored, compare within NREM, REM or wake; or any."),
    ] = "auto"
    bin_width: Annotated[
        str | None,
        typer.Option(
            help="Seconds, or with a unit. By default 25, 50 and 100 ms are pooled. With --axes, "
            "the width of the matrix's own bins."
        ),
    ] = None
    method: MethodName = "mean_field"
    candidates: Annotated[
        str,
        typer.Option(help="How to find the task's groups of cells: coincidences, drive or ica."),
    ] = "coincidences"
    min_spikes: Annotated[
        int | None,
        typer.Option(
            help="Spikes a unit needs, in the task and at rest. By default 10 for the network, 50 "
            "for assemblies and none for sequences."
        ),
    ] = None
    mask_electrodes: Annotated[
        bool, typer.Option(help="Take no evidence from pairs that a sorter could have confused.")
    ] = True
    mask_distance: Annotated[
        float, typer.Option(min=0, help="Mask units this close on one probe, in micrometres.")
    ] = 100.0

    @property
    def settings(self) -> dict[str, Any]:
        """The keywords that were given. An epoch that is named once is no list."""
        from spikeising.replay.design import baseline_from_text  # keeps --help quick

        given = {name: value for name, value in vars(self).items() if value not in (None, [])}
        given["pre"] = baseline_from_text(self.pre)
        return {k: v[0] if isinstance(v, list) and len(v) == 1 else v for k, v in given.items()}


def _show_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"spikeising {si.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Measure what is reactivated after a task: how much of the network, and which cells."""


@app.command(cls=StrictCommand)
@expands_groups
def info(source: Source, bin_width: BinWidth = None) -> None:
    """Show the units, rates and epochs, and anything suspicious."""
    from spikeising.report.overview import describe_recording, describe_states

    if source.is_bare_matrix:
        typer.echo(describe_states(source.read_states(bin_width)))
    else:
        typer.echo(describe_recording(_read(source, bin_width=bin_width), bin_width or BIN_WIDTH))


@app.command(cls=StrictCommand)
@expands_groups
def fit(
    source: Source,
    out: Annotated[Path, typer.Option(help="Folder for the results, or one .nc file.")],
    fitting: Fitting,
    epoch: Annotated[
        list[str] | None,
        typer.Option(help="Label of the epoch; by default all the time. Repeat it to compare."),
    ] = None,
    remove_unit_terms: Annotated[
        bool,
        typer.Option("--remove-unit-terms", help="Compare without what a change of rates does."),
    ] = False,
    mask_electrodes: Annotated[
        bool, typer.Option(help="Leave pairs that a sorter could confuse out of the correlation.")
    ] = True,
    seed: RandomSeed = 0,
) -> None:
    """Fit a model to one epoch, or compare the couplings of several."""
    from spikeising.report import folder

    is_file, is_comparison = out.suffix == ".nc", len(epoch or ()) > 1
    files = folder.COMPARISON_FILES if is_comparison else folder.FIT_FILES
    if is_file:
        _require_writable(out.parent, [out.name], "Comparison" if is_comparison else "Fit")
    else:
        _require_writable(out, files)
    if remove_unit_terms and not is_comparison:
        raise si.InputError("--remove-unit-terms is for a comparison. Give --epoch twice or more.")
    if source.is_bare_matrix and epoch:
        raise si.InputError("A binned matrix has no epochs. Leave --epoch out, or give --epochs.")
    recording = None if source.is_bare_matrix else _read(source, bin_width=fitting.bin_width)
    fits = []
    for data in fitting.binned(source, recording, epoch):
        fits.append(fitting.fit(data, seed))
        typer.echo(f"{data}\n{fits[-1]}")
    result: Any = fits[0]
    if is_comparison:
        result = si.compare(
            *fits,
            names=epoch,
            remove_unit_terms=remove_unit_terms,
            recording=recording if mask_electrodes else None,
        )
        typer.echo(result)
    if is_file:
        si.save(result, out)
        typer.echo(f"Wrote {out}.")
    else:
        (folder.write_comparison if is_comparison else folder.write_fit)(result, out)
        typer.echo(f"Wrote {', '.join(files)} to {out}.")


@app.command(cls=StrictCommand)
@expands_groups
@compiling_ahead()
def replay(
    source: Source,
    out: Out,
    analysis: Analysis,
    name: Annotated[
        str | None, typer.Option(help="The recording's name in the report; by default its file's.")
    ] = None,
    controls: Repeats = None,
    seed: RandomSeed = 0,
) -> None:
    """Test whether the task's network is reactivated, in which assemblies, and in what order."""
    from spikeising.report.folder import replay_file_names

    _require_writable(out, replay_file_names())
    recording = _read(source, analysis.events, analysis.bin_width)
    recording = recording.with_name(name) if name else recording
    settings = analysis.settings
    if source.axes:  # the width was that of the matrix
        del settings["bin_width"]
    with held_warnings() as dealt_with:
        result = si.detect_replay(recording, **settings, rng=seed)
        # The report has all of these, and the answers give those that call for action.
        dealt_with.update(each.message for each in result.cautions)
        _write(recording, result, _answered(recording, result), out, controls)


@app.command(cls=StrictCommand)
@expands_groups
def batch(
    source: Source,
    out: Annotated[Path, typer.Option(help="Folder for the results. Valid ones are reused.")],
    analysis: Analysis,
    by: Annotated[
        list[str] | None,
        typer.Option(help="A column of conditions to estimate apart and compare. Repeatable."),
    ] = None,
    pool: Annotated[
        list[str] | None,
        typer.Option(help="Pool over region or condition, which are otherwise kept apart."),
    ] = None,
    controls: Repeats = 0,
    workers: Annotated[
        int | None, typer.Option(min=1, help="Local processes. By default, one per core.")
    ] = None,
    scheduler: Annotated[str | None, typer.Option(help="Address of a dask scheduler.")] = None,
    seed: RandomSeed = 0,
) -> None:
    """Test every recording in a table of path and animal, and then the cohort."""
    _require_writable(out)
    source.require_recording()
    result = si.run_batch(
        source.only_path("manifest"),
        out,
        workers=workers,
        scheduler=scheduler,
        controls=controls or 0,
        seed=seed,
        by=by or (),
        pool=pool or (),
        **analysis.settings,
        **source.spike_options,
    )
    typer.echo(result)
    if result.failed:
        raise typer.Exit(1)


@app.command(cls=StrictCommand)
@compiling_ahead()
def demo(
    out: Out = Path("spikeising-demo"),
    with_replay: Annotated[
        bool, typer.Option("--replay/--no-replay", help="Whether anything outlasts the task.")
    ] = True,
    controls: Repeats = 0,
    seed: RandomSeed = 0,
) -> None:
    """Simulate a hippocampus that replays a track and an assembly, and look for both."""
    from spikeising.report.folder import replay_file_names
    from spikeising.spikes.units import mostly_shared

    _require_writable(out, replay_file_names())
    assembly = si.PlantedAssembly({"task": 0.5, "post": 0.5 * with_replay}, participation=0.75)
    cells = si.PlaceCells({"post": 0.3 * with_replay}, one_way=True)
    simulation = si.simulate(50, assemblies=[assembly], place_cells=cells, rng=seed)
    recording = simulation.recording
    typer.echo(
        f"Simulated {recording.n_units} units: asleep, running on a track, and asleep again. "
        "One assembly is active on the track.\n"
        + (
            "Afterwards it stays active, and 30% of the ripples replay the track."
            if with_replay
            else "Nothing of that is replayed afterwards."
        )
    )
    result = si.detect_replay(recording, rng=seed)
    findings = _answered(recording, result)
    [planted], found = simulation.assemblies, [assembly.units for assembly in result.assemblies]
    recovered = next((units for units in found if mostly_shared(units, planted)), ())
    typer.echo(f"Planted:    {_members(planted)}")
    typer.echo(f"Recovered:  {_members(recovered)}")
    if with_replay and len(found) > bool(recovered):
        typer.echo(
            "Cells with neighbouring fields are replayed together, and so form assemblies too."
        )
    typer.echo()
    _write(recording, result, findings, out, controls)


def _read(
    source: Source, events: str | None = None, bin_width: str | None = None
) -> "si.Recording":
    recording, format = source.read(events, bin_width)
    typer.echo(
        f"Read {recording.n_units} units and {recording.n_spikes:,} spikes from "
        f"{' and '.join(map(str, source.paths))}, as {format}."
    )
    if recording.quality_filter and recording.quality_filter.left_out:
        typer.echo(recording.quality_filter)
    return recording


def _members(units: tuple[Any, ...]) -> str:
    return ", ".join(map(str, units)) or "none"


def _require_writable(out: Path, names: Iterable[str] = (), kind: str | None = None) -> None:
    """Fail before the analysis rather than after it."""
    from spikeising.report.folder import require_free

    existing = next(each for each in (out.absolute(), *out.absolute().parents) if each.exists())
    if not existing.is_dir() or not os.access(existing, os.W_OK):
        raise si.InputError(f"{existing} is not a folder that you can write in. Change --out.")
    require_free(out, names, kind)


def _answered(recording: "si.Recording", result: "si.ReplayResult") -> dict[str, "si.Finding"]:
    """Run the further analyses, print all the answers, and return the further findings."""
    from spikeising.cli.answers import answers  # keeps --help quick
    from spikeising.replay.detect import findings_beside

    findings = findings_beside(recording, result)
    further = {name: each for name, each in findings.items() if each is not result.network}
    typer.echo(f"\n{answers(result, further.values())}\n")
    return further


def _write(
    recording: "si.Recording",
    result: "si.ReplayResult",
    findings: dict[str, "si.Finding"],
    out: Path,
    controls: int | None,
) -> None:
    from spikeising.report.contents import gather  # keeps --help quick
    from spikeising.report.folder import write_replay

    write_replay(gather(recording, result, controls, **findings), out)
    typer.echo(f"The report is {out / 'report.html'}")
