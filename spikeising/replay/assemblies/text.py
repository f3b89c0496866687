"""What a replay result prints."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from spikeising._display import LONGEST_LIST, plural, text_columns, text_table
from spikeising.inference.registry import method_name
from spikeising.replay.design import MIN_REST_SECONDS, ROLES
from spikeising.spikes.units import UnitId, short_names

if TYPE_CHECKING:
    from spikeising.replay.result import ReplayResult

_FOUND = "reactivated assembly"


def result_lines(result: "ReplayResult") -> Iterator[str]:
    """The verdicts, the cautions, and what was analysed."""
    if result.network:
        yield f"{result.network}\n\nWhich cells? {result.headline}"
    else:
        yield result.headline
    names = short_names([*result.unit_ids, *result.excluded])
    for number in range(1, len(result.candidates) + 1):
        yield from _candidate_lines(result, number, names)
    if not (result.reason or result.assemblies):
        yield "That is not evidence that there was no replay."
    if result.is_from_cliques:
        yield (
            f"These assemblies are from release {result.version}, and depend on where the bins "
            "start. Run detect_replay again."
        )
    yield from (f"Caution: {caution.message}" for caution in result.cautions)
    widths = ", ".join(f"{1000 * each:g}" for each in result.bin_widths or [result.bin_width])
    yield (
        f"Analysed {len(result.unit_ids)} units in bins of {widths} ms. "
        f"Fitted by {method_name(result.fits['task'].method)}, with seed {result.seed}."
    )
    yield result.masking
    if left_out := [names[unit] for unit in result.excluded]:
        opening = f"Left out {plural(len(left_out), 'unit')} with too few spikes, or always active:"
        if len(listed := ", ".join(left_out)) <= LONGEST_LIST:
            yield f"{opening} {listed}."
        else:
            yield "\n  ".join([opening, *text_columns(left_out)])
    if prefix := str(result.unit_ids[0]).removesuffix(names[result.unit_ids[0]]):
        yield f"Each unit's full id begins with {prefix!r}."


def _candidate_lines(
    result: "ReplayResult", number: int, names: Mapping[UnitId, str]
) -> Iterator[str]:
    each, by_epoch = result.candidates[number - 1], result.by_epoch
    parts = [] if by_epoch is None else by_epoch[by_epoch.index == number].to_dict("records")
    is_dull = each.verdict == "not detected" or np.isnan(each.effect)
    if is_dull and not (result.groups or any(part["verdict"] == _FOUND for part in parts)):
        return
    members = [names[unit] for unit in each.units]
    is_long = len(listed := ", ".join(members)) > LONGEST_LIST
    name = f"{each.name}. " if each.name else ""
    title = f"  {number}. {name}{f'{len(members)} units' if is_long else f'Units {listed}'}"
    is_plain = result.reason or each.verdict == _FOUND
    if not (is_plain or result.groups or parts):
        yield f"{title}: {each.verdict}"
    else:
        failed = f" (fails {', '.join(each.failed)})" if each.failed else ""
        yield title if is_plain else f"{title}: {each.verdict}{failed}"
        yield f"     coupling changed by {_effect(vars(each), result.effect_unit)}"
        if each.behaviour:
            yield f"     {each.behaviour_in_words}"
        yield from (_part_line(part, result.effect_unit) for part in parts)
    if is_long:
        is_detailed = each.verdict == _FOUND and result.members is not None
        table = _member_table(result, number, names) if is_detailed else text_columns(members)
        yield from (f"     {line}" for line in table)


def _member_table(result: "ReplayResult", number: int, names: Mapping[UnitId, str]) -> list[str]:
    assert result.members is not None
    rates = {f"rate_{role}": f"{role} (Hz)" for role in ROLES}
    own = result.members.loc[[number], ["unit", "weight", *rates]].rename(columns=rates)
    return text_table(own.assign(unit=own["unit"].map(names)))


def _part_line(row: Mapping[Any, Any], unit: str) -> str:
    opening = f"     in {row['epoch']}, {row['verdict']}"
    if np.isnan(row["cofiring_post"]):
        return (
            f"{opening}: it is under {MIN_REST_SECONDS:g} s, has too few events, or is in "
            "intervals too short for the bins"
        )
    return f"{opening}: by {_effect(row, unit)}"


def _effect(row: Mapping[Any, Any], unit: str) -> str:
    if np.isnan(row["effect"]):
        return "an unknown amount"
    p = "" if np.isnan(row["p_value"]) else f", p = {row['p_value']:.2g}"
    interval = f"95% interval {row['effect_low']:.2f} to {row['effect_high']:.2f}"
    return f"{row['effect']:+.2f} {unit} ({interval}){p}"
