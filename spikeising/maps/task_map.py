"""A task's map, as users see it."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import xarray as xr

from spikeising._arrays import Floats, Ints
from spikeising._display import Summarised, plural
from spikeising.errors import InputError, listing
from spikeising.maps.decoding import decode_intervals
from spikeising.maps.markov import step_matrix
from spikeising.spikes.recording import Recording, require_recording
from spikeising.spikes.units import UnitIds

LEAST_TRACKED = 0.5


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class TaskMap(Summarised):
    """What `learn_map` found: nodes, each unit's rate at each node, and the moves between nodes.

    A node is a place, with a heading if the animal passes the place both ways. Without a position,
    a node is a pattern of firing. Printing the map says how well it predicts held-out runs.

    Attributes
    ----------
    tasks : tuple of str
    unit_ids : tuple
        The place cells: the units whose firing depends on the place.
    rates : ndarray, shape (n_nodes, n_units)
        In Hz. `place_fields` has the same numbers with labels.
    moves : ndarray, shape (n_tasks, n_nodes, n_nodes)
        How often the animal went from each node to each other within 100 ms.
    place : ndarray, shape (n_nodes,)
        Each node's rank along the track. The two headings of one place share it.
    position : ndarray, shape (n_nodes, n_axes)
        It has no columns if the recording has no position.
    length_unit : {"cm", None}
    used_position : bool
        Whether the nodes come from the position, and not from the spikes alone.
    tracked : float
        The fraction of the least tracked task that was tracked. Under a half, no tracking is used.
    seconds : float
        The duration of the runs.
    information : float
        The bits per spike by which the map predicts which unit fires in held-out runs better than
        constant rates do. Place cells give about 1.
    information_interval : (float, float)
        Its 95% interval.
    decoding_error, chance_error : float
        The median distance from the decoded position to the true one, in held-out windows of
        300 ms with at least two spikes; and to the position at other times. They are NaN without a
        position.
    is_directional : bool
        Whether the spikes tell a run from its reverse. They do not if a track is run both ways, and
        the units fire alike on both.
    reason : str or None
        Why the map cannot be used, if it cannot.
    """

    tasks: tuple[str, ...]
    unit_ids: UnitIds = ()
    rates: Floats = field(default_factory=lambda: np.zeros((0, 0)))
    moves: Floats = field(default_factory=lambda: np.zeros((0, 0, 0)))
    place: Ints = field(default_factory=lambda: np.zeros(0, int))
    position: Floats = field(default_factory=lambda: np.zeros((0, 0)))
    length_unit: str | None = None
    used_position: bool = False
    tracked: float = 0.0
    seconds: float = 0.0
    information: float = np.nan
    information_interval: tuple[float, float] = (np.nan, np.nan)
    decoding_error: float = np.nan
    chance_error: float = np.nan
    is_directional: bool = False
    reason: str | None = None

    @property
    def verdict(self) -> str:
        """``"predicts the runs"``, or ``"untestable"`` if there is a `reason`."""
        return "untestable" if self.reason else "predicts the runs"

    @property
    def axes(self) -> list[str]:
        """The names of the position's axes."""
        return list("xyz"[: self.position.shape[1]])

    @property
    def place_fields(self) -> xr.DataArray:
        """Each unit's rate in Hz by ``unit`` and ``node``, with each node's place and position."""
        coords = {"unit": list(self.unit_ids), **self._node_coords}
        return xr.DataArray(self.rates.T, coords, ("unit", "node"), "rate", {"units": "Hz"})

    @property
    def transitions(self) -> xr.DataArray:
        """The probability that a walk on the map goes from one node to another within 100 ms."""
        return xr.DataArray(step_matrix(self.moves.sum(axis=0)), dims=("node", "next_node"))

    @property
    def field_places(self) -> Ints:
        """The `place` at which each unit fires fastest, shape (n_units,)."""
        return self.place[self.rates.argmax(axis=0)] if self.rates.size else np.zeros(0, int)

    def decode(
        self, recording: Recording, during: Any, bin_width: Any = None, *, movement: bool = False
    ) -> xr.Dataset:
        """Return the probability of each node in each bin of some intervals.

        With the counts n_i, the `rates` r_i(x) and the bin width Δ, each bin alone gives

            P(x | n) ∝ Π_i r_i(x)^n_i · exp(−Δ r_i(x))    (Zhang and others 1998).

        Parameters
        ----------
        recording : Recording
            It must have the map's units.
        during : str or Intervals
            Such as ripples, or runs. A partial bin at the end of an interval is left out.
        bin_width : float, quantity or str, optional
            By default 20 ms if the median interval lasts under a second, and otherwise 250 ms.
        movement : bool
            Whether to join the bins of each interval by a walk on the map, forward or reversed, at
            the speed of the runs or up to 60 times as fast. The walk draws a smooth path through
            noise too, so only `detect_sequences` can say whether a path is replay.

        Returns
        -------
        xarray.Dataset
            The ``posterior`` by ``time`` and ``node``; the likeliest place's ``position`` by
            ``time`` and ``axis``; and each bin's ``n_spikes`` and ``interval``.
        """
        require_recording(recording)
        self.require_usable()
        if missing := [unit for unit in self.unit_ids if unit not in recording.unit_ids]:
            raise InputError(
                f"The recording lacks the map's units {listing(missing)}. Learn the map from the "
                "units that you want to decode."
            )
        if (intervals := recording.during(during)) and not intervals & recording.span:
            raise InputError(
                f"The time to decode, from {intervals.starts[0]:,.1f} s, lies outside the "
                "recording. Check its time unit."
            )
        trains, moves = recording.select(self.unit_ids).trains, self.moves.sum(axis=0)
        found = decode_intervals(
            trains, intervals, bin_width, self.rates, moves if movement else None
        )
        decoded = self.labelled(found.posterior, found.times, found.bin_width)
        decoded["n_spikes"] = "time", found.n_spikes
        return decoded.assign_coords(interval=("time", found.interval))

    def labelled(self, posterior: Floats, times: Floats, bin_width: float) -> xr.Dataset:
        """Return a posterior by time and node with its labels, and its likeliest positions."""
        position = self.position[self.likeliest_nodes(posterior)]
        return xr.Dataset(
            {"posterior": (("time", "node"), posterior), "position": (("time", "axis"), position)},
            {"time": times, "axis": self.axes, **self._node_coords},
            {"bin_width": bin_width},
        )

    def by_place(self, posterior: Floats) -> Floats:
        """Return a posterior by time and node, summed over the headings of each place."""
        return np.add.reduceat(posterior, self.first_nodes, axis=1)

    @property
    def first_nodes(self) -> Ints:
        """The first node of each place."""
        return np.flatnonzero(np.diff(self.place, prepend=-1))

    def likeliest_nodes(self, posterior: Floats) -> Ints:
        """Return, for each row of a posterior, a node of its likeliest place."""
        return np.asarray(self.first_nodes[self.by_place(posterior).argmax(axis=1)])

    def require_usable(self) -> None:
        """Raise an error with the `reason`, if there is one."""
        if self.reason:
            raise InputError(f"This map cannot be used: {self.reason}.")

    @property
    def _node_coords(self) -> dict[str, Any]:
        by_axis = {
            name: ("node", each) for name, each in zip(self.axes, self.position.T, strict=True)
        }
        return {"node": np.arange(len(self.place)), "place": ("node", self.place), **by_axis}

    @property
    def sentences(self) -> list[str]:
        """What the map is made of, and how well it predicts held-out runs."""
        name = f"The map of {' and '.join(self.tasks)}"
        if self.reason:
            return [f"{name} is untestable: {self.reason}."]
        source = "the position" if self.used_position else "the spikes alone"
        nodes = "places" if self.used_position else "patterns of firing, which stand for places"
        what = "runs" if self.tracked >= LEAST_TRACKED else "the task"
        lines = [
            f"{name} has {plural(len(self.unit_ids), 'place cell')} and {len(self.first_nodes)} "
            f"{nodes}. It was learnt from {source}, in {self.seconds:,.0f} s of {what}."
        ]
        if np.isnan(self.decoding_error):
            lines.append(
                "In held-out data, half of the cells predict which of the others fire, with "
                f"{self.information:.2f} bits per spike (0 is chance, and about 1 is typical)."
            )
        else:
            unit = self.length_unit or "position units"
            lines.append(
                f"It decodes held-out runs with a median error of {self.decoding_error:.3g} "
                f"{unit}, where chance gives {self.chance_error:.3g}."
            )
        if 0 < self.tracked < LEAST_TRACKED:
            lines.append(
                f"The tracking was not used, because only {self.tracked:.0%} of a task was tracked."
            )
        if not self.is_directional:
            lines.append(
                "The units fire alike in both directions of travel, so forward replay cannot be "
                "told from reverse replay."
            )
        return lines

    def __str__(self) -> str:
        return "\n  ".join(self.sentences)

    def __repr__(self) -> str:
        return f"<TaskMap: {self.sentences[0]}>"
