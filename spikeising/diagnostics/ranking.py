"""Methods side by side on the user's own data."""

import time
from collections.abc import Iterable, Mapping
from functools import partial
from itertools import pairwise

import numpy as np
import pandas as pd

from spikeising._arrays import Floats, Seed, resolve_seed
from spikeising._compute import progress_bar
from spikeising.errors import InputError
from spikeising.inference.cross_validation import hold_out
from spikeising.inference.fitting import fit_together, units_to_leave_out
from spikeising.inference.ising.family import ISING
from spikeising.inference.ising.prediction import log_pseudolikelihood
from spikeising.inference.method import Method, require_states, require_within_limit
from spikeising.inference.registry import ENERGY_FAMILIES, as_ising_method, method_name
from spikeising.inference.result import Fit
from spikeising.models.energy import EnergyModel
from spikeising.spikes.binned.blocks import block_edges
from spikeising.spikes.binned.patterns import merge_patterns
from spikeising.spikes.binned.states import States
from spikeising.stats.contrast import block_variance

# Beyond these, a method would take too long to be tried unasked.
_MOST_UNITS = {"exact": 20, "boltzmann": 500, "k_pairwise": 500}
_WARM_UP = States.from_array([[0, 0], [0, 1], [1, 0], [1, 1]] * 10)


def compare_methods(
    states: States,
    methods: Iterable[str | Method] | Mapping[str, str | Method] | None = None,
    *,
    rng: Seed = None,
) -> pd.DataFrame:
    """Rank fitting methods: fit each to four fifths of the states, and score it on the rest.

    Parameters
    ----------
    states : States
    methods : list of methods, or mapping of label to method, optional
        By default, every Ising method and ``"k_pairwise"``, except any that would be too slow for
        the number of units.
    rng : int or numpy.random.Generator, optional

    Returns
    -------
    pandas.DataFrame
        One row per method, the best first. ``score`` is the held-out log pseudo-likelihood in nats
        per bin. ``gain`` is the score minus the score of independent units, and ``gain_error`` is
        the gain's standard error over blocks of time. The other columns are the ``seconds`` that
        the fit took, whether it ``converged``, whether the model ``runs_away`` to high activity
        when sampled, and the settings ``chosen`` from the training bins. The score needs neither
        samples nor the partition function, so it is valid for a model that runs away too.

    Examples
    --------
    >>> import spikeising as si
    >>> states = si.IsingModel([-2, -2], [[0, 1], [1, 0]]).sample(20_000, rng=0)
    >>> compare_methods(states, ["independent", "bethe"]).index.tolist()
    ['bethe', 'independent']
    """
    training, test = hold_out(require_states(states, "compare_methods"))
    excluded, seed = units_to_leave_out(training, ISING), resolve_seed(rng)
    [baseline] = fit_together([training], as_ising_method("independent"), excluded, seed)
    test = test.select(baseline.model.unit_ids)
    edges = block_edges(test)
    blocks = [merge_patterns(test.select_bins(slice(*ends))) for ends in pairwise(edges)]

    def block_scores(fit: Fit) -> Floats:
        return np.array([log_pseudolikelihood(block, fit.model) / test.n_bins for block in blocks])

    labelled = _labelled(methods, test.n_units)
    for method in labelled.values():
        require_within_limit(method, test.n_units)
    for name in ("pseudolikelihood", "bethe"):  # so that no method is charged for compiling
        fit_together([_WARM_UP], as_ising_method(name), {}, seed)
    baseline_scores, rows = block_scores(baseline), {}
    with progress_bar("Comparing methods", len(labelled), "method") as bar:
        for label, method in labelled.items():
            started = time.perf_counter()
            [fit] = fit_together([training], method, excluded, seed)
            seconds = time.perf_counter() - started
            scores = block_scores(fit)
            gains = scores - baseline_scores
            deviations = gains - gains.sum() * np.diff(edges) / test.n_bins
            rows[label] = {
                "score": scores.sum(),
                "gain": gains.sum(),
                "gain_error": np.sqrt(block_variance(deviations)),
                "seconds": seconds,
                "converged": fit.converged,
                "runs_away": _runs_away(fit.model),
                "chosen": fit.chosen,
            }
            bar.update()
    table = pd.DataFrame.from_dict(rows, orient="index").rename_axis("method")
    return table.sort_values("score", ascending=False)


def _runs_away(model: EnergyModel) -> bool:
    return bool(model.data_activity and model.data_activity.is_left_by(model.sampled_activity))


def _labelled(
    methods: Iterable[str | Method] | Mapping[str, str | Method] | None, n_units: int
) -> dict[str, Method]:
    if methods is None:
        every = [name for family in ENERGY_FAMILIES for name in family.methods]
        methods = [name for name in every if n_units <= _MOST_UNITS.get(name, n_units)]
    looked_up = partial(as_ising_method, families=ENERGY_FAMILIES)
    if isinstance(methods, Mapping):
        labelled = {label: looked_up(method) for label, method in methods.items()}
    else:
        listed = [looked_up(each) for each in ([methods] if isinstance(methods, str) else methods)]
        names = [method_name(method) for method in listed]
        labels = [n if names.count(n) == 1 else repr(m) for n, m in zip(names, listed, strict=True)]
        labelled = dict(zip(labels, listed, strict=True))
    if not labelled:
        raise InputError("methods is empty. Name at least one.")
    return labelled
