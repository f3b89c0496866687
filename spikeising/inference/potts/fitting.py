"""The entry point for Potts models."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np

from spikeising._arrays import Bools, Floats, Ints, Seed, resolve_seed
from spikeising._compute import serial_blas
from spikeising.errors import InputError, warn
from spikeising.inference.cross_validation import Settings, geometric_grid
from spikeising.inference.duplicates import relabelled, warn_of_duplicates
from spikeising.inference.ising.pseudolikelihood import DEFAULT_L2
from spikeising.inference.jackknife import jackknife
from spikeising.inference.method import Uncertainty, require_in_range
from spikeising.inference.potts import boltzmann, closed_forms, pseudolikelihood
from spikeising.inference.potts.encoding import Indicators
from spikeising.inference.sibling import SiblingFit, full_settings, tuned
from spikeising.models.potts import MAX_STATES, PottsModel
from spikeising.spikes.binned.samples import Samples, as_samples
from spikeising.spikes.units import UnitId

MAX_UNITS_TIMES_STATES = 6000

_DEFAULTS: Mapping[str, Settings] = {
    "pseudolikelihood": {"l2": DEFAULT_L2},
    "boltzmann": {"l2": DEFAULT_L2, "max_rounds": 5},
    "mean_field": {"pseudocount": "cv"},
    "independent": {},
}
_GRIDS = {
    "l2": geometric_grid(0.01, 100),
    "pseudocount": [0.001, 0.003, 0.01, 0.03, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9],
}
_LEAST_L2 = 1e-3


class PottsFit(SiblingFit):
    """What `fit_potts` found.

    Attributes
    ----------
    model : PottsModel
        In the reference gauge of state 0.
    settings, requested : mapping
        The method, q and the other settings, as used and as given.
    data : Samples
    excluded, shortfall, converged, chosen, details, seed
        As in `Fit`.
    """

    model: PottsModel

    @classmethod
    def together(
        cls,
        datasets: Sequence[Samples],
        requested: Settings,
        excluded: Mapping[UnitId, str],
        seed: int,
    ) -> list[Self]:
        """See `SiblingFit`."""
        units = [unit for unit in datasets[0].unit_ids if unit not in excluded]
        datasets = [data.select(units) for data in datasets]
        q = requested["q"] or max(2, *(int(data.cap or data.matrix.max()) + 1 for data in datasets))
        _require_size(datasets[0].n_units, q)
        fits = []
        with serial_blas():
            settings = tuned(
                {**requested, "q": q}, _GRIDS, datasets, lambda *parts: _scorer(q, *parts)
            )
            for data in datasets:
                found, shortfall, details = _estimate(
                    Indicators.merged(data.matrix, q), settings, seed
                )
                if shortfall:
                    warn(f"The {settings['method']} fit did not converge. {shortfall}")
                model = PottsModel(found.h, found.J, data.unit_ids).to_gauge("reference")
                fits.append(
                    cls(model, settings, requested, data, excluded, shortfall, details, seed)
                )
        return fits

    @property
    def index(self) -> tuple[Ints, ...]:
        """The pairs i < j, each with every two states other than 0."""
        (i, j), r = np.triu_indices(self.model.n_units, 1), self.model.q - 1
        pair, a, b = np.indices((len(i), r, r)).reshape(3, -1)
        return i[pair], j[pair], a + 1, b + 1

    @property
    def couplings(self) -> Floats:
        """The entries of J that are free."""
        return np.asarray(self.model.J[self.index])

    @property
    def is_informed(self) -> Bools:
        """The entries whose two units each took that state, and state 0."""
        seen = np.array([(self.data.matrix == a).any(axis=0) for a in range(self.model.q)]).T
        seen, (i, j, a, b) = seen & seen[:, :1], self.index
        return np.asarray(seen[i, a] & seen[j, b])

    @cached_property
    def uncertainty(self) -> Uncertainty:
        """That of pseudo-likelihood; for mean field, a jackknife with that as its floor."""
        if self.method == "independent":
            return Uncertainty(np.zeros((2, len(self.couplings))), np.zeros(len(self.couplings)))
        x, q, l2 = self.data.matrix, self.model.q, self.settings.get("l2", DEFAULT_L2)

        def without(block: slice) -> Floats:
            rest = Indicators(np.delete(x, block, axis=0).astype(np.uint8), q)
            return _estimate(rest, self.settings, self.seed)[0].to_gauge("reference").J

        with serial_blas():
            model = self.model
            if self.method != "pseudolikelihood":
                model = pseudolikelihood.estimate(Indicators.merged(x, q), l2)[0]
            errors = pseudolikelihood.uncertainty(self.data, model, l2)
            if self.method != "mean_field":
                return errors
            influence = jackknife(self.data, without, lambda J: J[self.index])
            return Uncertainty(influence, errors.fisher_variance)

    @property
    def J_error(self) -> Floats:
        """Standard error of each entry of J, allowing for correlated bins, shape (N, N, q, q)."""
        error, (i, j, a, b) = np.zeros(self.model.J.shape), self.index
        error[i, j, a, b] = error[j, i, b, a] = np.sqrt(self.uncertainty.variance)
        return error


def fit_potts(
    data: Any,
    method: str = "pseudolikelihood",
    *,
    q: int | None = None,
    rng: Seed = None,
    **settings: Any,
) -> PottsFit:
    """Fit a Potts model. A state that a unit never takes counts as seen in half a bin.

    A unit that repeats an earlier one, even with its states renamed, is left out with a warning.

    Parameters
    ----------
    data : Samples, or array_like of shape (n_samples, n_units)
        Whole numbers from 0, such as those of ``si.bin_counts(rec, 0.1, q=4)``.
    method : {"pseudolikelihood", "boltzmann", "mean_field", "independent"}
    q : int, optional
        The number of states. By default that of `bin_counts`, or one more than the largest value.
    rng : int or numpy.random.Generator, optional
    **settings
        ``l2`` (1 by default, or ``"cv"``) for pseudo-likelihood and Boltzmann learning, which for
        q = 2 is the Ising model's; ``max_rounds`` for Boltzmann learning; and for mean field,
        ``pseudocount``, the weight from 0 to 1 of uniform frequencies (by default ``"cv"``).

    Examples
    --------
    >>> import spikeising as si
    >>> fit_potts(si.bin_counts(si.read("data"), 0.1, "task", q=3))
    <PottsFit: pseudolikelihood, l2=1.0, q=3, 20 units, 3,000 bins, converged>
    """
    requested, samples = full_settings(method, settings, _DEFAULTS), as_samples(data)
    limits = {"pseudocount": (0, 1), "max_rounds": (1, 12), "l2": (_LEAST_L2, np.inf)}
    for name, value in settings.items():
        if not (value == "cv" and name in _GRIDS):
            require_in_range(name, value, *limits[name])
    x = samples.matrix
    if x.min() < 0 or (x.dtype.kind == "f" and np.any(x % 1)):
        raise InputError(
            "Potts states are whole numbers from 0. Renumber categories, as in x - x.min(); for "
            "real values use si.fit_gaussian."
        )
    if samples.n_bins < 2:
        raise InputError("One bin is too few to fit. Give a row for each bin.")
    if q is not None:
        require_in_range("q", q, 2, MAX_STATES)
        if x.max() >= q:
            raise InputError(
                f"The data reach {x.max()}, and q={q} allows {q - 1}. To cap counts, give q to "
                "si.bin_counts, or use np.minimum."
            )
    excluded = relabelled(samples)
    warn_of_duplicates(excluded)
    requested["q"] = q and int(q)
    return PottsFit.together([samples], requested, excluded, resolve_seed(rng))[0]


def _require_size(n_units: int, q: int) -> None:
    if q > MAX_STATES or n_units * q > MAX_UNITS_TIMES_STATES:
        raise InputError(
            f"There are {n_units} units of {q} states. The limits are {MAX_STATES} states, and "
            f"{MAX_UNITS_TIMES_STATES:,} for units times states. Give q to si.bin_counts."
        )


def _estimate(
    data: Indicators, settings: Settings, seed: int
) -> tuple[PottsModel, str | None, dict[str, Any]]:
    """The model in any gauge, its shortfall and its details."""
    if settings["method"] == "independent":
        return closed_forms.independent(data), None, {}
    if settings["method"] == "mean_field":
        return closed_forms.mean_field(data, settings["pseudocount"]), None, {}
    model, n_unsettled = pseudolikelihood.estimate(data, settings["l2"])
    if settings["method"] == "pseudolikelihood":
        shortfall = f"The couplings of {n_unsettled} units were still changing. Raise l2."
        return model, shortfall if n_unsettled else None, {}
    model, details, at_optimum = boltzmann.estimate(
        data, model, settings["l2"], int(settings["max_rounds"]), np.random.default_rng(seed)
    )
    rates, pairs = details["rms_z_rates"], details["rms_z_pairs"]
    shortfall = (
        f"RMS z is {rates:.2f} for single states and {pairs:.2f} for pairs, and both should be at "
        f"most 1. {'The prior holds it there: lower l2.' if at_optimum else 'Raise max_rounds.'}"
    )
    return model, shortfall if max(rates, pairs) > 1 else None, details


def _scorer(q: int, training: Samples, held_out: Samples) -> Callable[[Settings], float]:
    fitted, tested = (Indicators.merged(each.matrix, q) for each in (training, held_out))

    def score(settings: Settings) -> float:
        # Boltzmann learning takes the prior that pseudo-likelihood would choose.
        quick = {**settings, "method": "pseudolikelihood"} if "l2" in settings else settings
        return tested.log_pseudolikelihood(_estimate(fitted, quick, 0)[0])

    return score
