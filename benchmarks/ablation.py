"""What changes without each guard and step of the network test and of the tests of assemblies.

    python -m benchmarks.ablation network --seeds 3
    python -m benchmarks.ablation assemblies --seeds 3

Every variant analyses the same recordings, so each difference from the full procedure is paired.
The real recordings are included if SPIKEISING_DATA is set. These seeds are for development.
"""

import argparse
import os
import warnings
from contextlib import ExitStack
from dataclasses import replace
from typing import NamedTuple
from unittest.mock import patch

import numpy as np
import pandas as pd

from benchmarks import scenarios
from benchmarks.calibration import f1
from benchmarks.network import NULLS
from benchmarks.workers import run_cases
from spikeising.replay import prepare
from spikeising.replay.assemblies import candidates, cofiring, rests, significance, task_network
from spikeising.replay.assemblies.group_couplings import GroupCouplings
from spikeising.replay.assemblies.parameters import AssemblyParameters
from spikeising.replay.assemblies.random_groups import Specificity
from spikeising.replay.assemblies.search import search_assemblies
from spikeising.replay.burst_balance import BurstBalance
from spikeising.replay.network import evidence, similarity
from spikeising.replay.network.analysis import NETWORK
from spikeising.replay.shared_work import SharedWork
from spikeising.stats.contrast import Contrast, normal_score
from spikeising.stats.couplings import Couplings
from spikeising.stats.evidence import Guard
from spikeising.stats.shared_terms import SharedTerms
from tests import recordings

NO_RAMP = (-2.0, -1.0)


class Variant(NamedTuple):
    """Other parameters, a patch (owner, name, replacement), or other settings of the design."""

    parameters: dict = {}  # noqa: RUF012
    patched: tuple | None = None
    design: dict = {}  # noqa: RUF012
    changes_covariances: bool = False


def varied(changes_covariances=False, **parameters):
    return Variant(parameters, changes_covariances=changes_covariances)


def patched(owner, name, replacement, changes_covariances=False):
    return Variant(patched=(owner, name, replacement), changes_covariances=changes_covariances)


def always_passed(*_):
    return Guard(Contrast.of_p_value(1e-12, "no guard"))


def dot_with_noise(self, other):
    return self.along(other.value) + Contrast(0.0, other.along(self.value).influence)


def plain_change(before, after, *_):
    return after - before


NETWORK_VARIANTS = {
    "the guard on co-firing": patched(evidence, "_cofiring_guard", always_passed),
    "its allowance for other bursts": patched(BurstBalance, "allowance", lambda *_: 1.0),
    "the margin of that allowance": varied(strength_exponent=1),
    "the balancing of bursts": varied(min_bursts=10**9),
    "the extra weight of bursts": varied(burst_share=0),
    "the allowance for drift": varied(drift_cosines=0),
    "the task's reliability": varied(task_z=0),
    "the floor of a rest's norm": varied(rest_z=1e-3),
    "the errors of the norms": patched(
        similarity.Similarity, "cosine", lambda self, rest: self.strength(rest, rest)
    ),
    "the correction for noise": patched(Couplings, "dot", dot_with_noise),
    "the shared terms": patched(SharedTerms, "_remove_from", lambda *_: None),
    "the product of typical couplings": patched(
        SharedTerms, "at_rest", lambda pairs, spread, _: SharedTerms(pairs, spread)
    ),
    "the pooling of variances": varied(variance_pooling=0),
    "the added variance": varied(added_variance=1e-6),
    "the second grid": varied(n_grids=1),
    "the wider bins": Variant(design={"bin_widths": 0.025}),
    "the mask": Variant(design={"mask_electrodes": False}),
    "the least number of spikes": varied(min_spikes=1),
    "per event, the events' strength": patched(prepare, "event_strength", lambda *_: 1.0),
}


def without_test(k, p_values=significance.p_values_both_ways):
    return patched(
        significance, "p_values_both_ways", lambda *given: p_values(*given) * (np.arange(4) != k)
    )


def only_cofiring(k, change=rests.Rests.change):
    def changed(self, weights):
        found = change(self, weights)
        return found._replace(cofiring=found.cofiring[k : k + 1])

    return patched(rests.Rests, "change", changed)


def unthinned(self, fits, rates, *others, make=GroupCouplings.__init__):
    make(self, fits, [np.ones_like(each) for each in rates], *others)


def unanchored(weights, anchors, z, usable, rule, converge=task_network.converge):
    """The anchor is an added unit that is masked with all others, and so demands nothing."""
    padded, *matrices = (
        np.pad(each, [(0, 0)] * (each.ndim - n_axes) + [(0, 1)] * n_axes)
        for each, n_axes in ((weights, 1), (z, 2), (usable, 2))
    )
    converge(padded, np.full_like(anchors, len(usable)), *matrices, rule)
    weights[:] = padded[:, :-1]


