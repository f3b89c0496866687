"""Compare the couplings of some epochs. Copy this, and change the settings below.

python compare_epochs.py SESSION OUT
"""

import sys
from pathlib import Path

import spikeising as si

EPOCHS = ["pre", "task", "post"]  # in order of time
BIN_WIDTH = "25ms"
MIN_SPIKES = 50

session, out = map(Path, sys.argv[1:])
out.mkdir(parents=True, exist_ok=True)

rec = si.read(session)  # or with epochs="epochs.csv", time_unit="ms", quality=["good", "mua"]
stats = si.epoch_statistics(rec, BIN_WIDTH, EPOCHS)
rec = rec.select((stats.rate * stats.duration).min("epoch").values >= MIN_SPIKES)

fits = [si.fit(si.binarize(rec, BIN_WIDTH, epoch), rng=0) for epoch in EPOCHS]
comparison = si.compare(*fits)
print(comparison)
print(comparison.network)  # a change is not yet replay: for that, see si.detect_replay

si.save(comparison, out / "comparison.nc")
comparison.table.to_csv(out / "changes.csv", index=False)
si.plot.save(si.plot.epoch_couplings(comparison), out / "couplings.pdf")
