"""What every reader of position returns, and the steps that those readers share."""

import re
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from spikeising._arrays import Floats
from spikeising.errors import InputError, listing, option
from spikeising.io.contents import ReadOptions
from spikeising.io.tables.columns import POINT, advice, checked_columns, places
from spikeising.spikes.behaviour.signals import Signal
from spikeising.spikes.times import ticks_per_second

Point = TypeVar("Point")

# DeepLabCut's own cut-off for a likelihood.
LEAST_CONFIDENCE = 0.6


class PositionSamples(NamedTuple):
    """A path, a measured speed or both, at times in seconds.

    `obeyed` has those of the options ``time_unit``, ``sampling_rate`` and ``frame_rate`` that the
    times depend on, and the roles of ``columns`` that the reader heeds.
    """

    position: Signal | None
    speed: Signal | None = None
    obeyed: Collection[str] = ()


class NoFrameRateError(InputError):
    """A position that counts `n_frames` frames, whose rate was not given."""

    n_frames = 0.0


def frame_times(frames: Floats, problem: str, options: ReadOptions) -> Floats:
    """The seconds of frames that are numbered from zero. `problem` opens the error, if any."""
    if options.frame_rate is None:
        error = NoFrameRateError(
            f"{problem} Give the camera's frames per second with {option('frame_rate')}."
        )
        error.n_frames = float(frames.max(initial=0))
        raise error
    try:
        return frames / (ticks_per_second(sampling_rate=options.frame_rate) or np.nan)
    except (InputError, TypeError, ValueError):
        raise InputError(
            f"{option('frame_rate')} is a positive number of Hz, not {options.frame_rate!r}."
        ) from None


def wanted_point(options: ReadOptions) -> str | None:
    """The body part, series or variable that the user has named, if any."""
    return checked_columns(options.columns).get(POINT, [None])[0]


def chosen_point(
    name: str, points: Mapping[str, Point], options: ReadOptions, preferred: Sequence[str] = ()
) -> Point:
    """The point that the user has named, or the only one, or the first that is `preferred`.

    The patterns in `preferred` match a whole name in lower case, without its punctuation.
    """
    names = list(points)
    if (wanted := wanted_point(options)) is not None:
        choices = [[names[k] for k in places(names, wanted)]]
    else:
        bare = {each: re.sub(r"[\W_]", "", each.lower()) for each in names}
        choices = [names, *([n for n in names if re.fullmatch(p, bare[n])] for p in preferred)]
    if found := next((each for each in choices if len(each) == 1), None):
        return points[found[0]]
    asked = "" if wanted is None else f", and none is {wanted!r}"
    raise InputError(
        f"{name} tracks {listing(names, 20)}{asked}. Choose the one that follows the animal, as "
        f"in {advice(None, **{POINT: names[:1]})}."
    )


def best_lamp(lamps: Floats) -> Floats:
    """From columns x1, y1, x2, y2, ..., the x and y of the lamp that was seen most often.

    The mean of the lamps would jump whenever one of them is hidden.
    """
    pairs = [lamps[:, k : k + 2] for k in range(0, lamps.shape[1] - 1, 2)]
    return max(pairs, key=lambda pair: int(np.sum(np.isfinite(pair) & (pair != 0))))
