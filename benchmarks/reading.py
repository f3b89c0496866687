"""Time to read a table of 10 million spikes, against pandas.read_csv on the same file.

python -m benchmarks.reading
"""

import tempfile
from functools import partial
from pathlib import Path
from time import perf_counter

import numpy as np
import pandas as pd

import spikeising as si

N_SPIKES, N_UNITS = 10_000_000, 300


def seconds(function):
    start = perf_counter()
    function()
    return perf_counter() - start


def main():
    rng = np.random.default_rng(0)
    times = np.cumsum(rng.integers(1, 40, N_SPIKES)) / 20_000
    plain = pd.DataFrame({"unit": rng.integers(N_UNITS, size=N_SPIKES), "time (s)": times})
    named = plain.assign(unit=np.array([f"tt{k // 8}_{k % 8}" for k in range(N_UNITS)])[plain.unit])
    large = plain.assign(unit=1_000_000 + 1009 * plain.unit)
    tables = {
        "commas": (plain, {}),
        "text ids": (named, {}),
        "semicolons, decimal commas": (plain, {"sep": ";", "decimal": ","}),
        "tabs, no header": (plain, {"sep": "\t", "header": None}),
        "seven-digit ids": (large, {}),
        "the same, no header": (large, {"header": None}),
        "with electrodes": (plain.assign(tetrode=plain.unit // 8), {}),
    }
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "spikes.csv"
        for name, (table, dialect) in tables.items():
            table.to_csv(path, index=False, **dialect)
            readers = partial(pd.read_csv, path, **dialect), partial(si.read, path, time_unit="s")
            theirs, ours = np.min([list(map(seconds, readers)) for _ in range(5)], axis=0)
            print(f"{name}: pandas {theirs:.2f} s, si.read {ours:.2f} s, ratio {ours / theirs:.2f}")


if __name__ == "__main__":
    main()
