"""The methods by name, and their settings as plain data."""

import dataclasses
from collections.abc import Mapping
from typing import Any

import numpy as np

from spikeising.errors import InputError, listing
from spikeising.inference.ising.boltzmann.learning import Boltzmann
from spikeising.inference.ising.closed_forms.mean_field import TAP, MeanField
from spikeising.inference.ising.closed_forms.pair_expansions import (
    DensityConsistency,
    IndependentPair,
    SessakMonasson,
)
from spikeising.inference.ising.closed_forms.reweighted import TRW, Bethe
from spikeising.inference.ising.exact import Exact
from spikeising.inference.ising.independent import Independent
from spikeising.inference.ising.pseudolikelihood import Pseudolikelihood
from spikeising.inference.method import Estimate, Method
from spikeising.spikes.binned.moments import Moments
from spikeising.spikes.binned.states import States

METHODS: Mapping[str, type[Method]] = {
    "pseudolikelihood": Pseudolikelihood,
    "boltzmann": Boltzmann,
    "exact": Exact,
    "independent": Independent,
    "mean_field": MeanField,
    "tap": TAP,
    "independent_pair": IndependentPair,
    "sessak_monasson": SessakMonasson,
    "density_consistency": DensityConsistency,
    "bethe": Bethe,
    "trw": TRW,
}


@dataclasses.dataclass(frozen=True, eq=False)
class RecordedMethod:
    """Stands in for a lab's own method in a loaded result, since files hold no code."""

    name: str
    settings: Mapping[str, Any]

    def estimate(self, data: States | Moments, rng: np.random.Generator) -> Estimate:
        """Refuse to fit."""
        raise InputError(
            f"This needs a refit by {self.name}, which is not part of spikeising. "
            "Call si.fit(fit.data, method=...) with that method, and use the new fit."
        )


def as_method(method: str | Method) -> Method:
    """Look a name up, ignoring case and punctuation, or check a settings object."""
    if isinstance(method, str):
        for name, kind in METHODS.items():
            if letters(name) == letters(method):
                return kind()
    elif isinstance(method, type):
        raise InputError(f"Pass an instance of the method: {method.__name__}(), with brackets.")
    elif isinstance(method, Method):
        return method
    raise InputError(f"Unknown method {method!r}. Use one of {listing(METHODS, len(METHODS))}.")


def letters(name: str) -> str:
    """A method's name without case or punctuation."""
    return "".join(filter(str.isalnum, name.lower()))


def method_name(method: Method) -> str:
    """A built-in method's name in `METHODS`, or another one's full class name."""
    if isinstance(method, RecordedMethod):
        return method.name
    names = {kind: name for name, kind in METHODS.items()}
    return names.get(type(method), f"{type(method).__module__}.{type(method).__qualname__}")


def method_settings(method: Method) -> dict[str, Any]:
    """A method's settings in a form that suits JSON."""
    if isinstance(method, RecordedMethod):
        return dict(method.settings)
    if not dataclasses.is_dataclass(method):
        return {}
    return {f.name: plain_data(getattr(method, f.name)) for f in dataclasses.fields(method)}


def plain_data(value: Any) -> Any:
    """A value as JSON can hold it; anything unfamiliar becomes its repr."""
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    if isinstance(value, list | tuple):
        return [plain_data(item) for item in value]
    if isinstance(value, Mapping):
        return {str(key): plain_data(item) for key, item in value.items()}
    if hasattr(value, "nodes") and hasattr(value, "edges"):
        nodes = list(value.nodes)
        index = {node: position for position, node in enumerate(nodes)}
        return {
            "nodes": plain_data(nodes),
            "edges": [[index[i], index[j]] for i, j in value.edges()],
        }
    return value if isinstance(value, str | int | float | None) else repr(value)


def restore_method(name: str, settings: Mapping[str, Any]) -> Method:
    """The inverse of `method_name` and `method_settings`."""
    if name not in METHODS:
        return RecordedMethod(name, settings)
    settings = dict(settings)
    if settings.get("graph") is not None:
        import networkx as nx

        nodes, edges = settings["graph"]["nodes"], settings["graph"]["edges"]
        nodes = [tuple(node) if isinstance(node, list) else node for node in nodes]
        settings["graph"] = graph = nx.empty_graph(nodes)
        graph.add_edges_from((nodes[i], nodes[j]) for i, j in edges)
    return METHODS[name](**settings)
