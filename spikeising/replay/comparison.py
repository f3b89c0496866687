"""Which couplings differ between two fits."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import stdtr

from spikeising._arrays import Floats, pair_matrix, read_only, upper_pairs
from spikeising.errors import InputError, listing, warn
from spikeising.inference.catalogue import method_name, method_settings
from spikeising.inference.fitting import fit_together
from spikeising.inference.result import Fit, require_fit
from spikeising.replay.epoch_checks import require_disjoint
from spikeising.replay.multiplicity import benjamini_hochberg
from spikeising.spikes.units import PAIR_DIMS, UnitIds, unit_coords


@dataclass(frozen=True, eq=False)
class Comparison:
    """The change in each coupling from one fit to another.

    Attributes
    ----------
    before, after : Fit
        The two fits, on the units that both could use.
    error : ndarray, shape (N, N)
        Standard error of each change.
    p_value, q_value : ndarray, shape (N, N)
        Two-sided p-values, and their Benjamini–Hochberg adjustment over all pairs.
    """

    before: Fit
    after: Fit
    error: Floats
    p_value: Floats
    q_value: Floats

    @property
    def unit_ids(self) -> UnitIds:
        """The compared units."""
        return self.before.model.unit_ids

    @property
    def change(self) -> Floats:
        """J after minus J before, shape (N, N)."""
        return self.after.model.J - self.before.model.J

    @property
    def z(self) -> Floats:
        """Each change in standard errors, shape (N, N)."""
        return self.change / np.where(self.error > 0, self.error, np.inf)

    @property
    def table(self) -> pd.DataFrame:
        """One row per pair, the clearest changes first."""
        rows, columns = np.triu_indices(len(self.unit_ids), 1)
        ids = pd.Index(self.unit_ids)
        values = {name: upper_pairs(matrix) for name, matrix in self._matrices().items()}
        table = pd.DataFrame({"unit_i": ids[rows], "unit_j": ids[columns], **values})
        return table.sort_values("p_value", kind="stable", ignore_index=True)

    def to_xarray(self) -> xr.Dataset:
        """The columns of `table`, as labelled matrices."""
        variables = {name: (PAIR_DIMS, matrix) for name, matrix in self._matrices().items()}
        return xr.Dataset(variables, unit_coords(self.unit_ids))

    def _matrices(self) -> dict[str, Floats]:
        couplings = {"J_before": self.before.model.J, "J_after": self.after.model.J}
        names = ("change", "error", "z", "p_value", "q_value")
        return couplings | {name: getattr(self, name) for name in names}

    def __repr__(self) -> str:
        q = upper_pairs(self.q_value)
        return f"<Comparison: {np.sum(q <= 0.05)} of {len(q):,} couplings changed at q ≤ 0.05>"


def compare(before: Fit, after: Fit) -> Comparison:
    """Test each coupling for a change between two fits.

    A coupling depends on which other units are in the model. So if one fit had to leave a unit
    out, both are fitted again without it. Likewise, fits that chose different settings on
    held-out data are fitted again with one choice for both.

    A changed coupling is not yet evidence of replay, since firing rates and sleep depth also
    move J. `detect_replay` guards against that.

    Examples
    --------
    >>> import spikeising as si
    >>> weak, strong = (si.IsingModel([-2, -2], [[0, J], [J, 0]]) for J in (0, 1))
    >>> compare(si.fit(weak.sample(20_000, rng=0)), si.fit(strong.sample(20_000, rng=1)))
    <Comparison: 1 of 1 couplings changed at q ≤ 0.05>
    """
    _require_comparable(before, after)
    if before.model.unit_ids != after.model.unit_ids or before.chosen != after.chosen:
        excluded = {**after.excluded, **before.excluded}
        if set(before.excluded) != set(after.excluded):
            warn(f"Fitted both again without unit {listing(excluded)}, which one of them lacks.")
        before, after = fit_together(
            [before.data, after.data], before.requested, excluded, before.seed
        )

    first, second = before.uncertainty, after.uncertainty
    variance = first.variance + second.variance
    change = upper_pairs(after.model.J - before.model.J)
    free = variance > 0  # pairs outside a known graph are fixed at zero
    spread = sum(each.variance[free] ** 2 / (len(each.influence) - 1) for each in (first, second))
    p, q = np.ones(len(change)), np.ones(len(change))
    p[free] = 2 * stdtr(variance[free] ** 2 / spread, -np.abs(change[free]) / variance[free] ** 0.5)
    q[free] = benjamini_hochberg(p[free])
    n = before.model.n_units
    matrices = pair_matrix(np.sqrt(variance), n), pair_matrix(p, n, 1), pair_matrix(q, n, 1)
    return Comparison(before, after, *map(read_only, matrices))


def _require_comparable(before: Fit, after: Fit) -> None:
    for each in (before, after):
        require_fit(each, "compare")
    methods = [(method_name(f.method), method_settings(f.requested)) for f in (before, after)]
    if methods[0] != methods[1]:
        raise InputError(
            f"The fits used different methods or settings ({before.method} and {after.method}), "
            "which alone changes the couplings. Fit both alike."
        )
    widths = [each.bin_width for each in (before, after) if each.bin_width]
    if len(widths) == 2 and not np.isclose(widths[0], widths[1], rtol=1e-6):
        raise InputError(
            f"The fits used bins of {widths[0]:g} and {widths[1]:g} s, which alone changes the "
            "couplings. Use one bin width."
        )
    given = [{*each.model.unit_ids, *each.excluded} for each in (before, after)]
    if unmatched := given[0] ^ given[1]:
        raise InputError(
            f"Unit {listing(sorted(unmatched, key=str))} is in only one of the fits. "
            "Fit the same units in both, using states.select(...)."
        )
    if not set(before.model.unit_ids) & set(after.model.unit_ids):
        raise InputError("No unit is active in both fits, so there is nothing to compare.")
    require_disjoint({"before": before.states, "after": after.states})
