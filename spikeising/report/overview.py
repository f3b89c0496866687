"""A recording in a page of text, to read before a long analysis."""

import textwrap
import warnings
from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from spikeising.errors import (
    InputError,
    SpikeisingWarning,
    collected_warnings,
    listing,
    silenced_warnings,
)
from spikeising.inference.unusable_units import constant_units
from spikeising.replay.assemblies.parameters import AssemblyParameters
from spikeising.replay.checks import check_data, duplicate_caution
from spikeising.replay.design import ROLES, ReplayDesign
from spikeising.replay.prepare import Prepared, sparse_units
from spikeising.spikes.binned.binning import binarize
from spikeising.spikes.binned.states import States
from spikeising.spikes.intervals import Intervals
from spikeising.spikes.recording import Recording
from spikeising.spikes.resolution import time_step
from spikeising.spikes.sorting.masking import DoubleCounted, is_too_coarse, mask_pairs
from spikeising.spikes.times import bin_width_in_seconds
from spikeising.spikes.units import short_names

_MAX_EPOCHS = 12
_MAX_RATE_COLUMNS = 4
_MAX_UNIT_ROWS = 200
_PLAUSIBLE_MEDIAN_HZ = (0.02, 100.0)
_REFRACTORY_SECONDS = 0.0015
_TOLERATED_VIOLATIONS = 0.02
_WHOLE = "recording"


def describe_recording(recording: Recording, bin_width: Any) -> str:
    """The time covered, the epochs, the units with their rates, and anything suspicious."""
    bin_width_in_seconds(bin_width)  # a bad one is an error, not a finding
    epochs = dict(islice(recording.epochs.items(), _MAX_EPOCHS))
    counts = pd.DataFrame(
        {name: [len(each.select(t)) for t in recording.trains] for name, each in epochs.items()},
        recording.units.index,
    )
    findings = [
        *recording.notes,
        *_rate_findings(recording),
        *_epoch_findings(recording, counts, bin_width),
    ]
    sections = [
        _time_covered(recording),
        *([textwrap.fill(str(recording.tracking), 100)] if recording.tracking else []),
        _epoch_table(recording, counts),
        _unit_table(recording, counts),
        _checklist(findings),
    ]
    return "\n\n".join(sections)


def describe_states(states: States) -> str:
    """The size and the activity of a binned matrix."""
    low, median, high = np.quantile(states.active_bins / states.n_bins, [0, 0.5, 1])
    findings = []
    if constant := constant_units(states):
        findings.append(f"Unit {listing(constant)} never changes state, and cannot be fitted.")
    if median > 0.5:
        findings.append("Most units are active in most bins. Check which value means a spike.")
    return (
        f"{states.n_bins:,} bins of {states.n_units} units, with {states.matrix.nnz:,} ones.\n"
        f"Units are active in {low:.2%} to {high:.2%} of the bins, with median {median:.2%}.\n\n"
        + _checklist(findings)
    )


def _time_covered(recording: Recording) -> str:
    span = recording.span
    if not span:
        return "The spikes span no time."
    source = (
        "inferred from the first and last spikes" if recording.observed is None else "as stated"
    )
    return f"Time: {span.starts[0]:.3f} to {span.stops[-1]:.3f} s, {source}."


def _epoch_table(recording: Recording, counts: pd.DataFrame) -> str:
    if not recording.epochs:
        return "Epochs: none. The replay test needs three, from --epochs."
    rows = [
        {
            "epoch": name,
            "start (s)": each.starts.min(initial=np.inf),
            "stop (s)": each.stops.max(initial=-np.inf),
            "intervals": len(each),
            "duration (s)": each.duration,
            "spikes": f"{counts[name].sum():,}",
        }
        for name, each in islice(recording.epochs.items(), _MAX_EPOCHS)
    ]
    table = pd.DataFrame(rows).to_string(index=False, float_format="{:.3f}".format)
    rest = list(recording.epochs)[_MAX_EPOCHS:]
    return table + (f"\nFurther epochs: {listing(rest)}." if rest else "")


