"""The time and memory of every public function and command, on inputs of several kinds.

    python -m benchmarks.wide                                # all of it, in about an hour
    python -m benchmarks.wide --inputs middle dense --calls 'fit|plot' --limit 30

Each call runs in a forked process, after compilation, and is stopped at the limit. What it needs,
such as the result that a plot draws, is made beforehand. The memory is the rise of the process's
peak. It runs on Linux.
"""

import argparse
import contextlib
import io
import multiprocessing
import re
import tempfile
import warnings
from functools import cached_property, partial
from pathlib import Path

import matplotlib
import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import spikeising as si
from benchmarks.inputs import INPUTS, ROLES, hippocampus, write_as_kilosort
from benchmarks.scale import peak_gigabytes, timed
from spikeising.cli.commands import app

METHODS = (
    *("pseudolikelihood", "boltzmann", "k_pairwise", "kinetic", "exact", "independent"),
    *("mean_field", "tap", "independent_pair", "sessak_monasson", "density_consistency"),
    *("bethe", "trw"),
)


class Made:
    """A recording, and whatever the calls need of it. Each of those is made once."""

    def __init__(self, recording, folder):
        self.recording, self.out = recording, Path(folder)

    def __getattr__(self, name):
        if name not in NEEDS:
            raise AttributeError(name)
        setattr(self, name, NEEDS[name](self))
        return getattr(self, name)

    @cached_property
    def folder(self):
        write_as_kilosort(self.recording, self.out / "sorted")
        return self.out / "sorted"

    @cached_property
    def manifest(self):
        rows = [f"{self.folder},rat {k},day {k}\n" for k in range(2)]
        (path := self.out / "study.csv").write_text("".join(["path,animal,name\n", *rows]))
        return path

    def written(self, name, write):
        write(self.out / name)
        return self.out / name


NEEDS = {
    "states": lambda m: si.binarize(m.recording, epoch="task"),
    "counts": lambda m: si.bin_counts(m.recording, 0.1, "task", q=3),
    "fit": lambda m: si.fit(m.states, "mean_field", rng=0),
    "fits": lambda m: [si.fit(si.binarize(m.recording, epoch=e), "mean_field") for e in ROLES],
    "result": lambda m: si.detect_replay(m.recording, rng=0),
    "sequences": lambda m: si.detect_sequences(m.recording, rng=0),
    "group": lambda m: m.result.candidates[0],
    "saved": lambda m: m.written("saved.nc", partial(si.save, m.result)),
    "matrix": lambda m: m.written("x.npy", partial(np.save, arr=m.states.to_array(np.uint8))),
}


def drawn(plot, *arguments):
    axes = plot(*arguments)
    np.ravel([axes])[0].figure.savefig(io.BytesIO(), format="png")


def command(*words):
    with contextlib.redirect_stdout(io.StringIO()):
        app([*map(str, words)], standalone_mode=False)


