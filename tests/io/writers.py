"""Spikes in each format, written by the format's own library or from its specification.

Each writer takes a folder and one array of sample numbers per unit, and returns what to read.
"""

import struct
from datetime import UTC, datetime

import hdf5storage
import neo
import numpy as np
import pandas as pd
import pynwb
import scipy.io

RATE = 20_000


def in_time_order(trains):
    """The time of every spike, and the position of its unit."""
    times, units = np.concatenate(trains), np.repeat(range(len(trains)), list(map(len, trains)))
    order = np.argsort(times, kind="stable")
    return times[order].astype(np.int64), units[order]


def text(folder, trains):
    times, units = in_time_order(trains)
    pd.DataFrame({"unit": units, "time (s)": times / RATE}).to_csv(folder / "a.csv", index=False)
    return folder / "a.csv"


def phy(folder, trains):
    times, units = in_time_order(trains)
    np.save(folder / "spike_times.npy", times.astype(np.uint64)[:, None])
    np.save(folder / "spike_clusters.npy", units.astype(np.int32))
    (folder / "params.py").write_text(f"dat_path = 'C:\\Users\\a b.dat'\nsample_rate = {RATE}.\n")
    rows = "".join(f"{unit}\tgood\n" for unit in range(len(trains)))
    (folder / "cluster_KSLabel.tsv").write_text("cluster_id\tKSLabel\n" + rows)
    return folder


def klusters(folder, trains, name="day.1"):
    """Two units on each shank."""
    for shank, first in enumerate(range(0, len(trains), 2), 1):
        times, units = in_time_order([[7], [9], *trains[first : first + 2]])
        np.savetxt(folder / f"{name}.res.{shank}", times, "%d")
        np.savetxt(folder / f"{name}.clu.{shank}", np.r_[4, units], "%d")
    (folder / f"{name}.xml").write_text(
        f"<parameters><acquisitionSystem><samplingRate>{RATE}</samplingRate></acquisitionSystem>"
        "<units><unit><group>1</group><cluster>3</cluster><structure>CA1</structure>"
        "<quality>so-so</quality></unit></units></parameters>"
    )
    return folder


def mclust(folder, trains):
    for unit, train in enumerate(trains):
        ticks = (np.asarray(train) * 10_000 // RATE).astype(">u4")
        (folder / f"TT1_{unit}.t").write_bytes(b"%%BEGINHEADER\n%%ENDHEADER\n" + ticks.tobytes())
    return folder


def nwb_file():
    return pynwb.NWBFile("test", "test", datetime(2020, 1, 1, tzinfo=UTC))


def save_nwb(folder, file):
    with pynwb.NWBHDF5IO(folder / "a.nwb", "w") as io:
        io.write(file)
    return folder / "a.nwb"


def nwb(folder, trains):
    file = nwb_file()
    for train in trains:
        file.add_unit(spike_times=np.asarray(train) / RATE)
    return save_nwb(folder, file)


def block(trains, name=None):
    segment, result = neo.Segment(), neo.Block(name)
    stop = max(map(max, trains)) / 20 + 1000
    for unit, train in enumerate(trains):
        segment.spiketrains.append(
            neo.SpikeTrain(np.divide(train, 20), stop, "ms", name=f"u{unit}")
        )
    result.segments.append(segment)
    return result


def nix(folder, trains):
    with neo.io.NixIO(str(folder / "a.nix"), mode="ow") as io:
        io.write_block(block(trains))
    return folder / "a.nix"


def neo_matlab(folder, trains):
    neo.io.NeoMatlabIO(str(folder / "a.mat")).write_block(block(trains))
    return folder / "a.mat"


def cells(items, shape=(1, -1)):
    array = np.empty(len(items), object)
    for k, item in enumerate(items):
        array[k] = item if isinstance(item, str | dict) else np.reshape(item, (-1, 1))
    return array.reshape(shape)


def save_mat(path, variables, version):
    if version == "5":
        scipy.io.savemat(path, variables)
    else:
        hdf5storage.savemat(str(path), variables, store_python_metadata=False)
    return path


def buzcode(folder, trains, version):
    spikes = {
        "times": cells([np.asarray(train) / RATE for train in trains]),
        "ts": cells(trains),
        "UID": np.arange(len(trains)) + 1.0,
    }
    return save_mat(folder / "a.spikes.cellinfo.mat", {"spikes": spikes}, version)


def neuroexplorer(folder, trains):
    """With a waveform variable that repeats the first unit, and one variable of intervals."""
    variables = [(2, "rest", [0, 2 * RATE, RATE, 3 * RATE], 2), (3, "u0_wf", trains[0], None)]
    variables += [(0, f"u{unit}", train, None) for unit, train in enumerate(trains)]
    header = struct.pack("<4si256sdiii", b"NEX1", 104, b"", RATE, 0, 0, len(variables)).ljust(544)
    body = b""
    for kind, name, ticks, count in variables:
        offset = 544 + 208 * len(variables) + len(body)
        entry = struct.pack("<ii64sii", kind, 100, name.encode(), offset, count or len(ticks))
        header += entry.ljust(208, b"\0")
        body += np.asarray(ticks, "<i4").tobytes()
    (folder / "a.nex").write_bytes(header + body)
    return folder / "a.nex"


def plexon(folder, trains):
    """One unit on each channel, and one unsorted spike."""
    n = len(trains)
    header = struct.pack("<4si128s", b"PLEX", 102, b"")
    header += struct.pack("<14i", RATE, n, 0, 0, 0, 0, 2020, 1, 1, 0, 0, 0, 0, RATE)
    tally = np.zeros((130, 5), "<i4")
    tally[1 : n + 1, 1], tally[1, 0] = list(map(len, trains)), 1
    header = (header.ljust(256, b"\0") + tally.tobytes()).ljust(7504, b"\0")
    for channel in range(1, n + 1):
        header += struct.pack("<32s32s5i", b"sig", b"sig", channel, 0, 0, 0, 1).ljust(1020, b"\0")
    spikes = [(1, 1, 0)] + [(t, k + 1, 1) for t, k in zip(*in_time_order(trains), strict=True)]
    body = b"".join(struct.pack("<HHIHHHH", 1, 0, *spike, 0, 0) for spike in spikes)
    (folder / "a.plx").write_bytes(header + body)
    return folder / "a.plx"


WRITERS = {
    "text": text,
    "phy": phy,
    "klusters": klusters,
    "mclust": mclust,
    "nwb": nwb,
    "nix": nix,
    "neo matlab": neo_matlab,
    "matlab 5": lambda folder, trains: buzcode(folder, trains, "5"),
    "matlab 7.3": lambda folder, trains: buzcode(folder, trains, "7.3"),
    "neuroexplorer": neuroexplorer,
    "plexon": plexon,
}
