"""What the user can tell any reader."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from spikeising.errors import InputError, listing
from spikeising.spikes.recording import Recording


@dataclass(frozen=True)
class ReadOptions:
    """The arguments of `spikeising.read` that readers share."""

    time_unit: Any = None
    sampling_rate: Any = None
    quality: str | Collection[str] | None = None

    def keep_quality(self, recording: Recording, default: str) -> Recording:
        """Select the units of the wanted quality, or of the format's `default`."""
        quality = self.quality or default
        wanted = {each.lower() for each in ([quality] if isinstance(quality, str) else quality)}
        if "all" in wanted:
            return recording
        if "quality" not in recording.units:
            raise InputError("The units have no quality labels. Leave quality= out.")
        labels = recording.units["quality"].astype(str).str.lower()
        if not labels.isin(wanted).any():
            raise InputError(
                f"No unit has quality {listing(sorted(wanted))}; the labels are "
                f"{listing(labels.unique())}. Choose among them with quality=, or give 'all'."
            )
        return recording.select(labels.index[labels.isin(wanted)])
