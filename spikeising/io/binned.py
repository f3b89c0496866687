"""Reading matrices that are already binned."""

import os
import re
import zlib
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from spikeising._arrays import Floats
from spikeising.errors import InputError, listing, option
from spikeising.io import mat_file
from spikeising.io.contents import Contents, ReadOptions
from spikeising.io.files import existing_path, load_array, only_file, parsing
from spikeising.io.formats.matrix import read_matrix
from spikeising.spikes.binned.base import require_few_enough_units
from spikeising.spikes.binned.samples import Samples, cap_for
from spikeising.spikes.binned.states import States
from spikeising.spikes.counts import require_counts
from spikeising.spikes.recording import Recording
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
    """Read a matrix that is already binned, and return it as 0/1 `States`.

    Parameters
    ----------
    path : path, array_like or elephant BinnedSpikeTrain
        A ``.npy``, ``.npz``, ``.mat`` or text file of zeros and ones. A BinnedSpikeTrain states
        its own axes and times, and any count above zero is an active bin.
    axes : str or list of str
        What each axis holds, as in ``"units,bins"`` or ``"repeats,units,bins"``. The order of the
        axes is never guessed. Repeats (trials) are concatenated in time, with a gap of one bin
        between them, so that the end of one repeat never counts as the past of the next.
    variable : str, optional
        The name of the array to read, if the file has several.
    bin_width, unit_ids, spin, counts
        As in `States.from_array`.

    Examples
    --------
    >>> read_states([[0, 1, 1], [1, 0, 0]], axes="units,bins", bin_width="20ms")
    <States: 3 bins of 20 ms × 2 units>
    """
    if spin and is_from("elephant", path):
        raise InputError("A BinnedSpikeTrain holds counts. Leave out spin=.")
    counts = counts or is_from("elephant", path)
    matrix, width, times = _bins_by_units(path, axes, variable, bin_width, counts)
    states = States.from_array(matrix, unit_ids=unit_ids, bin_width=width, spin=spin, counts=counts)
    source = zlib.crc32(states.matrix.indices.tobytes(), zlib.crc32(states.n_active.tobytes()))
    return replace(states, bin_times=states.bin_times if times is None else times, source=source)


def read_counts(
    path: Any,
    *,
    axes: str | Sequence[str] | None = None,
    variable: str | None = None,
    bin_width: Any = None,
    unit_ids: Iterable[Any] | None = None,
    q: int | None = None,
) -> Samples:
    """Read numbers of spikes that are already binned, for `fit_potts` or `fit_gaussian`.

    For 0/1 states from the same file, use ``read_states(..., counts=True)``.

    Parameters
    ----------
    path, axes, variable, bin_width, unit_ids
        As in `read_states`.
    q : int, optional
        As in `bin_counts`: counts above q − 1 become q − 1.

    Examples
    --------
    >>> read_counts([[0, 3, 1], [2, 0, 0]], axes="units,bins", q=3).to_array()
    array([[0, 2],
           [2, 0],
           [1, 0]])
    """
    cap = cap_for(q)
    matrix, width, times = _bins_by_units(path, axes, variable, bin_width, counts=True)
    samples = Samples.from_array(matrix, unit_ids=unit_ids, bin_width=width)
    require_counts(samples.matrix[samples.matrix != 0].astype(np.float64))
    times = samples.bin_times if times is None else times
    return replace(
        samples,
        matrix=samples.matrix.astype(np.int64).clip(0, cap),
        bin_times=times,
        cap=cap,
        source=zlib.crc32(samples.matrix.tobytes()),
    )


@dataclass(frozen=True, eq=False)
class _CountedContents(Contents):
    """The contents of a matrix of counts, which is a recording already."""

    counted: Recording = field(kw_only=True)

    def recording(self, quality: str | Collection[str] | None) -> Recording:
        """Return the recording. Counts have no labels of quality."""
        if quality not in (None, "all", ["all"]):
            raise InputError(f"{option('quality')} does not apply to a matrix of counts.")
        return self.counted


def read_count_matrix(source: Any, options: ReadOptions) -> Contents:
    """Return the contents of a matrix of spike counts, whose first bin begins at time 0."""
    if options.bin_width is None:
        raise InputError(
            f"A matrix of counts needs the width of its bins, as in {option('bin_width', '50ms')}."
        )
    if len(_axis_order(options.axes)) > 2:
        raise InputError(
            "Repeats have no common clock, so they cannot be read as a recording. To fit them, "
            "use si.read_states or si.read_counts."
        )
    matrix, width, times = _bins_by_units(
        source, options.axes, options.variable, options.bin_width, True
    )
    counted = Recording.from_counts(matrix, width, start=0.0 if times is None else times[0])
    trains = dict(zip(counted.unit_ids, counted.trains, strict=True))
    return _CountedContents(trains, obeyed=("variable",), counted=counted)


def _bins_by_units(
    path: Any, axes: str | Sequence[str] | None, variable: str | None, bin_width: Any, counts: bool
) -> tuple[Any, Any, Floats | None]:
    """The matrix, its bin width, and its bins' times unless they follow each other from 0."""
    is_file = isinstance(path, str | os.PathLike)
    if variable is not None and not is_file:
        raise InputError("variable= chooses among the arrays of a file. Leave it out.")
    width = None if bin_width is None else bin_width_in_seconds(bin_width)
    if is_from("elephant", path):
        own = bin_width_in_seconds(path.bin_size)
        if (axes and _axis_order(axes) != [1, 0]) or not np.isclose(width or own, own):
            raise InputError(
                f"A BinnedSpikeTrain holds counts of units × bins of {own:g} s. "
                "Leave out axes= and bin_width=."
            )
        return (
            sparse.csr_array(path.sparse_matrix.T),
            path.bin_size,
            as_seconds(path.bin_edges[:-1]),
        )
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
    if len(order) == 2:
        return matrix.T if order == [1, 0] else matrix, bin_width, None
    per_repeat = matrix.shape[order[1]]
    matrix = matrix.transpose(order).reshape(-1, matrix.shape[order[-1]])
    # A bin's gap between repeats keeps one's end from counting as the past of the next.
    numbers = np.arange(len(matrix))
    return matrix, bin_width, (numbers + numbers // per_repeat) * (width or 1.0)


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
