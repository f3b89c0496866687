"""The Gibbs sampler's inner loops.

Few units are active. So a sweep takes a tile of `WIDTH` units at a time: it sums their fields from
the active units, finds with one vector comparison those that may turn on, and visits only them. A
group of chains takes each of these steps together. That spares the processor from guessing where
one chain's work ends, and keeps the tile's couplings in the cache.

A chain's state is one mask of bits for each tile.
"""

from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy.special import logit

from spikeising._arrays import Floats, Ints
from spikeising._compute import kernel, kernel_part
from spikeising._vectors import (
    WIDTH,
    add_to_row,
    bit_count,
    bit_patterns,
    filled,
    lanes_above,
    load,
    lowest_bit,
    store,
    zero_tiles,
)

Bytes = NDArray[np.uint8]
Masks = NDArray[np.uint32]
Words = NDArray[np.uint64]

CHAINS_PER_GROUP = 128

# A unit turns on when its field exceeds logit(u), for uniform u. The first byte of u brackets
# logit(u) between two of these edges, which decides 255 updates in 256 without a logarithm.
_LOGIT_EDGES = logit(np.arange(257) / 256).astype(np.float32)
_IS_BEFORE = np.tri(WIDTH, k=-1, dtype=bool)
# A float's bits, read as an integer, follow its logarithm in straight lines from below.
_BITS_OF_256, _LOG_PER_BIT = 135 << 23, np.log(2) / 2**23