ASSEMBLY_VARIANTS = {
    **{
        f"the test of {name}": without_test(k)
        for k, name in enumerate(("change", "specificity", "cofiring", "group_wide"))
    },
    "co-firing adjusted for rates and bursts": only_cofiring(0),
    "the floors of the errors": patched(rests, "change", plain_change),
    "thinning to the lower rate": patched(GroupCouplings, "__init__", unthinned),
    "the skew of random groups": patched(
        Specificity,
        "p_value",
        property(lambda self, p=Specificity.p_value.fget: p(self._replace(skew=0))),
    ),
    "the loadings": patched(cofiring, "population_loadings", lambda *given: given[4]),
    "the least loading": varied(min_loading=1e-3),
    "outliers in the loadings": varied(rest_outlier_z=np.inf),
    "the balancing of bursts": varied(min_bursts=10**9),
    "the allowance for drift": varied(drift_cosines=0),
    "the least kept fraction": varied(min_kept_fraction=0),
    "the small weight of linked pairs": varied(linked_pair_weight=1),
    "the allowance for a precise member": varied(kept_rise_allowance=0),
    "unequal budgets": varied(equal_budget=1),
    "the equal part of the budget": varied(equal_budget=0),
    "the smaller budget of slow groups": varied(slow_budget=1),
    "the wide bins of the task": varied(slow_width=0),
    "the best group by chance": patched(candidates, "largest_z_by_chance", lambda *_: 0, True),
    "the expected coupling": patched(
        task_network.TaskNetwork, "_expected_coupling", lambda *_: 0, True
    ),
    "outliers in the expected coupling": varied(task_outlier_z=np.inf),
    "the offset of mean couplings": varied(min_shared_coupling=1e-6),
    "the inversion": varied(True, task_shrinkage=0.99),
    "the second seed": varied(seeds_per_unit=1),
    "the anchor": patched(task_network, "converge", unanchored, True),
    "the ramp of linked members": varied(linked_fraction=(0.0, 1e-6)),
    "the ramp of the summed z": varied(group_z=(0.0, 1e-6)),
    "the ramp of usable pairs": varied(usable_pairs=NO_RAMP),
    "the final ramp": varied(membership=(0.0, 1.0)),
    "merging overlapping groups": varied(max_overlap=0.999),
    "the mask": Variant(design={"mask_electrodes": False}),
}


def network_outcome(data, changes, planted):
    found = NETWORK.run(data, replace(NETWORK.parameters, **changes), is_quick=True)
    return {"found": found.detected, "p_value": found.p_value}


def assembly_outcome(data, changes, planted):
    search = search_assemblies(data, replace(AssemblyParameters(), **changes))
    best = max((f1(a.units, p) for a in search.assemblies for p in planted), default=np.nan)
    p_value = search.candidates[0].p_value if search.candidates else np.nan
    return {"found": bool(search.assemblies), "p_value": p_value, "f1": best}


STUDIES = {
    "network": (NETWORK_VARIANTS, network_outcome),
    "assemblies": (ASSEMBLY_VARIANTS, assembly_outcome),
}


def outcomes(study, kind, name, seed, n_units, settings):
    """A row for the full procedure and for each variant, on one simulated or real recording."""
    warnings.simplefilter("ignore")
    if seed is None:
        recording, planted = getattr(recordings, name)(), ()
    else:
        recording, planted = scenarios.simulate(name, seed, n_units, (12, 20))
    design, shared = prepare.design_for(recording, **settings), SharedWork(1e9)
    (variants, outcome), rows = STUDIES[study], []
    for label, variant in {"nothing": Variant(), **variants}.items():
        if label.startswith("per event") and not design.event_kind:
            rows.append(rows[0] | {"without": label})
            continue
        with ExitStack() as stack:
            if variant.patched:
                stack.enter_context(patch.object(*variant.patched))
            own = SharedWork() if variant.changes_covariances else shared
            data = prepare.Prepared(recording, replace(design, **variant.design), shared=own)
            row = outcome(data, variant.parameters, planted if kind == "replay" else ())
        rows.append({"without": label, "kind": kind} | row)
    scores = np.maximum(np.nan_to_num(normal_score([row["p_value"] for row in rows])), 0)
    return [
        row | {"flipped": row["found"] != rows[0]["found"], "shift": abs(score - scores[0])}
        for row, score in zip(rows, scores, strict=True)
    ]


def cases(study, n_seeds):
    """(study, kind, scenario or recording, seed, units, settings). Half the seeds have 20 units."""
    per_ripple = {"events": "ripples"}
    listed = [("null", name, {}) for name in NULLS]
    if study == "network":
        listed += [("null", name, per_ripple) for name in scenarios.GROWN]
        replays = [(name, each) for name in scenarios.PLACE_REPLAYS for each in ({}, per_ripple)]
        listed += [("replay", *each) for each in 3 * replays]
    else:
        listed += [("replay", name, {}) for name in scenarios.REPLAYS | scenarios.FURTHER_REPLAYS]
        listed += [("replay", name, {}) for name in scenarios.PLACE_REPLAYS]
    found = [
        (study, kind, name, 100 * k + place, (50, 20)[k % 2], settings)
        for k in range(n_seeds)
        for place, (kind, name, settings) in enumerate(listed)
    ]
    for name in ("r050", "r042_good", "pfc") if "SPIKEISING_DATA" in os.environ else ():
        found += [(study, "real", name, None, None, {})]
        found += [(study, "null", name, None, None, {"pre": "post", "post": "pre"})]
    return found


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", choices=STUDIES)
    parser.add_argument("--seeds", type=int, default=2, help="recordings per scenario")
    given = parser.parse_args()
    parts = run_cases(outcomes, cases(given.study, given.seeds))
    rows = pd.DataFrame([row for part in parts for row in part])
    table = rows.pivot_table("found", "without", "kind", "sum", sort=False)
    by_variant = rows.groupby("without", sort=False)
    table = table.assign(
        flipped=by_variant.flipped.sum(), largest_shift_of_z=by_variant["shift"].max()
    )
    if "f1" in rows:
        table["f1"] = by_variant.f1.mean()
    print("Recordings:", rows[rows.without == "nothing"].kind.value_counts().to_dict())
    print(table.round(2).to_string())


if __name__ == "__main__":
    main()
