"""Numbers read alike wherever they stand."""

import math

import pytest

import spikeising as si
from spikeising._numbers import read_number
from spikeising.batch.manifest import read_manifest
from spikeising.spikes.conditions import select_where
from spikeising.spikes.times import bin_width_in_seconds

SPELLINGS = ["1250.5", "1250,5", "1,250.5", "1.250,5", "1\u00a0250,5", "1'250.5", "1.2505E+03"]


def settings(tmp_path, text, **defaults):
    (tmp_path / "m.csv").write_text(text, encoding="utf-8")
    return read_manifest(tmp_path / "m.csv", defaults)[0][0].settings


def with_depths(depths):
    trains = [[0.5]] * len(depths)
    return si.Recording.from_spike_times(trains, time_unit="s", units={"depth": depths})


@pytest.mark.parametrize("text", SPELLINGS)
def test_a_spelling_means_the_same_everywhere(tmp_path, text):
    (tmp_path / "s.csv").write_text(f"unit;time_s;depth\n1;{text};{text}\n2;7;9\n", "utf-8")
    recording = si.read(tmp_path / "s.csv")
    assert recording.spike_times(1).tolist() == [1250.5]
    assert recording.units["depth"].tolist() == [1250.5, 9]
    for sign in ("=", ">="):
        assert select_where(recording, f"depth{sign}{text}").unit_ids == (1,)
    assert bin_width_in_seconds(f"{text} ms") == 1.2505
    row = settings(tmp_path, f"path;sampling_rate;bin_width\na;{text};{text}ms\n")
    assert (row["sampling_rate"], bin_width_in_seconds(row["bin_width"])) == (1250.5, 1.2505)


@pytest.mark.parametrize("text", ["2.5E-02", "2,5e-2", "0,025", ".025", "2.5e+1ms", "25,0 ms"])
def test_bin_widths_as_spreadsheets_write_them(text):
    assert bin_width_in_seconds(text) == 0.025


@pytest.mark.parametrize("text", ["", "1,2,3", "1.2.3", "12 5", "1_000", "e5", "0x10"])
def test_what_is_no_number(text):
    assert math.isnan(read_number(text))


@pytest.mark.parametrize(
    "text",
    [
        'path,sampling_rate\na,"30,000"\n',
        "path,sampling_rate,bin_width\na,30.000,0.025\n",
        "path;min_spikes\na;1.000\n",
        "path;bin_width\na;1,000ms\n",
        "path;bin_width\na;1.000ms\n",
    ],
)
def test_a_setting_that_could_be_thousands_is_refused(tmp_path, text):
    with pytest.raises(si.InputError, match=r"line 2: .* decimals or thousands .* Write \d+000 or"):
        settings(tmp_path, text)


def test_rates_and_counts_in_a_manifest(tmp_path):
    for text in ("sampling_rate\na;30 000", "Sample rate (kHz)\na;30", "sampling_rate\na;30 kHz"):
        assert settings(tmp_path, f"path;{text}\n") == {"sampling_rate": 30_000}
    row = settings(tmp_path, "path,sample_rate,time_unit\na,30000,ms\n")
    assert row == {"sampling_rate": 30_000, "time_unit": "ms"}
    with pytest.raises(si.InputError, match="not a value of min_spikes"):
        settings(tmp_path, "path,min_spikes\na,1.5\n")
    with pytest.raises(si.InputError, match="thousands"):
        settings(tmp_path, "path\na\n", sampling_rate="30.000")


def test_a_comma_in_a_selection_is_never_guessed():
    assert select_where(with_depths([12, 5, 7.5]), "depth=12,5").unit_ids == (0, 1)
    assert select_where(with_depths([12, 5, 12.5]), "depth=12, 5").unit_ids == (0, 1)
    assert select_where(with_depths(["12,5", "900", "NA"]), "depth<20").unit_ids == (0,)
    for depths, condition, cause in [
        ([12, 5, 12.5], "depth=12,5", "one number or a list"),
        ([1, 2000], "depth<1,500", "decimals or thousands"),
        (["1,250", "900"], "depth<1000", "decimals or thousands"),
        (["12 um", "900"], "depth<1000", "not numbers: '12 um'"),
    ]:
        with pytest.raises(si.InputError, match=cause):
            select_where(with_depths(depths), condition)