# The names of a function's parameters say which attributes of `Made` it is given.
CALLS = {
    "read": lambda folder: si.read(folder),
    "read_states": lambda matrix: si.read_states(matrix, axes="bins,units"),
    "binarize": lambda recording: si.binarize(recording),
    "bin_counts": lambda recording: si.bin_counts(recording),
    "epoch_statistics": lambda recording: si.epoch_statistics(recording),
    "state_statistics": lambda states: si.state_statistics(states),
    "find_bursts": lambda recording: si.find_bursts(recording),
    "hold_out": lambda states: si.hold_out(states),
    **{f"fit {name}": lambda states, *, name=name: si.fit(states, name, rng=0) for name in METHODS},
    "fit, J_error": lambda states: si.fit(states).J_error,
    "fit_potts": lambda counts: si.fit_potts(counts),
    "fit_gaussian": lambda counts: si.fit_gaussian(counts),
    "l1_path": lambda states: si.l1_path(states),
    "sample": lambda fit: fit.model.sample(100_000, rng=0),
    "trw_bound": lambda fit: si.trw_bound(fit.model),
    "compare": lambda fits: si.compare(*fits).table,
    "compare_methods": lambda states: si.compare_methods(states, rng=0),
    "goodness_of_fit": lambda fit: si.goodness_of_fit(fit, rng=0),
    "information": lambda fit: si.information(fit, rng=0),
    "energy_landscape": lambda fit: si.energy_landscape(fit),
    "drive_scan": lambda fit: si.drive_scan(fit, rng=0),
    "detect_replay": lambda recording: si.detect_replay(recording, rng=0),
    "detect_replay, per burst": lambda recording: si.detect_replay(recording, events="bursts"),
    "detect_replay, bethe": lambda recording: si.detect_replay(recording, method="bethe"),
    "network_reactivation": lambda recording: si.network_reactivation(recording),
    "detect_sequences": lambda recording: si.detect_sequences(recording, rng=0),
    "learn_map": lambda recording: si.learn_map(recording),
    "replay_by_method": lambda recording, result: si.replay_by_method(recording, result),
    "replay_controls, once": lambda recording, result: si.replay_controls(
        recording, result, n_repeats=1, rng=0
    ),
    "classical_measures": lambda recording, result: si.classical_measures(recording, result, rng=0),
    "explained_variance": lambda recording: si.explained_variance(recording),
    "activation": lambda recording, group: si.activation(recording, group),
    "coactivation": lambda recording, group: si.coactivation(recording, [group]),
    "methods_paragraph": lambda result: si.methods_paragraph(result),
    "save": lambda result, out: si.save(result, out / "result.nc"),
    "load": lambda saved: si.load(saved),
    "write_report": lambda recording, result, out: si.write_report(
        recording, result, out / "report.html", controls=0
    ),
    "write_report of a fit": lambda fit, out: si.write_report(fit, out / "fit.html"),
    "plot.raster": lambda recording: drawn(si.plot.raster, recording),
    "plot.couplings": lambda fit: drawn(si.plot.couplings, fit),
    "plot.network": lambda fit: drawn(si.plot.network, fit),
    "plot.replay_summary": lambda result: drawn(si.plot.replay_summary, result),
    "plot.patterns": lambda result: drawn(si.plot.patterns, result.network),
    "plot.sequences": lambda recording, sequences: drawn(si.plot.sequences, recording, sequences),
    "spikeising info": lambda folder: command("info", folder),
    "spikeising fit": lambda folder, out: command(
        "fit", folder, "--epoch", "task", "--out", out / "fit"
    ),
    "spikeising replay": lambda folder, out: command(
        "replay", folder, "--controls", 0, "--out", out / "replay"
    ),
    "spikeising batch": lambda manifest, out: command("batch", manifest, "--out", out / "batch"),
}


def needed_by(call, made):
    return [getattr(made, name) for name in call.__code__.co_varnames[: call.__code__.co_argcount]]


def _measure(call, arguments, pipe):
    threadpool_limits(1, "openmp")  # whose threads would hang after a fork
    Path("/proc/self/clear_refs").write_text("5")  # the peak starts again from the present size
    before = peak_gigabytes()
    seconds, outcome = timed(outcome_of, call, arguments)
    pipe.send((seconds, peak_gigabytes() - before, outcome))


def outcome_of(call, arguments):
    try:
        call(*arguments)
    except si.InputError as error:
        return f"refused: {str(error)[:60]}"
    return ""


def measured(call, made, limit):
    """The seconds, the gigabytes, and a note if the call was refused or stopped."""
    try:
        arguments = needed_by(call, made)
    except (si.InputError, IndexError):
        return np.nan, np.nan, "has nothing to work on"
    context = multiprocessing.get_context("fork")
    ours, theirs = context.Pipe(duplex=False)
    process = context.Process(target=_measure, args=(call, arguments, theirs))
    process.start()
    theirs.close()
    try:
        return ours.recv() if ours.poll(limit) else (limit, np.nan, "stopped")
    except EOFError:
        return np.nan, np.nan, "failed"
    finally:
        process.kill()
        process.join()


def compile_for(calls):
    with tempfile.TemporaryDirectory() as folder:
        made = Made(hippocampus(24, 15), folder)
        for name, call in calls.items():
            if name != "spikeising batch":  # whose workers would stay
                outcome_of(call, needed_by(call, made))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--inputs", nargs="+", choices=INPUTS, default=[*INPUTS])
    parser.add_argument("--calls", default="", help="a regular expression for their names")
    parser.add_argument("--limit", type=float, default=120, help="seconds for one call")
    given = parser.parse_args()
    warnings.simplefilter("ignore")
    matplotlib.use("agg")
    calls = {name: call for name, call in CALLS.items() if re.search(given.calls, name)}
    compile_for(calls)
    rows = []
    for kind in given.inputs:
        with tempfile.TemporaryDirectory() as folder:
            made = Made(INPUTS[kind](), folder)
            for name, call in calls.items():
                rows.append((kind, name, *measured(call, made, given.limit)))
                print("{:9}{:28}{:8.2f} s{:7.2f} GB  {}".format(*rows[-1]), flush=True)
    table = pd.DataFrame(rows, columns=["input", "call", "seconds", "gigabytes", "note"])
    print(f"\nThe slowest:\n{table.nlargest(10, 'seconds').round(2).to_string(index=False)}")


if __name__ == "__main__":
    main()
