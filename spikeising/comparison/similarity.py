"""The correlation that two epochs' couplings would have without noise."""

from typing import Any

import numpy as np

from spikeising._arrays import Bools, Floats
from spikeising.comparison.compared import Compared
from spikeising.errors import InputError
from spikeising.inference.result import Fit
from spikeising.spikes.binned.states import States
from spikeising.stats.contrast import Contrast
from spikeising.stats.couplings import Couplings

# With fewer, the prior sets much of a coupling, and more of it the shorter the epoch is.
FEWEST_COINCIDENCES = 10
_FEWEST_PAIRS = 3
# Beyond this, the prior keeps a coupling from falling further.
_LARGEST_SHARE = 0.8
# In standard errors of what noise alone would give.
_RELIABLE_Z = 3.0
COLUMNS = [
    "value",
    "low",
    "high",
    "uncorrected",
    "reliability_before",
    "reliability_after",
    "n_pairs",
    "reason",
]


def well_measured(fit: Fit[Any]) -> Bools:
    """The couplings of two units that chance alone would have fire together often enough.

    The rule looks at rates only. One that looked at the coincidences would select by their noise.
    """
    if any(getattr(fit.method, name, 0) for name in ("l1", "alpha")):
        raise InputError(
            "The noise of a lasso's couplings is unknown, so their correlation cannot be corrected "
            "for it. Fit without the lasso."
        )
    pairs, data, errors = fit.model.pairs, fit.bins, fit.uncertainty
    is_free = pairs.listed(pairs.usable) & (errors.variance > 0) & errors.is_informed
    i, j, *states = pairs.index
    if pairs.n_states:
        counts = np.array([np.bincount(x.astype(int), None, pairs.n_states) for x in data.matrix.T])
        chance = counts[i, states[0]] * counts[j, states[1]] / data.n_bins
    elif isinstance(data, States):
        rarer = np.minimum(data.active_bins, data.n_bins - data.active_bins)
        chance = rarer[i] * rarer[j] / data.n_bins
    else:
        return np.asarray(is_free)
    return np.asarray(is_free & (chance >= FEWEST_COINCIDENCES))


def similarity(before: Compared, after: Compared, counted: Bools) -> dict[str, Any]:
    """The `COLUMNS`, over the `counted` pairs."""
    row: dict[str, Any] = dict.fromkeys(COLUMNS, np.nan) | {"n_pairs": int(counted.sum())}
    if row["n_pairs"] < _FEWEST_PAIRS:
        return row | {"reason": "too few pairs fire often enough (use wider bins or more units)"}
    a, b = _centred(before, counted, "before"), _centred(after, counted, "after")
    squares = a.dot(a), b.dot(b)
    totals = [max(float(each.value @ each.value), 1e-150) for each in (a, b)]
    row["uncorrected"] = float(a.value @ b.value / np.sqrt(np.prod(totals)))
    for each, square, total in zip((a, b), squares, totals, strict=True):
        row[f"reliability_{each.epoch}"] = max(square.value / total, 0.0)
    if any(s.value <= _RELIABLE_Z * e.chance_square for e, s in zip((a, b), squares, strict=True)):
        return row | {"reason": "an epoch's couplings do not stand out from their noise"}
    correlation = _correlation(a, b, *squares)
    value, low, high = np.clip([correlation.value, *correlation.interval], -1, 1).tolist()
    # Noise can carry the whole interval past 1, and it must not then shrink to a point.
    reach = correlation.interval[1] - correlation.value
    return row | {
        "value": value,
        "low": max(min(low, value - reach), -1.0),
        "high": min(max(high, value + reach), 1.0),
        "reason": "",
    }


def in_words(row: Any) -> str:
    """One contrast's similarity."""
    found = "{value:.2f} (95% interval {low:.2f} to {high:.2f}), over {n_pairs:,} couplings"
    said = "not measurable, since {reason}" if row["reason"] else found
    label = "Correlation of the couplings of {before} and {after}, corrected for noise: "
    return (label + said + ".").format(**row)


def _centred(epoch: Compared, counted: Bools, name: str) -> Couplings:
    values, influence = epoch.couplings[counted], epoch.uncertainty.influence[:, counted]
    if epoch.is_linearised:
        influence = _on_leaving_out(influence)
    return Couplings(values - values.mean(), influence - influence.mean(axis=1)[:, None], name)


def _on_leaving_out(influence: Floats) -> Floats:
    """A block that has a share u of a pair's coincidences moves its log odds by −ln(1 − u), not u.

    Place cells fire together in a few laps or bursts, and would otherwise seem far too reliable.
    """
    share = np.minimum(influence, _LARGEST_SHARE)
    moved = influence - share - np.log1p(-share)
    return np.asarray(moved - moved.mean(axis=0))


def _correlation(a: Couplings, b: Couplings, square_a: Contrast, square_b: Contrast) -> Contrast:
    lengths = float(np.sqrt(square_a.value * square_b.value))
    r = a.dot(b) * (1 / lengths)
    for square in (square_a, square_b):
        r -= Contrast(0.0, square.influence) * (r.value / (2 * square.value))
    # Influences that are weighted by noisy couplings count noise times noise twice.
    products = (a.influence @ b.influence.T).astype(np.float64)
    crossed = np.sum(products**2) * products.size / np.prod(np.subtract(products.shape, 1))
    twice = float(crossed) / lengths**2 + (r.value / 2) ** 2 * sum(
        (each.chance_square / square.value) ** 2 for each, square in ((a, square_a), (b, square_b))
    )
    variance = max(r.standard_error**2, 1e-300)
    return Contrast(r.value, (r * np.sqrt(max(1 - twice / variance, 0.5))).influence)
