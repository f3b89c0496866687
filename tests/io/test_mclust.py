import numpy as np
import pytest

import spikeising as si

HEADER = b"%%BEGINHEADER\n% T-file\n%%ENDHEADER\n"
TICKS = [10, 2570, 43_714_421]


@pytest.mark.parametrize(
    ("name", "dtype", "header"),
    [
        ("TT3_1.t", ">u4", HEADER),
        ("TT3_1.t", ">u4", HEADER.replace(b"\n", b"\r\n")),
        ("TT3_1.t", ">u4", b""),
        ("TT3_1.t64", ">u8", HEADER),
        ("TT3_1.t", ">u8", HEADER),
    ],
)
@pytest.mark.parametrize("n_spikes", [0, 1, 2, 3])
def test_both_widths_are_read(tmp_path, name, dtype, header, n_spikes):
    (tmp_path / name).write_bytes(header + np.array(TICKS[:n_spikes], dtype).tobytes())
    recording = si.read(tmp_path)
    assert recording.spike_times("TT3_1").tolist() == [t / 10_000 for t in TICKS[:n_spikes]]
    assert recording.units.loc["TT3_1"].tolist() == [3, "good"]


def test_a_truncated_file_is_named(tmp_path):
    (tmp_path / "TT1_1.t").write_bytes(HEADER + b"\x00\x00\x01")
    with pytest.raises(si.InputError, match=r"TT1_1\.t is cut short"):
        si.read(tmp_path)
