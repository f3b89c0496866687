"""Network results with chosen effects, without spikes."""

from dataclasses import replace
from itertools import count

import pandas as pd
import xarray as xr

import spikeising as si
from spikeising.replay.network.parameters import NetworkParameters

_SOURCES = count(1)
_TEMPLATE = si.NetworkReactivation(
    table=pd.DataFrame({"task": ["task"], "post": ["post"], "similarity_pre": [0.1]}),
    couplings=xr.Dataset(coords={"unit": [1, 2]}),
    bin_widths=(0.025,),
    parameters=NetworkParameters(),
    method="mean_field",
    method_settings={"shrinkage": 0.5},
    are_bursts_balanced=True,
    epochs={"pre": si.Intervals([(-20, -10)]), "post": si.Intervals([(0, 10)])},
)


def result(effect, error=0.02, cofiring=5.0, **changes):
    interval = effect - 1.959964 * error, effect + 1.959964 * error
    own = {"source": next(_SOURCES), "guards": {"cofiring": cofiring}, "p_value": 0.5}
    if epochs := changes.pop("epochs", None):
        own["epochs"] = {"pre": _TEMPLATE.epochs["pre"]} | epochs
    return replace(_TEMPLATE, effect=effect, interval=interval, **own | changes)


def table(column, effects):
    """From each condition's effects by animal."""
    return [
        {"animal": animal, column: condition, "result": result(effect)}
        for condition, by_animal in effects.items()
        for animal, effect in by_animal.items()
    ]
