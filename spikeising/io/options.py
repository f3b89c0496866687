"""What the user can tell any reader."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import pandas as pd

from spikeising.errors import InputError, listing
from spikeising.spikes.recording import Recording


@dataclass(frozen=True)
class ReadOptions:
    """The arguments of `spikeising.read` that readers share."""

    time_unit: Any = None
    sampling_rate: Any = None
    quality: str | Collection[str] | None = None

    def keep_quality(self, recording: Recording, default: str | None) -> Recording:
        """Select the units of the wanted quality, or the format's `default`, or all but noise."""
        labels = recording.units.get("quality", pd.Series()).astype(str).str.lower()
        quality = self.quality or default
        if quality is None:
            is_noise = labels == "noise"
            return recording.select(labels.index[~is_noise]) if is_noise.any() else recording
        wanted = {each.lower() for each in ([quality] if isinstance(quality, str) else quality)}
        if "all" in wanted:
            return recording
        if "quality" not in recording.units:
            raise InputError("The units have no quality labels. Leave quality= out.")
        if not labels.isin(wanted).any():
            raise InputError(
                f"No unit has quality {listing(sorted(wanted))}; the labels are "
                f"{listing(labels.unique())}. Choose among them with quality=, or give 'all'."
            )
        return recording.select(labels.index[labels.isin(wanted)])
