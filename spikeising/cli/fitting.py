"""The options that say what ``spikeising fit`` fits."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Annotated, Any

import typer

import spikeising as si
from spikeising.cli.source import Source

BIN_WIDTH = "25ms"

BinWidth = Annotated[
    str | None,
    typer.Option(help="Seconds, or with a unit. 25ms for spikes; a matrix's own if known."),
]


class Model(StrEnum):
    """What a unit is in a bin: active or not, a small count, or a number."""

    ISING = "ising"
    POTTS = "potts"
    GAUSSIAN = "gaussian"


@dataclass(frozen=True)
class Fitting:
    """The bins, the model and the method."""

    bin_width: BinWidth = None
    rebin: Annotated[
        str | None, typer.Option(help="Join the bins into this multiple of their width.")
    ] = None
    model: Annotated[
        Model, typer.Option(case_sensitive=False, help="Of 0/1 states (ising), or of counts.")
    ] = Model.ISING
    q: Annotated[
        int | None, typer.Option(min=2, help="For potts: cut counts to q - 1. By default 3.")
    ] = None
    method: Annotated[
        str, typer.Option(help="How to fit: pseudolikelihood, boltzmann, k_pairwise, bethe, ...")
    ] = "pseudolikelihood"

    def binned(
        self, source: Source, recording: "si.Recording | None", epochs: list[str] | None
    ) -> list[Any]:
        """The states or counts of each epoch; without a recording, those of the matrix."""
        if self.q and self.model != Model.POTTS:
            raise si.InputError("--q is for --model potts. Leave it out.")
        q, is_binary = self.q or 3 if self.model == Model.POTTS else None, self.model == Model.ISING
        width, found = self.bin_width, []
        labels: list[Any] = epochs or [None]
        for epoch in labels:
            if recording is None:
                data = source.read_states(width) if is_binary else source.read_counts(width, q)
            elif is_binary:
                data = si.binarize(recording, width or BIN_WIDTH, epoch)
            else:
                data = si.bin_counts(recording, width or BIN_WIDTH, epoch, q=q)
            found.append(data.rebin(self.rebin) if self.rebin else data)
        return found

    def fit(self, data: Any, seed: int) -> "si.Fit[Any]":
        """The fit of one epoch."""
        if self.model == Model.POTTS:
            return si.fit_potts(data, self.method, rng=seed)
        if self.model == Model.GAUSSIAN:
            return si.fit_gaussian(data, self.method)
        return si.fit(data, self.method, rng=seed)