def _unit_table(recording: Recording, counts: pd.DataFrame) -> str:
    table = pd.DataFrame({"unit": short_names(recording.unit_ids)})
    if recording.electrodes is not None:
        table["electrode"] = recording.electrodes.astype(object).fillna("").map(_plain)
    if "quality" in recording.units:
        table["quality"] = recording.units["quality"]
    table["spikes"] = [f"{len(train):,}" for train in recording.trains]
    table["rate (Hz)"] = recording.rates()
    for name in counts.columns[:_MAX_RATE_COLUMNS]:
        table[f"{name} (Hz)"] = counts[name] / (recording.epochs[name].duration or np.nan)
    text = table.to_string(index=False, float_format="{:.2f}".format, max_rows=_MAX_UNIT_ROWS)
    names = listing(recording.units.columns, limit=20, quote=False)
    return f"{text}\n{textwrap.fill(f'Unit properties: {names}.', 100)}"


def _plain(value: Any) -> str:
    return f"{value:g}" if isinstance(value, float) else str(value)


def _checklist(findings: list[str]) -> str:
    if not findings:
        return "Nothing looks suspicious."
    # An option such as --time-unit must stay on one line.
    item = textwrap.TextWrapper(100, "- ", subsequent_indent="  ", break_on_hyphens=False)
    return "\n".join(["To check:", *dict.fromkeys(map(item.fill, findings))])


def _rate_findings(recording: Recording) -> Iterator[str]:
    median = np.median(recording.rates())
    if median < _PLAUSIBLE_MEDIAN_HZ[0] or median > _PLAUSIBLE_MEDIAN_HZ[1]:
        yield f"The median rate is {median:.2g} Hz. Check the time unit or the sampling rate."
    if recording.span and is_too_coarse(time_step(recording.trains, recording.span)):
        return  # no refractory period can show
    names = short_names(recording.unit_ids)
    mixed = [
        names[unit]
        for unit, train in zip(recording.unit_ids, recording.trains, strict=True)
        if len(train) > AssemblyParameters.min_spikes
        and np.mean(np.diff(train) < _REFRACTORY_SECONDS) > _TOLERATED_VIOLATIONS
    ]
    if mixed:
        yield (
            f"In unit {listing(mixed, quote=False)}, over {_TOLERATED_VIOLATIONS:.0%} of the "
            f"intervals are under {_REFRACTORY_SECONDS * 1000:g} ms. Each may be several neurons."
        )


def _epoch_findings(recording: Recording, counts: pd.DataFrame, bin_width: Any) -> Iterator[str]:
    """What binning and the replay test would say: of pre, task and post, if those exist."""
    roles = {name.casefold(): name for name in recording.epochs if name.casefold() in ROLES}
    names: list[Any] = [roles[role] for role in ROLES] if len(roles) == len(ROLES) else [*counts]
    binned: dict[str, States] = {}
    for name in names or [None]:
        unprinted = warnings.catch_warnings(action="ignore", category=SpikeisingWarning)
        with unprinted, collected_warnings() as notes:
            try:
                binned[name or _WHOLE] = binarize(recording, bin_width, name)
            except InputError as error:
                notes.insert(0, str(error))
        yield from notes
    if not binned:
        return
    covered = Intervals([pair for each in recording.epochs.values() for pair in each])
    if covered and covered.duration < 0.01 * recording.span.duration:
        yield "The epochs cover under 1% of the recording. Check their time unit."
    during = Intervals([pair for states in binned.values() for pair in states.intervals])
    mask = mask_pairs(recording, DoubleCounted.of(recording, during), only_duplicates=True)
    if len(roles) < len(ROLES) or len(binned) < len(ROLES):
        yield from (each.message for each in duplicate_caution(mask))
        return
    try:
        with silenced_warnings():
            data = Prepared(recording, ReplayDesign.of(*binned, bin_widths=bin_width))
    except InputError as error:  # the epochs overlap
        yield str(error)
        return
    pre, task, post = binned.values()
    if sparse := sparse_units([task], [pre, post], AssemblyParameters.min_spikes):
        short = short_names(recording.unit_ids)
        listed = listing([short[unit] for unit in short if unit in sparse], quote=False)
        yield (
            f"The test for assemblies will leave out {len(sparse)} units with under "
            f"{AssemblyParameters.min_spikes} spikes in the task or at rest: {listed}."
        )
    yield from (each.message for each in check_data(data))
