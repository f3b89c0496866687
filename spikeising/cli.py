"""The ``spikeising`` command."""

import os
import re
import sys
import warnings
from pathlib import Path
from typing import Annotated, Any

import typer

import spikeising as si

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

Out = Annotated[Path, typer.Option(help="Folder for the results. Earlier results are replaced.")]
RandomSeed = Annotated[int, typer.Option(min=0, help="Seed for everything random.")]

_PYTHON_KEYWORD = re.compile(r"\b(time_unit|sampling_rate|epochs|format|quality|method)=(?=(')?)")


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
    """Find the cell assemblies that are reactivated after a task."""


@app.command()
def replay(
    path: Annotated[Path, typer.Argument(help="Folder of MClust files, or a unit,time table.")],
    out: Out,
    epochs: Annotated[
        Path | None,
        typer.Option(help="Table of label,start,stop. By default, the folder's epochs.csv."),
    ] = None,
    pre: Annotated[str, typer.Option(help="Label of the rest before the task.")] = "pre",
    task: Annotated[str, typer.Option(help="Label of the task.")] = "task",
    post: Annotated[str, typer.Option(help="Label of the rest after the task.")] = "post",
    bin_width: Annotated[str, typer.Option(help="Seconds, or with a unit.")] = "25ms",
    method: Annotated[str, typer.Option(help="How to fit each epoch.")] = "pseudolikelihood",
    min_spikes: Annotated[int, typer.Option(help="Spikes a unit needs in every epoch.")] = 50,
    mask_electrodes: Annotated[
        bool, typer.Option(help="Take no evidence from pairs on one electrode.")
    ] = True,
    time_unit: Annotated[
        str | None, typer.Option(help="s, ms or us, for tables whose header does not say.")
    ] = None,
    sampling_rate: Annotated[
        float | None, typer.Option(help="In Hz, when spike times are sample numbers.")
    ] = None,
    format: Annotated[str | None, typer.Option(help="mclust or table.")] = None,
    quality: Annotated[
        list[str] | None, typer.Option(help="Keep units with this label, or 'all'. Repeatable.")
    ] = None,
    seed: RandomSeed = 0,
) -> None:
    """Test a recording for assemblies that the task leaves reactivated."""
    _require_writable(out)
    recording = si.read(
        path,
        epochs=epochs,
        time_unit=time_unit,
        sampling_rate=sampling_rate,
        format=format,
        quality=quality,
    )
    typer.echo(f"Read {recording.n_units} units and {recording.n_spikes:,} spikes from {path}.")
    result = si.detect_replay(
        recording,
        pre,
        task,
        post,
        method=method,
        bin_width=bin_width,
        min_spikes=min_spikes,
        mask_electrodes=mask_electrodes,
        rng=seed,
    )
    typer.echo(f"\n{result}\n")
    _write(result, out)


@app.command()
def demo(
    out: Out = Path("spikeising-demo"),
    with_replay: Annotated[
        bool, typer.Option("--replay/--no-replay", help="Whether the assembly outlasts the task.")
    ] = True,
    seed: RandomSeed = 0,
) -> None:
    """Plant an assembly in simulated spikes, and look for it."""
    _require_writable(out)
    rates = {"task": 0.8, "post": 0.8 if with_replay else 0.0}
    simulation = si.simulate(assemblies=[si.PlantedAssembly(rates, participation=0.75)], rng=seed)
    recording = simulation.recording
    when = "the task and the sleep after it" if with_replay else "the task only"
    typer.echo(f"Simulated {recording.n_units} units, with one assembly active in {when}.")
    result = si.detect_replay(recording, rng=seed)
    typer.echo(f"\n{result}\n")
    typer.echo(f"Planted:    {_members(simulation.assemblies[0])}")
    for units in [assembly.units for assembly in result.assemblies] or [()]:
        typer.echo(f"Recovered:  {_members(units)}")
    typer.echo()
    _write(result, out)


def _members(units: tuple[Any, ...]) -> str:
    return ", ".join(map(str, units)) or "none"


def _require_writable(out: Path) -> None:
    """Fail before the analysis rather than after it."""
    existing = next(each for each in (out.absolute(), *out.absolute().parents) if each.exists())
    if not existing.is_dir() or not os.access(existing, os.W_OK):
        raise si.InputError(f"{existing} is not a folder that you can write in. Change --out.")


def _write(result: "si.ReplayResult", out: Path) -> None:
    from spikeising.report.folder import FILES, write_folder  # keeps --help quick

    write_folder(result, out)
    typer.echo(f"Wrote {', '.join(FILES)} to {out}.")


def _tell(kind: str, message: object) -> None:
    """Print to standard error, with Python's keywords spelled as this command's options."""
    text = _PYTHON_KEYWORD.sub(
        lambda found: "--" + found[1].replace("_", "-") + (" " if found[2] else ""), str(message)
    )
    typer.echo(f"{kind}: {text}", err=True)


def main() -> None:
    """Run the command, turning bad input into one message and exit status 1."""
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: _tell("Warning", message)
        try:
            app(prog_name="spikeising")
        except (si.InputError, OSError) as error:
            _tell("Error", error)
            sys.exit(1)
