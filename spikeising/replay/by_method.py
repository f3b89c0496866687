"""Whether a finding survives the choice of the Ising method."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from spikeising._compute import progress_bar
from spikeising.errors import InputError, silenced_warnings
from spikeising.inference.epoch_couplings import method_with_couplings
from spikeising.inference.method import Method, require_within_limit
from spikeising.inference.registry import method_name
from spikeising.replay.detect import detect_replay, tested
from spikeising.replay.prepare import Prepared
from spikeising.replay.result import ReplayResult, require_result
from spikeising.spikes.recording import Recording

USUAL_METHODS = ("mean_field", "bethe", "trw", "pseudolikelihood")


def replay_by_method(
    recording: Recording,
    result: ReplayResult | None = None,
    methods: Sequence[str | Method] | None = None,
) -> pd.DataFrame:
    """Repeat an analysis with several Ising methods. `spikeising.plot.by_method` draws the table.

    Choose your method beforehand, and report this table beside its result. The p-values are not
    corrected for the number of methods.

    Parameters
    ----------
    recording : Recording
    result : ReplayResult, optional
        From `detect_replay` on this recording, whose epochs and settings are reused. By default,
        the default analysis is made.
    methods : list of str or Method
        By default the result's own method, and the others of mean field, Bethe, TRW and
        pseudo-likelihood.

    Returns
    -------
    pandas.DataFrame
        A row for each ``method``: the network's ``verdict``, ``similarity_pre`` and
        ``similarity_post``, its ``effect`` with the 95% interval from ``low`` to ``high``, its
        ``p_value``, any ``failed_guards``, and the members of the reactivated ``assemblies``.

    Examples
    --------
    >>> import spikeising as si
    >>> replay_by_method(si.read("data"), methods=["mean_field", "bethe"])["verdict"].tolist()
    ['reactivation', 'reactivation']
    """
    if methods is not None and (isinstance(methods, str) or not len(methods)):
        raise InputError("methods is a list of at least one method, such as ['bethe', 'trw'].")
    resolved = [*map(method_with_couplings, USUAL_METHODS if methods is None else methods)]
    result = detect_replay(recording, rng=0) if result is None else result
    require_result(result, "replay_by_method", needs_design=True)
    result.analysed_part(recording)  # refuses another recording
    if methods is None:
        own = {method_name(result.design.method): result.design.method}
        resolved = [*({method_name(each): each for each in resolved} | own).values()]
    for method in resolved:
        require_within_limit(method, len(result.network.unit_ids))
    rows = []
    with progress_bar("Methods", len(resolved), "method") as bar, silenced_warnings():
        for method in resolved:
            network, search = tested(Prepared(recording, replace(result.design, method=method)))
            rows.append(
                {
                    "verdict": network.verdict,
                    "similarity_pre": network.similarity[0],
                    "similarity_post": network.similarity[1],
                    "effect": network.effect,
                    "low": network.interval[0],
                    "high": network.interval[1],
                    "p_value": network.p_value,
                    "failed_guards": ", ".join(network.failed_guards),
                    "assemblies": tuple(each.units for each in search.assemblies),
                }
            )
            bar.update()
    names = [*map(method_name, resolved)]
    labels = [
        f"{n} {names[: k + 1].count(n)}" if names.count(n) > 1 else n for k, n in enumerate(names)
    ]
    return pd.DataFrame(rows, pd.Index(labels, name="method"))
