"""Figures. Each panel takes and returns matplotlib axes."""

from spikeising.plot.matrices import couplings
from spikeising.plot.replay import effects, replay_summary

__all__ = ["couplings", "effects", "replay_summary"]