@kernel
def random_word(counter: np.uint64) -> tuple[np.uint64, np.uint64]:
    """SplitMix64 (Steele, Lea and Flood 2014): the next counter and 64 random bits."""
    counter += np.uint64(0x9E3779B97F4A7C15)
    z = (counter ^ (counter >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return counter, z ^ (z >> np.uint64(31))


def in_tiles(h: Floats, J: Floats) -> Floats:
    """Each tile's rows: the couplings from every unit, the fields, and those from its own again.

    A unit's old state acts only on the units before it in its tile, so the first rows are zero for
    the others. Its new state acts on those, through the last rows.
    """
    n = len(h)
    weights = zero_tiles(n + 1 + WIDTH, n, np.float32)
    weights[-1, n] = -np.inf  # the units that pad the last tile
    for tile, first in zip(weights, range(0, n, WIDTH), strict=True):
        units, size = slice(first, min(first + WIDTH, n)), min(n - first, WIDTH)
        tile[:n, :size], tile[n, :size] = J[:, units], h[units]
        tile[n + 1 : n + 1 + size] = tile[units] * ~_IS_BEFORE[:size]
        tile[units] *= _IS_BEFORE[:size]
    return weights


def boost_table(V: Floats) -> Floats:
    """V(K + 1) − V(K) adds to a unit's field when K others are active. Entry (K, m) is the largest
    of those for K to K + m."""
    boosts = np.r_[np.diff(V), np.full(WIDTH + 1, -np.inf)].astype(np.float32)
    return np.maximum.accumulate(sliding_window_view(boosts, WIDTH + 1), axis=1)


@kernel_part
def _boost(boosts: Floats | None, n_others: Any, n_more: Any) -> Any:
    """Without `boosts` this compiles to nothing, so the pairwise model pays nothing for it."""
    if boosts is None:
        return np.float32(-0.0)
    return boosts[n_others, n_more]


@kernel
def run_chains(
    weights: Floats,
    boosts: Floats | None,
    room: Floats,
    masks: Masks,
    streams: Words,
    thin: int,
    draws: Masks,
    chains: tuple[int, int],
) -> None:
    """Advance a range of chains, and write their `masks` into `draws` after every `thin` sweeps.

    `room` has two vectors for each chain of a group.
    """
    size = len(room) // 2
    for first in range(chains[0], chains[1], size):
        own = slice(first, min(first + size, chains[1]))
        fields, floors = room[:size], room[size:]
        _run_group(weights, boosts, fields, floors, masks[own], streams[own], thin, draws, first)


@kernel
def _run_group(
    weights: Floats,
    boosts: Floats | None,
    fields: Floats,
    floors: Floats,
    masks: Masks,
    streams: Words,
    thin: int,
    draws: Masks,
    first_chain: int,
) -> None:
    n_tiles, n, size = len(weights), weights.shape[1] - 1 - WIDTH, len(masks)
    # For each tile, the chain and the unit of every one that is active.
    active = np.empty((n_tiles, size * WIDTH + 1, 2), np.uint16)
    n_listed, n_active = np.zeros(n_tiles, np.uint64), np.zeros(size, np.uint32)
    _list_active(masks, active, n_listed, n_active)
    words = np.zeros((size, WIDTH // 8), np.uint64)
    leading_bytes, waiting = words.view(np.uint8), np.empty(size + 1, np.uint32)
    due, old, new = np.empty(size, np.uint32), np.empty(size, np.uint32), np.empty(size, np.uint32)
    for draw in range(len(draws)):
        for step in range(thin * n_tiles):
            tile = np.uint64(step % n_tiles)
            couplings, listed, first_unit = weights[tile], active[tile], tile * np.uint64(WIDTH)
            for k in range((min(n - step % n_tiles * WIDTH, WIDTH) + 7) // 8):
                for chain in range(size):
                    streams[chain], words[chain, k] = random_word(streams[chain])
            for chain in range(size):
                store(fields, chain, load(couplings, n))
            for source in range(n_tiles):
                for k in range(n_listed[source]):
                    add_to_row(fields, active[source, k, 0], load(couplings, active[source, k, 1]))

            n_waiting, n_on = np.uint64(0), np.uint64(0)
            for chain in range(size):
                if boosts is not None:
                    old[chain] = masks[chain, tile]
                    n_active[chain] -= bit_count(old[chain])
                floor = _floors(floors, load(leading_bytes, chain))
                store(floors, chain, floor)
                most = _boost(boosts, n_active[chain], bit_count(old[chain]))
                later = lanes_above(load(fields, chain) + most, floor)
                due[chain], new[chain], waiting[n_waiting] = later, 0, chain
                n_waiting += np.uint64(later != 0)

            # Each round visits the next unit that is due, in every chain that has one.
            while n_waiting:
                n_visited, n_waiting = n_waiting, np.uint64(0)
                for place in range(n_visited):
                    own = waiting[place]
                    lane = lowest_bit(due[own])
                    byte, beyond = leading_bytes[own, lane], np.uint64(0xFFFFFFFE) << lane
                    n_old = bit_count(old[own] & beyond)
                    total = fields[own, lane] + _boost(boosts, n_active[own] + n_old, 0)
                    is_on = total > _LOGIT_EDGES[byte + np.uint64(1)]
                    if is_on != (total > _LOGIT_EDGES[byte]):
                        streams[own], word = random_word(streams[own])
                        u = (byte + word * 2.0**-64) / 256
                        is_on = total > np.log(u / (1 - u))
                    new[own] |= np.uint64(is_on) << lane
                    listed[n_on, 0], listed[n_on, 1] = own, first_unit + lane
                    n_on += np.uint64(is_on)
                    if boosts is not None:
                        n_active[own] += is_on
                    # The tile's last row is all zero, since no unit follows its last one.
                    row = n + 1 + np.int64(lane | np.uint64(WIDTH - 1) * np.uint64(not is_on))
                    field = load(fields, own) + load(couplings, row)
                    store(fields, own, field)
                    most = _boost(boosts, n_active[own], n_old)
                    later = np.uint32(lanes_above(field + most, load(floors, own)) & beyond)
                    due[own], waiting[n_waiting] = later, own
                    n_waiting += np.uint64(later != 0)
            n_listed[tile] = n_on
            for chain in range(size):
                masks[chain, tile] = new[chain]
        for chain in range(size):
            for column in range(n_tiles):
                draws[draw, first_chain + chain, column] = masks[chain, column]


@kernel_part
def _list_active(masks: Masks, active: Ints, n_listed: Ints, n_active: Ints) -> None:
    for tile in range(len(active)):
        for chain in range(len(masks)):
            left = np.uint64(masks[chain, tile])
            n_active[chain] += bit_count(left)
            while left:
                entry = n_listed[tile]
                active[tile, entry, 0], active[tile, entry, 1] = (
                    chain,
                    tile * WIDTH + lowest_bit(left),
                )
                left, n_listed[tile] = left & (left - np.uint64(1)), entry + np.uint64(1)


@kernel_part
def _floors(like: Floats, leading_bytes: Any) -> Any:
    """At most ln(byte / 256), and so below logit(u). A unit whose field is no higher turns off."""
    return filled(like, bit_patterns(filled(like, leading_bytes)) - _BITS_OF_256) * _LOG_PER_BIT


@kernel
def as_sparse(masks: Masks) -> tuple[Ints, Ints]:
    """The row pointers and the columns of the bits in some rows of masks."""
    indptr = np.zeros(len(masks) + 1, np.int64)
    for row in range(len(masks)):
        size = np.uint64(0)
        for mask in masks[row]:
            size += bit_count(mask)
        indptr[row + 1] = indptr[row] + np.int64(size)
    indices, n_seen = np.empty(indptr[-1] + 4, np.int32), np.uint64(0)
    for row in range(len(masks)):
        for tile in range(masks.shape[1]):
            left = np.uint64(masks[row, tile])
            end = n_seen + bit_count(left)
            while True:
                # Writing a few too many, which the next overwrite, spares most branches.
                for k in range(4):
                    indices[n_seen + np.uint64(k)] = tile * WIDTH + lowest_bit(left)
                    left &= left - np.uint64(1)
                n_seen += np.uint64(4)
                if not left:
                    break
            n_seen = end
    return indptr, indices[:-4]
