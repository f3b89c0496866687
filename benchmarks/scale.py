"""Time and peak memory on large simulated recordings, each measurement in a fresh process.

python -m benchmarks.scale verdict --units 1000 --minutes 60
python -m benchmarks.scale verdict --units 300 --minutes 25 250
python -m benchmarks.scale report --units 300 --minutes 25
python -m benchmarks.scale boltzmann --units 1000 --minutes 60 --gain 0.3 --awake
"""

import argparse
import os
import re
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from time import perf_counter

import numpy as np

os.environ["TQDM_DISABLE"] = "1"
ROLES = ("pre", "task", "post")


def in_fresh_process(function, *arguments):
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def timed(function, *arguments, **options):
    start = perf_counter()
    result = function(*arguments, **options)
    return perf_counter() - start, result


def peak_gigabytes():
    """Of this process alone, on Linux."""
    return int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) * 1024 / 1e9


def simulate(path, n_units, minutes):
    """Saved as plain arrays, which any release can be given."""
    import spikeising as si

    epochs = {role: si.SimulatedEpoch(60 * minutes, asleep=role != "task") for role in ROLES}
    simulation = si.simulate(n_units, epochs=epochs, rng=0)
    np.savez(path, *simulation.recording.trains)
    return simulation.assemblies, simulation.recording.n_spikes


def loaded(path, minutes):
    import spikeising as si

    epochs = {role: [(60 * minutes * k, 60 * minutes * (k + 1))] for k, role in enumerate(ROLES)}
    with np.load(path) as arrays:
        return si.Recording.from_spike_times([*arrays.values()], time_unit="s", epochs=epochs)


def verdict(path, minutes, source=None):
    if source:
        sys.path.insert(0, source)
    import spikeising as si

    assert si.__file__.startswith(source or "")
    si.detect_replay(si.simulate(100, rng=0).recording, rng=0)  # compiles
    seconds, result = timed(si.detect_replay, loaded(path, minutes), rng=0)
    return seconds, peak_gigabytes(), [each.units for each in result.assemblies]


def report(path, minutes):
    import spikeising as si

    small, page = si.simulate(100, rng=0).recording, Path(path).with_name("report.html")
    si.write_report(small, si.detect_replay(small, rng=0), page, controls=1)  # compiles
    recording = loaded(path, minutes)
    verdicts = [timed(si.detect_replay, recording, rng=0) for _ in range(5)]
    seconds = timed(si.write_report, recording, verdicts[0][1], page, controls=5)[0]
    one = np.median([each for each, _ in verdicts])
    return (
        f"a verdict {one:.2f} s; the report with five repeats of the controls {seconds:.1f} s, "
        f"or {seconds / one:.1f} verdicts; {peak_gigabytes():.2f} GB"
    )


def boltzmann(n_units, minutes, gain, asleep):
    import spikeising as si
    from tests.references import rms_z

    epochs = {"all": si.SimulatedEpoch(60 * minutes, gain=gain, asleep=asleep)}
    recording = si.simulate(n_units, epochs=epochs, assemblies=[], rng=0).recording
    states = si.binarize(recording, epoch="all")
    seconds, fit = timed(si.fit, states, "boltzmann", rng=0)
    print(
        f"{states.n_active.mean():.0f} active in a bin; {seconds:.0f} s, "
        f"{peak_gigabytes():.2f} GB; {fit!r} {fit.details}",
        flush=True,
    )
    return "RMS z by independent chains: {:.2f} and {:.2f}".format(*rms_z(fit.model, states, 1))


def measured(given, minutes, path):
    if given.job == "boltzmann":
        return in_fresh_process(boltzmann, given.units, minutes, given.gain, not given.awake)
    planted, n_spikes = in_fresh_process(simulate, path, given.units, minutes)
    opening = f"{n_spikes / 1e6:.1f} million spikes, planted {planted}: "
    if given.job == "report":
        return opening + in_fresh_process(report, path, minutes)
    return opening + "{:.1f} s, {:.2f} GB, found {}".format(
        *in_fresh_process(verdict, path, minutes)
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=["verdict", "report", "boltzmann"])
    parser.add_argument("--units", type=int, default=1000)
    parser.add_argument("--minutes", type=float, nargs="+", default=[60], help="of each epoch")
    parser.add_argument("--gain", type=float, default=1, help="of the rates, for boltzmann")
    parser.add_argument("--awake", action="store_true", help="without DOWN states, for boltzmann")
    given = parser.parse_args()
    for minutes in given.minutes:
        with tempfile.TemporaryDirectory() as folder:
            outcome = measured(given, minutes, str(Path(folder) / "trains.npz"))
        print(f"{given.units} units, epochs of {minutes:g} min: {outcome}", flush=True)


if __name__ == "__main__":
    main()
