"""The Potts model's methods, by name."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from spikeising._arrays import Floats
from spikeising.errors import InputError
from spikeising.inference.cross_validation import cross_validated, geometric_grid
from spikeising.inference.family import Family
from spikeising.inference.ising.pseudolikelihood import DEFAULT_L2
from spikeising.inference.jackknife import jackknife
from spikeising.inference.method import (
    Estimate,
    Strength,
    Uncertainty,
    require_in_range,
    require_strength,
)
from spikeising.inference.potts import boltzmann, closed_forms, pseudolikelihood
from spikeising.inference.potts.encoding import Indicators
from spikeising.inference.unusable_units import relabelled_units
from spikeising.models.potts import MAX_STATES, PottsModel
from spikeising.spikes.binned.blocks import block_edges
from spikeising.spikes.binned.samples import Samples, as_samples

MAX_UNITS_TIMES_STATES = 6000
_LEAST_L2 = 1e-3
_GRIDS = {
    "l2": geometric_grid(0.01, 100),
    "pseudocount": [0.001, 0.003, 0.01, 0.03, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9],
}


@dataclass(frozen=True, eq=False)
class _PottsMethod(ABC):
    """`spikeising.fit_potts` describes the settings."""

    q: Any = None

    def __post_init__(self) -> None:
        if self.q is not None:
            require_in_range("q", self.q, 2, MAX_STATES)
            object.__setattr__(self, "q", int(self.q))

    @abstractmethod
    def solve(self, data: Indicators, rng: np.random.Generator) -> Estimate:
        """Fit a model, in any gauge."""

    def tuned(self, epochs: Sequence[Samples]) -> Self:
        """Take q from the data if it is open, and choose what is ``"cv"``; see `Tunable`."""
        q = self.q or max(2, *(int(data.cap or data.matrix.max()) + 1 for data in epochs))
        _require_room(epochs, q)

        def scorer(training: Samples, held_out: Samples) -> Callable[[Self], float]:
            fitted, tested = (Indicators.merged(each.matrix, q) for each in (training, held_out))
            rng = np.random.default_rng(0)
            return lambda method: tested.log_pseudolikelihood(method.solve(fitted, rng).model)

        grid = {name: each for name, each in _GRIDS.items() if getattr(self, name, None) == "cv"}
        return cross_validated(replace(self, q=q), grid, epochs, scorer)

    def estimate(self, data: Samples, rng: np.random.Generator) -> Estimate:
        """Fit a model, in the reference gauge; see `Method`."""
        found = self.solve(Indicators.merged(data.matrix, self.q), rng)
        model = PottsModel(found.model.h, found.model.J, data.unit_ids)
        return replace(found, model=model.to_gauge("reference"))


@dataclass(frozen=True, eq=False)
class PottsIndependent(_PottsMethod):
    """Each unit with its own frequencies, and no coupling."""

    def solve(self, data: Indicators, rng: np.random.Generator) -> Estimate:
        return Estimate(closed_forms.independent(data))

    def uncertainty(
        self, data: Samples, model: PottsModel, rng: np.random.Generator
    ) -> Uncertainty:
        return Uncertainty.of_fixed_couplings(len(block_edges(data)) - 1, len(model.pairs))


@dataclass(frozen=True, eq=False)
class PottsPseudolikelihood(_PottsMethod):
    """A multinomial regression of each unit on all the others."""

    l2: Strength = DEFAULT_L2

    def __post_init__(self) -> None:
        super().__post_init__()
        require_strength("l2", self.l2, _LEAST_L2)

    def solve(self, data: Indicators, rng: np.random.Generator) -> Estimate:
        return pseudolikelihood.estimate(data, float(self.l2))

    def uncertainty(
        self, data: Samples, model: PottsModel, rng: np.random.Generator
    ) -> Uncertainty:
        return pseudolikelihood.uncertainty(data, model, float(self.l2))


@dataclass(frozen=True, eq=False)
class PottsBoltzmann(PottsPseudolikelihood):
    """Maximum likelihood by sampling, with the start, prior and errors of pseudo-likelihood."""

    max_rounds: int = 5

    def __post_init__(self) -> None:
        super().__post_init__()
        require_in_range("max_rounds", self.max_rounds, 1, 12)

    def tuned(self, epochs: Sequence[Samples]) -> Self:
        return replace(self, **vars(PottsPseudolikelihood(self.q, self.l2).tuned(epochs)))

    def solve(self, data: Indicators, rng: np.random.Generator) -> Estimate:
        start = super().solve(data, rng).model
        return boltzmann.estimate(data, start, float(self.l2), int(self.max_rounds), rng)

    def uncertainty(
        self, data: Samples, model: PottsModel, rng: np.random.Generator
    ) -> Uncertainty:
        return _pseudolikelihood_uncertainty(data, self.q, self.l2, rng)


@dataclass(frozen=True, eq=False)
class PottsMeanField(_PottsMethod):
    """J = −C⁻¹, from frequencies that are mixed with uniform ones."""

    pseudocount: Strength = "cv"

    def __post_init__(self) -> None:
        super().__post_init__()
        require_strength("pseudocount", self.pseudocount, 0, 1)

    def solve(self, data: Indicators, rng: np.random.Generator) -> Estimate:
        return Estimate(closed_forms.mean_field(data, float(self.pseudocount)))

    def uncertainty(
        self, data: Samples, model: PottsModel, rng: np.random.Generator
    ) -> Uncertainty:
        def couplings_without(block: slice) -> Floats:
            rest = Indicators(np.delete(data.matrix, block, axis=0).astype(np.uint8), self.q)
            return np.asarray(self.solve(rest, rng).model.to_gauge("reference").J)

        floor = _pseudolikelihood_uncertainty(data, self.q, DEFAULT_L2, rng)
        return replace(floor, influence=jackknife(data, couplings_without, model.pairs))


def _pseudolikelihood_uncertainty(
    data: Samples, q: int, l2: Strength, rng: np.random.Generator
) -> Uncertainty:
    method = PottsPseudolikelihood(q, l2)
    return method.uncertainty(data, method.estimate(data, rng).model, rng)


def _require_room(epochs: Sequence[Samples], q: int) -> None:
    if (largest := max(data.matrix.max() for data in epochs)) >= q:
        raise InputError(
            f"The data reach {largest}, and q={q} allows {q - 1}. To cap counts, give q to "
            "si.bin_counts or si.read_counts, or use np.minimum."
        )
    if q > MAX_STATES or epochs[0].n_units * q > MAX_UNITS_TIMES_STATES:
        raise InputError(
            f"There are {epochs[0].n_units} units of {q} states. The limits are {MAX_STATES} "
            f"states, and {MAX_UNITS_TIMES_STATES:,} for units times states. Give q to "
            "si.bin_counts."
        )


def _categories(data: Any) -> Samples:
    samples = as_samples(data)
    x = samples.matrix
    if x.min() < 0 or (x.dtype.kind == "f" and np.any(x % 1)):
        raise InputError(
            "Potts states are whole numbers from 0. Renumber categories, as in x - x.min(); for "
            "real values use si.fit_gaussian."
        )
    if samples.n_bins < 2:
        raise InputError("One bin is too few to fit. Give a row for each bin.")
    return samples


def _none(data: Samples) -> dict[Any, str]:
    """A unit that never changes state has finite fields, since its other states count as seen."""
    return {}


POTTS = Family(
    "Potts",
    PottsModel,
    parameters=("h", "J"),
    methods={
        "pseudolikelihood": PottsPseudolikelihood,
        "boltzmann": PottsBoltzmann,
        "mean_field": PottsMeanField,
        "independent": PottsIndependent,
    },
    checked=_categories,
    constant_units=_none,
    repeated_units=relabelled_units,
)
