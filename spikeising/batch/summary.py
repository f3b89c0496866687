"""A recording's row in the summary of a batch."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from spikeising.inference.registry import method_name
from spikeising.replay.analyses import ANALYSES
from spikeising.replay.cohort.cautions import caution_kinds
from spikeising.replay.finding import Finding
from spikeising.replay.measures.classical import ClassicalMeasures
from spikeising.report.contents import Contents
from spikeising.report.sections.table import SECTIONS
from spikeising.spikes.sorting.quality import counted

Row = dict[str, Any]

_ENDS = ("", "_low", "_high")


def prefix_of(analysis: str) -> str:
    """Return how the columns of one of the `ANALYSES` begin."""
    return SECTIONS[analysis].summary_prefix or analysis


def summary_columns() -> dict[str, Any]:
    """Return the type of each column of ``summary.csv``, in their order."""
    columns: dict[str, Any] = dict.fromkeys(("animal", "condition", "status", "verdict"), str)
    columns |= {"p_value": float}
    for prefix in map(prefix_of, ANALYSES):
        columns |= {f"{prefix}_verdict": str, **{f"{prefix}_effect{end}": float for end in _ENDS}}
        columns |= {f"{prefix}_p_value": float, f"{prefix}_units": "Int64", f"{prefix}_reason": str}
    return columns | {
        **dict.fromkeys(("similarity_pre", "similarity_post"), float),
        **dict.fromkeys(("per", "are_bursts_balanced", "behaviour", "sleep_state"), str),
        **dict.fromkeys(("event_rate_pre", "event_rate_post"), float),
        "assembly_verdict": str,
        "assembly_p_value": float,
        **dict.fromkeys(("n_assemblies", "n_units"), "Int64"),
        **dict.fromkeys(("quality_filter", "kept", "left_out", "masked_pairs"), str),
        "bin_width": float,
        "method": str,
        "contrast": float,
        **{f"explained_variance{end}": float for end in _ENDS},
        **{f"reverse_explained_variance{end}": float for end in _ENDS},
        **dict.fromkeys(("advice", "cautions", "warnings", "error", "folder"), str),
    }


def summary_row(contents: Contents) -> Row:
    """Return the cells that come from a recording's results."""
    result, network, used = contents.result, contents.result.network, contents.result.quality_filter
    row = {
        "verdict": result.verdict,
        "p_value": result.p_value,
        **_finding_cells(contents.findings),
        **dict(zip(("similarity_pre", "similarity_post"), network.similarity, strict=True)),
        "per": result.event_kind or "second",
        "are_bursts_balanced": "yes" if network.are_bursts_balanced else "no",
        "behaviour": network.behaviour or "",
        "sleep_state": result.sleep_state or "",
        "assembly_verdict": result.assembly_verdict,
        "assembly_p_value": result.candidates[0].p_value if result.candidates else np.nan,
        "n_assemblies": len(result.assemblies),
        "n_units": len(result.unit_ids),
        "quality_filter": used.rule if used else "",
        "kept": counted(used.kept) if used else "",
        "left_out": counted(used.left_out) if used else "",
        "masked_pairs": counted({rule: n for rule, n in result.mask.counts.items() if n}),
        "bin_width": result.bin_width,
        "method": method_name(result.design.method),
        "advice": caution_kinds(result.advice),
        "cautions": " | ".join(dict.fromkeys(each.check for each in result.cautions)),
    }
    if len(rates := network.event_rates) > 1 and network.has_baseline:
        later = rates.iloc[1:]
        row["event_rate_pre"] = rates["rate"].iloc[0]
        row["event_rate_post"] = later["n_events"].sum() / later["seconds"].sum()
    if isinstance(measures := contents.measures, ClassicalMeasures):
        for name in ("explained_variance", "reverse_explained_variance"):
            row |= _with_interval(
                name, getattr(measures, name), getattr(measures, f"{name}_interval")
            )
    return row


def _finding_cells(findings: Mapping[str, Finding]) -> Row:
    row: Row = {}
    for name, finding in findings.items():
        prefix = prefix_of(name)
        row |= _with_interval(f"{prefix}_effect", finding.effect, finding.interval)
        row |= {f"{prefix}_verdict": finding.verdict, f"{prefix}_p_value": finding.p_value}
        row |= {f"{prefix}_units": len(finding.unit_ids), f"{prefix}_reason": finding.reason or ""}
    return row


def _with_interval(name: str, value: float, interval: tuple[float, float]) -> Row:
    return {name + end: each for end, each in zip(_ENDS, (value, *interval), strict=True)}
