"""Figures. Each function takes and returns matplotlib axes."""

from spikeising.plot.by_method import by_method
from spikeising.plot.checks import goodness, methods, potential
from spikeising.plot.cohorts import differences, forest, paired
from spikeising.plot.comparisons import coupling_scatter
from spikeising.plot.drive import drive
from spikeising.plot.events import around, participation
from spikeising.plot.graphs import network, network_layout, networks
from spikeising.plot.maps import place_fields
from spikeising.plot.matrices import couplings, epoch_couplings
from spikeising.plot.measures import coactivation, potentiation
from spikeising.plot.membership import members
from spikeising.plot.minima import basins, landscape, transitions
from spikeising.plot.places import places
from spikeising.plot.reactivation import patterns, rest_against_task, similarity, time_course
from spikeising.plot.replay import changes, cofiring, effects, null
from spikeising.plot.replay_shares import replay_places, replay_share
from spikeising.plot.sequences import replay_event, sequences
from spikeising.plot.source_data import numbers
from spikeising.plot.style import save
from spikeising.plot.summary import replay_summary
from spikeising.plot.timelines import activation, raster

__all__ = [
    "activation",
    "around",
    "basins",
    "by_method",
    "changes",
    "coactivation",
    "cofiring",
    "coupling_scatter",
    "couplings",
    "differences",
    "drive",
    "effects",
    "epoch_couplings",
    "forest",
    "goodness",
    "landscape",
    "members",
    "methods",
    "network",
    "network_layout",
    "networks",
    "null",
    "numbers",
    "paired",
    "participation",
    "patterns",
    "place_fields",
    "places",
    "potential",
    "potentiation",
    "raster",
    "replay_event",
    "replay_places",
    "replay_share",
    "replay_summary",
    "rest_against_task",
    "save",
    "sequences",
    "similarity",
    "time_course",
    "transitions",
]
