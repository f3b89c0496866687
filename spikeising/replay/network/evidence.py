"""From the similarities at each bin width to one effect and its guard."""

from collections.abc import Collection, Mapping

import numpy as np

from spikeising._arrays import Floats
from spikeising.replay.design import BASELINE
from spikeising.replay.network.per_second import amounts_per_second
from spikeising.replay.network.selection import Selection
from spikeising.replay.network.similarity import Pattern, Similarity
from spikeising.replay.prepare import Epoch, spike_counts
from spikeising.stats.contrast import Contrast
from spikeising.stats.drift import allowing_for_slow_drift
from spikeising.stats.evidence import Evidence, Guard
from spikeising.stats.relabelling import matched_groups, relabelling_p_value

ByWidth = Mapping[float, Similarity]


def over_widths(similarities: ByWidth, rest: Epoch, selection: Selection) -> Evidence | None:
    """Return the evidence averaged over the bin widths; None if no width showed a pattern."""
    return averaged(similarities, rest, selection) if similarities else None


def effect_of(similarities: ByWidth) -> Contrast:
    """Return the rise of the similarity, averaged over the widths, with no allowance for drift."""
    rises = [each.cosine(each.after) - each.cosine(each.before) for each in similarities.values()]
    return Contrast.mean(rises, width_weights(similarities))


def averaged(similarities: ByWidth, rest: Epoch, selection: Selection) -> Evidence:
    """Return the evidence of some widths together, with errors that allow for slow drift."""
    found, weights = list(similarities.values()), width_weights(similarities)
    before = Contrast.mean([each.cosine(each.before) for each in found], weights)
    after = Contrast.mean([each.cosine(each.after) for each in found], weights)
    if baseline := selection.compared.baseline:
        guards = {"cofiring": _cofiring_guard(similarities, baseline, rest, selection)}
    else:
        guards = {"relabelling": _relabelling_guard(similarities, rest, selection)}
    n_cosines = selection.parameters.drift_cosines
    before, after, effect = (
        allowing_for_slow_drift(each, n_cosines, [BASELINE], [rest.name])
        for each in (before, after, after - before)
    )
    return Evidence(before, after, effect, guards)


def pattern_matrix(patterns: Mapping[float, Pattern], selection: Selection) -> Floats:
    """Return the mean over the widths of J / ‖J‖, with 0 for the pairs that do not count."""
    matrix = np.zeros((selection.recording.n_units,) * 2)
    directions = [each.couplings / each.norm for each in patterns.values()]
    matrix[selection.pairs] = np.average(directions, 0, width_weights(patterns))
    return matrix + matrix.T


def task_pattern(similarities: ByWidth, selection: Selection) -> Floats:
    """Return the `pattern_matrix` of the task."""
    return pattern_matrix({width: each.task for width, each in similarities.items()}, selection)


def _cofiring_guard(
    similarities: ByWidth, baseline: Epoch, rest: Epoch, selection: Selection
) -> Guard:
    """Return the test that the task's pairs really fire together more.

    If the later rest has far fewer bursts, their greater weight magnifies a pattern that comes no
    more often than before. The pattern must then also rise per second, and the weaker test counts.
    """
    rises = [each.cofiring_rise for each in similarities.values()]
    tests = [Contrast.mean(rises, width_weights(similarities))]
    if selection.fits.balance.magnification(rest) > selection.parameters.max_magnification:
        pattern = task_pattern(similarities, selection)
        before, after = amounts_per_second(selection, pattern, [baseline, rest])
        tests.append(Contrast.of_p_value((after - before).p_value, "per second"))
    return Guard(max(tests, key=lambda each: each.p_value))


def _relabelling_guard(similarities: ByWidth, rest: Epoch, selection: Selection) -> Guard:
    """Return the test that a rest resembles the task more than it does with other cells' labels.

    A rest has lasting couplings of its own, which overlap a little with any pattern. No length of
    rest averages that away, so the interval of the similarity does not cover it. Only cells of
    similar rates are exchanged, since the size of a cell's couplings follows its rate.
    """
    epochs, is_kept = [*selection.compared.tasks, rest], selection.is_kept
    log_rates = sum(np.log1p(spike_counts(each.states)[is_kept]) for each in epochs)
    groups = matched_groups(np.asarray(log_rates), selection.areas.first[is_kept].astype(int))
    at_rest = pattern_matrix({w: each.after.pattern for w, each in similarities.items()}, selection)
    p_value = relabelling_p_value(task_pattern(similarities, selection), at_rest, groups)
    return Guard(Contrast.of_p_value(p_value, "relabelling"), is_two_sided=True)


def width_weights(widths: Collection[float]) -> list[float]:
    """Return each width's weight. It is in proportion to the number of bins, as precision is."""
    return [1 / width / sum(1 / each for each in widths) for width in widths]
