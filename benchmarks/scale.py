"""Time and peak memory of the replay test, with error bars, on large simulated recordings.

python -m benchmarks.scale --units 1000 --minutes 60
python -m benchmarks.scale --units 300 --minutes 25 75 250
"""

import argparse
import resource
import tempfile
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from time import perf_counter

import spikeising as si


def simulate(path, n_units, minutes):
    epochs = {
        name: si.SimulatedEpoch(60 * minutes, asleep=name != "task")
        for name in ("pre", "task", "post")
    }
    si.save(si.simulate(n_units, epochs=epochs, rng=0), path)


def analyse(path):
    si.detect_replay(si.read("data"), rng=0)  # compiles
    simulation = si.load(path)
    start = perf_counter()
    result = si.detect_replay(simulation.recording, rng=0)
    assert all(fit.converged and fit.J_error.any() for fit in result.fits.values())
    seconds = perf_counter() - start
    gigabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
    found = [each.units for each in result.assemblies]
    return (
        f"{simulation.recording.n_spikes / 1e6:.1f} million spikes, {seconds:.0f} s, "
        f"{gigabytes:.2f} GB; planted {simulation.assemblies}, found {found}"
    )


def in_fresh_process(function, *arguments):
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--units", type=int, default=1000)
    parser.add_argument("--minutes", type=float, nargs="+", default=[60], help="of each epoch")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "simulation.nc"
        for minutes in given.minutes:
            in_fresh_process(simulate, path, given.units, minutes)
            outcome = in_fresh_process(analyse, path)
            print(f"{given.units} units, 3 × {minutes:g} min: {outcome}", flush=True)


if __name__ == "__main__":
    main()
