"""A model's local minima of energy, and the time that a population spends in their basins."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, pairwise
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import betaincinv, stdtrit

from spikeising._arrays import Bools, Floats, Ints, read_only
from spikeising._display import Summarised
from spikeising.errors import InputError, listing
from spikeising.inference.registry import ENERGY_FAMILIES
from spikeising.inference.result import Fit, like_fitted, require_fit
from spikeising.models.descent import depths, descend, enumerated_minima
from spikeising.models.energy import EnergyModel, log_weights
from spikeising.spikes.binned.blocks import block_edges
from spikeising.spikes.binned.disjoint import require_disjoint
from spikeising.spikes.binned.patterns import numbered_patterns
from spikeising.spikes.binned.states import States
from spikeising.stats.contrast import block_variance, welch_test
from spikeising.stats.corrections import benjamini_hochberg

MOST_ENUMERATED_UNITS = 20
MOST_MINIMA = 50_000


@dataclass(frozen=True, eq=False)
class Landscape(Summarised):
    """A Landscape holds the local minima of energy that `energy_landscape` found, and their basins.

    A minimum's basin is the set of states that descend to that minimum. Basins are numbered from 0,
    starting with the most occupied.

    Attributes
    ----------
    model : IsingModel or KPairwiseModel
    minima : ndarray of bool, shape (n_minima, N)
        The active units of each local minimum.
    states : mapping of epoch to States
    basins : mapping of epoch to ndarray of shape (n_bins,)
        The number of the basin that each bin lies in.
    """

    model: EnergyModel
    minima: Bools
    states: Mapping[str, States]
    basins: Mapping[str, Ints]

    @property
    def table(self) -> pd.DataFrame:
        """Return one row per minimum: its ``units``, ``energy``, ``depth`` and basin's ``bins``.

        The energy is in nats, relative to the state in which all units are silent. The depth is the
        smallest rise in energy from switching one unit on or off. A minimum that is no deeper than
        the couplings' standard errors may not recur in another fit.
        """
        model, ids = self.model, np.array(self.model.unit_ids, object)
        silence = 0.0 if model.V is None else model.V[0]
        columns = {
            "units": [tuple(ids[row]) for row in self.minima],
            "n_active": self.minima.sum(axis=1),
            "energy": silence
            - log_weights(sparse.csr_array(self.minima), model.h, model.J, model.V),
            "depth": depths(model, self.minima),
            "bins": sum(self._counts(basins) for basins in self.basins.values()),
        }
        return pd.DataFrame(columns).rename_axis("basin")

    @cached_property
    def occupancy(self) -> pd.DataFrame:
        """Return the ``fraction`` of each epoch's bins in each basin, with a 95% interval.

        ``visits`` is the number of separate stays in the basin, and ``bins_per_visit`` is their
        mean length. A gap in time ends a visit.
        """
        parts = []
        for epoch, basins in self.basins.items():
            p, variance, n_blocks = self._fractions(epoch)
            # An exact binomial interval, for as many independent bins as would vary this much.
            inflation = np.maximum(variance * len(basins) / np.maximum(p * (1 - p), 1e-300), 1)
            n = len(basins) / inflation * (1.96 / stdtrit(max(n_blocks - 1, 1), 0.975)) ** 2
            begins = self.states[epoch].follows_gap | (np.diff(basins, prepend=-1) != 0)
            visits = self._counts(basins[begins])
            columns = {
                "epoch": epoch,
                "basin": np.arange(len(p)),
                "fraction": p,
                "low": np.where(p > 0, betaincinv(n * p, n * (1 - p) + 1, 0.025), 0),
                "high": np.where(p < 1, betaincinv(n * p + 1, n * (1 - p), 0.975), 1),
                "visits": visits,
                "bins_per_visit": p * len(basins) / np.where(visits > 0, visits, np.nan),
            }
            parts.append(pd.DataFrame(columns))
        return pd.concat(parts, ignore_index=True)

    @cached_property
    def changes(self) -> pd.DataFrame:
        """Return the ``change`` in each basin's fraction of bins, for each pair of epochs.

        The changes are tested as in `compare`. A model fits its own epoch best, which by itself
        puts more of that epoch's bins in the model's basins. So compare epochs that the model was
        not fitted to, or fit the model to all the epochs together.
        """
        if len(self.basins) < 2:
            raise InputError(
                "Changes need two epochs. Give energy_landscape the states of at least two."
            )
        require_disjoint(self.states)
        parts = []
        for before, after in combinations(self.basins, 2):
            p, variances, n_blocks = map(
                np.array, zip(*map(self._fractions, (before, after)), strict=True)
            )
            n_bins = np.array([len(self.basins[epoch]) for epoch in (before, after)])
            mean = np.average(p, axis=0, weights=n_bins)
            variances = np.maximum(variances, np.outer(1 / n_bins, mean * (1 - mean)))
            error, p_value = welch_test(p[1] - p[0], variances, n_blocks, n_bins)
            columns = {"basin": np.arange(len(mean)), "before": before, "after": after}
            part = pd.DataFrame(columns).assign(change=p[1] - p[0], error=error, p_value=p_value)
            parts.append(part[error > 0])
        table: pd.DataFrame = pd.concat(parts).sort_values(
            "p_value", kind="stable", ignore_index=True
        )
        return table.assign(q_value=benjamini_hochberg(table["p_value"].to_numpy()))

    @cached_property
    def transitions(self) -> pd.DataFrame:
        """Return each epoch's ``count`` of steps from a ``source`` basin to a ``target`` basin.

        A step leads from one bin to the next, and never crosses a gap in time. ``probability`` is
        the count as a fraction of all steps from the source, including steps that stay in the
        source.
        """
        parts = []
        for epoch, basins in self.basins.items():
            steps = pd.DataFrame({"epoch": epoch, "source": basins[:-1], "target": basins[1:]})
            counts = steps[~self.states[epoch].follows_gap[1:]].value_counts().sort_index()
            fractions = counts / counts.groupby("source").transform("sum")
            parts.append(counts.to_frame("count").assign(probability=fractions).reset_index())
        return pd.concat(parts, ignore_index=True)

    def time_course(self, epoch: str | None = None) -> pd.DataFrame:
        """Return the fraction of bins in each basin (columns) for each block of about 30 s (rows).

        A row is labelled by the ``time`` of its middle bin, or by that ``bin``'s number if the
        times are unknown. The default epoch is the first.
        """
        epoch = self.epoch_called(epoch)
        states = self.states[epoch]
        edges = block_edges(states)
        middle = (edges[:-1] + edges[1:]) // 2
        index: pd.Index[Any] = pd.Index(middle, name="bin")
        if states.duration and states.bin_times is not None:
            index = pd.Index(states.bin_times[middle], name="time")
        fractions = self._counts_by_block(epoch) / np.diff(edges)[:, None]
        return pd.DataFrame(fractions, index).rename_axis(columns="basin")

    def epoch_called(self, epoch: str | None) -> str:
        """Return `epoch` after checking that it exists, or for None the name of the first epoch."""
        if epoch is not None and epoch not in self.basins:
            raise InputError(f"There is no epoch {epoch!r}. Use one of {listing(self.basins)}.")
        return next(iter(self.basins)) if epoch is None else epoch

    def _counts(self, basins: Ints) -> Ints:
        return np.bincount(basins, minlength=len(self.minima))

    def _counts_by_block(self, epoch: str) -> Ints:
        edges = block_edges(self.states[epoch])
        return np.array([self._counts(self.basins[epoch][a:b]) for a, b in pairwise(edges)])

    def _fractions(self, epoch: str) -> tuple[Floats, Floats, int]:
        """Of the bins in each basin; their variances; and the number of blocks."""
        counts = self._counts_by_block(epoch)
        p = counts.sum(axis=0) / counts.sum()
        influence = (counts - np.outer(counts.sum(axis=1), p)) / counts.sum()
        return p, block_variance(influence), len(counts)

    def _summary(self) -> tuple[str, pd.DataFrame | None]:
        return repr(self), self.table

    def __repr__(self) -> str:
        epochs = listing(self.basins, quote=False)
        return (
            f"<Landscape: {len(self.minima):,} minima of {self.model.n_units} units, in {epochs}>"
        )


def energy_landscape(
    fit: Fit | EnergyModel, states: States | Mapping[str, States] | list[States] | None = None
) -> Landscape:
    """Find a model's local minima of energy, and assign each bin to the basin of one minimum.

    A local minimum is a pattern of activity that is more probable than any pattern that differs in
    one unit. Starting from each bin's state, the unit whose flip (on or off) lowers the energy most
    is flipped, until no flip lowers the energy. For up to 20 units, every minimum is listed. For
    more units, only the minima that some bin descends to are listed.

    Parameters
    ----------
    fit : Fit, IsingModel or KPairwiseModel
        A fit that runs away to activity far above the data's raises an error, since its mode of
        high activity would be mistaken for a collective state.
    states : States, or a list or mapping of them, optional
        The epochs whose bins are assigned to basins. By default, the fitted states.

    Examples
    --------
    >>> import spikeising as si
    >>> model = si.IsingModel([-2, -2, -2], [[0, 3, 0], [3, 0, 0], [0, 0, 0]])
    >>> energy_landscape(model, model.sample(1000, rng=0)).table["units"].tolist()
    [(), (0, 1)]
    """
    model, epochs = _model_and_epochs(fit, states)
    merged = {name: numbered_patterns(each) for name, each in epochs.items()}
    reached = [descend(model, patterns) for patterns, _ in merged.values()]
    if model.n_units <= MOST_ENUMERATED_UNITS:
        reached.append(enumerated_minima(model))
    packed, numbers = np.unique(
        np.packbits(np.vstack(reached), axis=1), axis=0, return_inverse=True
    )
    if len(packed) > MOST_MINIMA:
        raise InputError(
            f"The model has {len(packed):,} minima, and the limit is {MOST_MINIMA:,}. Fit it with "
            "a larger l2, or select fewer units."
        )
    by_epoch = np.split(numbers.ravel(), np.cumsum([len(each) for each in reached]))
    basins = {
        name: of_pattern[of_bin]
        for (name, (_, of_bin)), of_pattern in zip(merged.items(), by_epoch, strict=False)
    }
    minima = np.unpackbits(packed, axis=1, count=model.n_units).astype(bool)
    occupied = np.bincount(np.concatenate(list(basins.values())), minlength=len(minima))
    weights = log_weights(sparse.csr_array(minima), model.h, model.J, model.V)
    order = np.lexsort((-weights, -occupied))
    rank = np.argsort(order)
    basins = {name: read_only(rank[each], np.int32) for name, each in basins.items()}
    return Landscape(model, read_only(minima[order], bool), epochs, basins)


def _model_and_epochs(fit: Any, states: Any) -> tuple[EnergyModel, dict[str, States]]:
    if isinstance(fit, EnergyModel):
        if states is None:
            raise InputError(
                "A model has no states of its own. Give the states to assign to basins."
            )
        model = fit
    else:
        require_fit(fit, "energy_landscape", *ENERGY_FAMILIES)
        model, states = fit.model, fit.states if states is None else states
    if not isinstance(states, Mapping):
        listed = states if isinstance(states, list | tuple) else [states]
        names = [getattr(each, "epoch", None) for each in listed]
        if None in names or len(set(names)) < len(names):
            names = [f"epoch {number}" for number in range(1, len(listed) + 1)]
        states = dict(zip(names, listed, strict=True))
    if not states:
        raise InputError("Give at least one epoch's states.")
    epochs = {str(name): like_fitted(each, fit, "states") for name, each in states.items()}
    if len({round(each.bin_width, 9) for each in epochs.values() if each.bin_width}) > 1:
        raise InputError("The epochs' bin widths differ, which alone changes the basins. Use one.")
    if model.n_units <= MOST_ENUMERATED_UNITS:
        model.enumerated()  # refuses a runaway, even one that no chain would reach
    elif model.data_activity:
        model.require_no_runaway(model.sampled_activity)
    return model, epochs
