"""Methods' settings as plain data, for files and messages."""

from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np

from spikeising.inference.method import Method, RecordedMethod

# Settings that only limit the effort of a fit.
BUDGETS = ("max_steps", "max_rounds")


def method_settings(method: Method) -> dict[str, Any]:
    """A method's settings in a form that suits JSON."""
    if isinstance(method, RecordedMethod):
        return dict(method.settings)
    if not is_dataclass(method):
        return {}
    return {f.name: plain_data(getattr(method, f.name)) for f in fields(method)}


def described_method(name: str, settings: Mapping[str, Any]) -> str:
    """Return a method's name with its settings, as in "bethe (shrinkage 0.5)"."""
    shown = [
        "a given graph"
        if key == "graph"
        else f"{key} {value:g}"
        if isinstance(value, float)
        else f"{key} {value}"
        for key, value in settings.items()
        if value is not None and key not in BUDGETS and (key, value) != ("l1", 0)
    ]
    return f"{name} ({', '.join(shown)})" if shown else name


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


def graph_from_plain_data(graph: Mapping[str, Any]) -> Any:
    """The inverse of `plain_data`, for a networkx graph."""
    import networkx as nx

    nodes = [tuple(node) if isinstance(node, list) else node for node in graph["nodes"]]
    restored = nx.empty_graph(nodes)
    restored.add_edges_from((nodes[i], nodes[j]) for i, j in graph["edges"])
    return restored
