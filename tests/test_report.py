import warnings
from html.parser import HTMLParser

import numpy as np
import pytest

import spikeising as si
from tests.io import writers
from tests.io.writers import RATE


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.pieces = [], []
        self.feed(html)
        self.text = " ".join("".join(self.pieces).split())

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.pieces.append(data)


def report(recording, result, folder, **options):
    si.write_report(recording, result, folder / "report.html", **options)
    return Page((folder / "report.html").read_text(encoding="utf-8"))


def test_the_verdict_comes_first_and_the_page_stands_alone(sample, sample_result, tmp_path):
    page = report(sample, sample_result, tmp_path, controls=1)
    parts = [sample_result.network.headline, "The units that contribute most", "Which cells?"]
    parts += [sample_result.headline, "units 2, 5, 11, 14, 17", "Data checks", "' figures"]
    parts += [
        "Candidates",
        "The network test again",
        "rests swapped",
        "Explained variance",
        "We tested",
        "Besag 1975. ",
    ]
    places = [page.text.index(part) for part in parts]
    assert places == sorted(places)
    links = [a[name] for _, a in page.tags for name in ("src", "href") if name in a]
    links = [link for link in links if link != "#controls"]
    assert len(links) == 16
    assert all(link.startswith("data:image/png") for link in links)


def test_names_stay_text_on_the_page_and_in_a_notebook(sample, tmp_path):
    hostile = "<script>$_^{</td>"
    names = [f"{hostile} {role}" for role in ("a", "b", "c")]
    recording = si.Recording.from_spike_times(
        {f"{unit}{hostile}": sample.spike_times(unit) for unit in sample.unit_ids},
        time_unit="s",
        epochs=dict(zip(names, sample.epochs.values(), strict=True)),
        units={hostile: range(20)},
    )
    result = si.detect_replay(recording, *names, rng=0)
    fits = list(result.fits.values())
    shown = [recording, fits[0].states, fits[0], result, si.compare(*fits)]
    pages = [Page(each._repr_html_()) for each in shown]
    for page in [report(recording, result, tmp_path, controls=0), *pages]:
        assert hostile in page.text
        assert "script" not in dict(page.tags)


@pytest.mark.parametrize(
    ("arguments", "opening"),
    [
        ({"pre": "post", "post": "pre"}, "not evidence that there was no replay"),
        ({"pre": "task", "task": "pre"}, "There is no candidate"),
        ({"groups": [[0, 1, 3]]}, "The groups were named beforehand"),
    ],
)
def test_every_outcome_has_its_page(sample, arguments, opening, tmp_path):
    page = report(sample, si.detect_replay(sample, **arguments, rng=0), tmp_path, controls=0)
    assert opening in page.text
    assert "Assembly 1" not in page.text
    assert "nan" not in page.text.split()


def test_the_methods_follow_the_settings_that_were_used(sample, sample_result):
    default = si.methods_paragraph(sample_result)
    for fact in ("25, 50, 100 ms", "precision 0.4", "All 20", si.__version__):
        assert fact in default
    recording = sample.with_epochs({"nap": [(600, 700), (750, 900)]})
    result = si.detect_replay(
        recording, post="nap", method="trw", bin_width=0.05, min_spikes=150, rng=7
    )
    other = si.methods_paragraph(result)
    for fact in (
        "50 ms",
        "seed 7",
        "“nap”, 250 s in 2 intervals",
        "excluded: unit",
        "Sano 2022. A non",
    ):
        assert fact in other
    assert "Besag" not in other


def test_the_controls_of_another_analysis_are_refused(sample, sample_result, tmp_path):
    other = si.detect_replay(sample, bin_width=0.05, rng=0)
    controls = si.replay_controls(
        sample, other, n_repeats=1, bin_widths=[], planted_rates=[], rng=0
    )
    si.save(other, tmp_path / "other.nc")
    assert "As controls" in si.methods_paragraph(si.load(tmp_path / "other.nc"), controls)
    with pytest.raises(si.InputError, match="this very result"):
        report(sample, sample_result, tmp_path, controls=controls)


def test_what_was_said_on_reading_reaches_the_result_and_the_report(unrendered, sample, tmp_path):
    trains = [np.round(train * RATE) for train in sample.trains]
    folder = writers.phy(
        tmp_path, [train[(train < 400 * RATE) | (train > 421 * RATE)] for train in trains]
    )
    (folder / "params.py").write_text("sample_rate = 30000")
    labels = "".join(f"{k}\t{'good' if k else 'noise'}\n" for k in range(20))
    (folder / "cluster_group.tsv").write_text("cluster_id\tgroup\n" + labels)
    epochs = {"pre": (0, 150), "task": (150, 600), "post": (600, 900)}
    with warnings.catch_warnings(action="ignore"):
        si.save(si.read(folder, sampling_rate=RATE, epochs=epochs), tmp_path / "recording.nc")
        recording = si.load(tmp_path / "recording.nc").select(range(1, 19))
        si.save(si.detect_replay(recording, rng=0), tmp_path / "result.nc")
        si.write_report(recording, si.load(tmp_path / "result.nc"), tmp_path / "r.html", controls=0)
    page = (tmp_path / "r.html").read_text()
    for words in (
        "params.py says 30000 Hz",
        "21 s in which no unit fires",
        "19 good; left out 1 noise",
    ):
        assert words in page
    assert "labelled “noise” (n = 1)" in page
    assert str(tmp_path) not in page
