"""The order in which a figure of couplings shows the units."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy.cluster import hierarchy
from scipy.linalg import eigh

from spikeising._arrays import Floats, Ints
from spikeising.errors import InputError
from spikeising.maps.task_map import TaskMap
from spikeising.spikes.units import UnitIds, positions

BY_COUPLINGS = "couplings"
# The best order of the leaves takes minutes beyond this many units.
_MOST_UNITS_FOR_BEST_ORDER = 600
# Every pair gets this fraction of the mean affinity, so that a stray pair cannot take up an axis.
_REGULARISATION = 0.1
_ADVICE = (
    "Give a value for each unit, such as rec.units['preferred_direction']; a map from "
    "si.learn_map; a list of unit ids; or 'couplings'."
)


def unit_order(order: Any, unit_ids: UnitIds, couplings: Floats) -> Ints:
    """Return the positions of the units, in the order that a user's ``order=`` asks for.

    Units that the order has no place for come last.
    """
    if isinstance(order, str):
        if order != BY_COUPLINGS:
            raise InputError(f"A figure cannot look up order={order!r}. {_ADVICE}")
        return _around_the_embedding(couplings)
    if isinstance(order, TaskMap):
        order = dict(zip(order.unit_ids, order.field_places, strict=True))
    if isinstance(order, Mapping | pd.Series):
        values = pd.Series(order).reindex(unit_ids).reset_index(drop=True)
        if values.isna().all():
            raise InputError(f"order has no value for any of the figure's units. {_ADVICE}")
        return values.sort_values(kind="stable").index.to_numpy()
    known = [unit for unit in order if unit in unit_ids] if np.ndim(order) == 1 else []
    # A fit may have left units out, so bare values could be matched to the wrong ones. Whole
    # numbers are values, and not ids, if they repeat or if most are no units of the figure.
    is_ids = known and np.asarray(order).dtype.kind != "f" and len(set(known)) == len(known)
    if not (is_ids and 2 * len(known) > min(len(order), len(unit_ids))):
        raise InputError(f"order does not say which unit has which value. {_ADVICE}")
    first = positions(unit_ids, known)
    return np.concatenate([first, np.setdiff1d(np.arange(len(unit_ids)), first)])


def embedding(couplings: Floats) -> Floats:
    """Return two coordinates for each unit, such that strongly coupled units lie close together.

    These are the Laplacian eigenmap (Belkin and Niyogi 2003): the solutions of A v = λ D v with the
    second and third largest λ. The affinity A is what a coupling has above the median, and D holds
    the sums of its rows. Cells that are tuned to a direction then lie on a ring, and separate
    groups on separate arms. A masked pair, which is NaN, gets the affinity that its units'
    partners suggest.
    """
    n, others = len(couplings), ~np.eye(len(couplings), dtype=bool)
    strength = np.fmax(couplings, couplings.T).astype(np.float64)
    is_known = others & ~np.isnan(strength)
    if n < 3 or not is_known.any():
        return np.column_stack([np.arange(n), np.zeros(n)])
    # The root keeps a few large couplings of sparsely firing units from deciding the layout.
    affinity = np.sqrt(np.where(is_known, strength - np.median(strength[is_known]), 0).clip(0))
    through_partners = affinity @ affinity / affinity.sum(axis=1).mean().clip(1e-300)
    affinity = np.where(is_known, affinity, through_partners * others)
    affinity += _REGULARISATION * affinity.mean() + 1e-300
    _, vectors = eigh(affinity, np.diag(affinity.sum(axis=1)), subset_by_index=(n - 3, n - 2))
    # An eigenvector's sign is arbitrary, and should not differ between computers.
    vectors = vectors * np.sign(vectors[np.abs(vectors).argmax(axis=0), [0, 1]])
    # The vectors have a mean of zero, which is not a ring's centre if most units lie on one side.
    vectors -= (vectors.min(axis=0) + vectors.max(axis=0)) / 2
    return np.asarray(vectors[:, ::-1] / np.abs(vectors).max(axis=0)[::-1].clip(1e-300))


def in_clusters(couplings: Floats) -> Ints:
    """An order of the units that puts those with like couplings side by side. NaN counts as 0."""
    n, strength = len(couplings), np.nan_to_num(couplings).astype(np.float64)
    if n < 3:
        return np.arange(n)
    strength -= np.median(strength)
    # A unit is most like itself, so two coupled units have like rows.
    np.fill_diagonal(strength, np.abs(strength).max(axis=1) + 1e-12)
    is_quick = n <= _MOST_UNITS_FOR_BEST_ORDER
    return np.asarray(
        hierarchy.leaves_list(hierarchy.linkage(strength, "average", "cosine", is_quick))
    )


def _around_the_embedding(couplings: Floats) -> Ints:
    """Return the units by their angle in the `embedding`, starting after the widest gap."""
    x, y = embedding(couplings).T
    order = np.argsort(angles := np.arctan2(y, x), kind="stable")
    gaps = np.diff(angles[order], append=angles[order[0]] + 2 * np.pi)
    return np.roll(order, -1 - gaps.argmax())
