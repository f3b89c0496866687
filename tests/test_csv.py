"""CSV files hold their numbers in full."""

import base64
import gzip
import io
import re

import numpy as np
import pandas as pd

import spikeising as si
from spikeising._csv import as_csv
from spikeising.report.contents import gather
from spikeising.report.folder import replay_files
from spikeising.report.rendering import _as_csv

SINCE_1970 = 1_700_000_000.123456


def read(content):
    """As text, since some releases of pandas round the last digit."""
    return pd.read_csv(io.BytesIO(content), dtype=object)


def test_numbers_of_any_size_and_type_read_back_exactly():
    numbers = [SINCE_1970, 1 / 3, -1e-300, np.inf, np.nan]
    table = pd.DataFrame(
        {"x": numbers, "single": np.float32(numbers), "mixed": pd.Series(numbers, dtype=object)}
    ).set_axis(pd.Index(numbers, name="time"))
    found = read(as_csv(table)).astype(float)
    np.testing.assert_array_equal(found, table.reset_index().astype(float))


def test_integers_beside_gaps_stay_whole():
    table = pd.DataFrame({"n": [3, None], "id": pd.Series([2**60 + 1, None], dtype=object)})
    assert as_csv(table, index=False).splitlines() == [b"n,id", b"3,1152921504606846977", b","]


def test_a_replays_tables_and_downloads_keep_a_clock_that_counts_from_1970(sample, unrendered):
    epochs = {name: np.array([*each]) + SINCE_1970 for name, each in sample.epochs.items()}
    trains = [train + SINCE_1970 for train in sample.trains]
    recording = si.Recording.from_spike_times(trains, time_unit="s", epochs=epochs)
    result = si.detect_replay(recording, rng=0)
    files = replay_files(gather(recording, result, controls=0))
    times = result.network.time_course.time.tolist()
    assert [*map(float, read(files["time_course.csv"]).time)] == times
    assert float(read(files["network.csv"]).effect[0]) == result.network.effect
    links = re.findall(rb'data-gzip="([^"]*)', files["report.html"])
    tables = [read(gzip.decompress(base64.b64decode(link))) for link in links]
    minutes = next(t for t in tables if "reactivation" in t)["time (min)"]
    assert [*map(float, minutes)] == [time / 60 for time in times]


def test_a_pages_single_precision_numbers_keep_their_value_without_false_digits():
    single = np.float32([0.1, -1 / 3, np.nan])
    table = pd.DataFrame({"single": single, "double": single.astype(float)})
    found = read(gzip.decompress(base64.b64decode(_as_csv(table))))
    assert found.iloc[0].tolist() == ["0.1", "0.10000000149011612"]
    np.testing.assert_array_equal(found.single.astype(float).astype(np.float32), single)
