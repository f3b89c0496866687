"""Reading matrices that are already binned."""

import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from spikeising.errors import InputError, listing, option
from spikeising.io import mat_file
from spikeising.io.files import existing_path, load_array, only_file, parsing
from spikeising.io.formats.matrix import read_matrix
from spikeising.spikes.binned.base import require_few_enough_units
from spikeising.spikes.binned.states import States
from spikeising.spikes.times import as_seconds, bin_width_in_seconds, is_from

_AXES = ("repeats", "bins", "units")


def read_states(
    path: Any,
    *,
    axes: str | Sequence[str] | None = None,
    variable: str | None = None,
    bin_width: Any = None,
    unit_ids: Iterable[Any] | None = None,
    spin: bool = False,
    counts: bool = False,
) -> States:
    """Read a matrix that is already binned.

    Parameters
    ----------
    path : path, array_like or elephant BinnedSpikeTrain
        A ``.npy``, ``.npz``, ``.mat`` or text file of zeros and ones. A BinnedSpikeTrain states
        its own axes and times, and any count above zero is an active bin.
    axes : str or list of str
        What each axis holds, as in ``"units,bins"`` or ``"repeats,units,bins"``. It is never
        guessed. Repeats are laid end to end.
    variable : str, optional
        Which array, if the file has several.
    bin_width, unit_ids, spin, counts
        As in `States.from_array`.

    Examples
    --------
    >>> read_states([[0, 1, 1], [1, 0, 0]], axes="units,bins", bin_width="20ms")
    <States: 3 bins of 20 ms × 2 units>
    """
    is_file = isinstance(path, str | os.PathLike)
    if variable is not None and not is_file:
        raise InputError("variable= chooses among the arrays of a file. Leave it out.")
    if is_from("elephant", path):
        states = _from_elephant(path, unit_ids)
        width = states.bin_width if bin_width is None else bin_width_in_seconds(bin_width)
        if (
            spin
            or (axes and _axis_order(axes) != [1, 0])
            or not np.isclose(width or 0, states.bin_width or 0)
        ):
            raise InputError(
                f"A BinnedSpikeTrain holds counts of units × bins of {states.bin_width:g} s. "
                "Leave out axes=, bin_width= and spin=."
            )
        return states
    order = _axis_order(axes)
    matrix = _load(existing_path(path), variable, counts) if is_file else path
    if not (sparse.issparse(matrix) or isinstance(matrix, pd.DataFrame)):
        try:
            matrix = np.asarray(matrix)
        except ValueError:
            raise InputError("The rows of the matrix differ in length.") from None
    if matrix.ndim != len(order):
        raise InputError(
            f"{option('axes', axes)} names {len(order)} axes, but the shape is {matrix.shape}."
        )
    require_few_enough_units(matrix.shape[order[-1]])
    per_repeat = matrix.shape[order[1]] if len(order) == 3 else None
    if per_repeat is not None:
        matrix = matrix.transpose(order).reshape(-1, matrix.shape[order[-1]])
    elif order == [1, 0]:
        matrix = matrix.T
    states = States.from_array(
        matrix, unit_ids=unit_ids, bin_width=bin_width, spin=spin, counts=counts
    )
    if per_repeat is None:
        return states
    # A bin's gap between repeats keeps one's end from counting as the past of the next.
    numbers = np.arange(states.n_bins)
    return replace(states, bin_times=(numbers + numbers // per_repeat) * (states.bin_width or 1.0))


def _axis_order(axes: str | Sequence[str] | None) -> list[int]:
    """Where the repeats (if any), the bins and the units are."""
    names = re.findall(r"\w+", axes.lower()) if isinstance(axes, str) else list(axes or ())
    names = [name.removesuffix("s") + "s" for name in names]
    if sorted(names) not in (sorted(_AXES), sorted(_AXES[1:])):
        raise InputError(
            f"Say what the matrix's axes hold, as in {option('axes', 'bins,units')}, "
            "'units,bins' or 'repeats,units,bins'."
        )
    return [names.index(name) for name in _AXES if name in names]


def _load(path: Path, variable: str | None, counts: bool) -> Any:
    path = only_file(path, r".*\.(mat|np[yz])")
    suffix = path.suffix.lower()
    if suffix == ".npy":
        return load_array(path)
    if suffix == ".mat":
        arrays = mat_file.load_variables(path, variable)
    elif suffix == ".npz":
        with parsing(path, "a NumPy archive of numbers"), path.open("rb") as file:
            archive = np.load(file, allow_pickle=False)
            if {"format", "shape", "data"} <= set(archive):
                matrix = sparse.csr_array(sparse.load_npz(path))
                matrix.check_format(full_check=True)
                return matrix
            arrays = {name: archive[name] for name in archive if variable in (None, name)}
    else:
        return read_matrix(path, counts)
    found = [n for n, x in arrays.items() if getattr(x, "ndim", 0) >= 2 and variable in (None, n)]
    if len(found) != 1:
        named = "" if variable is None else f" named {variable!r}"
        held = f"the matrices {listing(found)}" if found else f"no matrix{named}"
        raise InputError(f"{path} holds {held}. Choose one with {option('variable')}.")
    return arrays[found[0]]


def _from_elephant(binned: Any, unit_ids: Iterable[Any] | None) -> States:
    active = sparse.csr_array(binned.sparse_matrix.T > 0)
    states = States.from_array(active, unit_ids=unit_ids, bin_width=binned.bin_size)
    return replace(states, bin_times=as_seconds(binned.bin_edges[:-1]))
