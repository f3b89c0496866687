"""Every value of a result, by the path of attributes that leads to it.

`saved/values.json` holds these for each saved file, as the release that wrote it read them.
"""

import dataclasses
import zlib
from collections.abc import Mapping

import networkx as nx
import numpy as np
import pandas as pd
import xarray as xr
from scipy import sparse


def flattened(item, path=""):
    if type(item).__name__ == "Family":
        yield f"{path[1:]}.name", digest(item.name)
    elif dataclasses.is_dataclass(item):
        for field in dataclasses.fields(item):
            yield from flattened(getattr(item, field.name), f"{path}.{field.name}")
    elif isinstance(item, Mapping) and any(map(dataclasses.is_dataclass, item.values())):
        for name, each in item.items():
            yield from flattened(each, f"{path}.{name}")
    elif isinstance(item, tuple) and any(map(dataclasses.is_dataclass, item)):
        yield from flattened({str(k): each for k, each in enumerate(item)}, path)
    else:
        yield path[1:], digest(item)


def at(item, path):
    for name in path.split("."):
        if name.isdigit():
            item = item[int(name)]
        else:
            item = item[name] if isinstance(item, Mapping) else getattr(item, name)
    return item


def digest(value):
    """Short values as they are, and a checksum of long ones."""
    text = ascii(_plain(value))
    return text if len(text) < 60 else zlib.crc32(text.encode())


def _plain(value):
    if isinstance(value, xr.Dataset):
        return _plain({name: (v.dims, v.values) for name, v in sorted(value.variables.items())})
    if isinstance(value, xr.DataArray):
        return _plain(value.to_dataset(name=value.name or "data"))
    if isinstance(value, pd.DataFrame):
        cells = value.astype(object).where(value.notna(), None).to_numpy()
        return _plain({"index": value.index, "columns": value.columns, "data": cells.tolist()})
    if isinstance(value, nx.Graph):
        return [list(value.nodes), list(value.edges)]
    if sparse.issparse(value):
        return value.toarray().tolist()
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, Mapping):
        return {name: _plain(value[name]) for name in sorted(value)}
    if np.iterable(value) and not isinstance(value, str):
        return [_plain(each) for each in value]
    return value
