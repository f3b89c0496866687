import re
import warnings
from collections import Counter
from dataclasses import replace
from html.parser import HTMLParser

import numpy as np
import pytest

import spikeising as si
from spikeising._seal import seal_of
from spikeising.replay.notes import Caution
from spikeising.report.contents import gather
from spikeising.report.page import in_study, report_page
from spikeising.report.rendering import panel
from tests import recordings
from tests.io import writers
from tests.io.writers import RATE


class Page(HTMLParser):
    """A page's tags and text. `open_text` is the part outside tables and closed sections."""

    def __init__(self, html):
        super().__init__()
        self.tags, self.pieces, self.open_pieces, self.enclosing = [], [], [], []
        self.feed(html)
        self.text, self.open_text = (
            " ".join("".join(each).split()) for each in (self.pieces, self.open_pieces)
        )

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))
        if tag in ("style", "script", "table", "details"):
            self.enclosing.append("open" if "open" in dict(attributes) else tag)

    def handle_endtag(self, tag):
        if tag in ("style", "script", "table", "details"):
            self.enclosing.pop()

    def handle_data(self, data):
        if not {"style", "script"} & set(self.enclosing):
            self.pieces.append(data)
        if set(self.enclosing) <= {"open"}:
            self.open_pieces.append(data)


def report(recording, result, folder, **options):
    si.write_report(recording, result, folder / "report.html", **options)
    return Page((folder / "report.html").read_text(encoding="utf-8"))


def test_the_verdict_comes_first_and_the_page_stands_alone(sample, sample_result, tmp_path):
    page = report(sample, sample_result, tmp_path, controls=1)
    parts = ["Replay analysis data", sample_result.network.headline, "that should find nothing"]
    parts += ["These units contribute most", "Reverse explained variance", "Assembly 1: 5 cells"]
    parts += ["Every candidate", "The tests were repeated", "The two rests swapped"]
    parts += ["Nothing calls for action", "We tested", "Lazarus et al. 2018. "]
    places = [page.text.index(part) for part in parts]
    assert places == sorted(places)
    links = [a[name] for _, a in page.tags for name in ("src", "href") if name in a]
    kinds = Counter(link.partition(",")[0] for link in links if not link.startswith("#"))
    assert kinds == {"data:image/svg+xml": 13}
    assert sum("data-gzip" in attributes for _, attributes in page.tags) == 13


def test_the_opening_says_when_a_control_finds_what_it_should_not(
    unrendered, sample, sample_result, tmp_path
):
    controls = si.replay_controls(sample, sample_result, n_repeats=1, bin_widths=[], rng=0)
    runs = controls.network.assign(found=controls.network.control == "rests swapped")
    runs.loc[runs.control == "task relabelled", "verdict"] = "untestable"
    page = report(
        sample, sample_result, tmp_path, controls=replace(controls, runs={"network": runs})
    )
    n = runs.control.isin(["rests swapped", "one rest split", "halves of pre"]).sum()
    opening = page.text.partition("More about the network")[0]
    assert f"there were false positives: 1 of {n} for the network" in opening


def test_long_lists_of_units_go_into_tables(unrendered, sample, tmp_path):
    trains = {f"{k:02}-tetrode-cluster": train for k, train in enumerate(sample.trains)}
    trains |= {f"{k}-seldom-firing": [k + 0.5] for k in range(30, 42)}
    recording = si.Recording.from_spike_times(trains, time_unit="s", epochs=sample.epochs)
    result = si.detect_replay(recording, rng=0)
    lines = str(result).partition("Which cells?")[2].splitlines()
    assert lines[1] == "  1. 5 units"
    assert [line.split()[0] for line in lines[4:10]] == ["unit", *result.assemblies[0].units]
    assert "Left out 12 units" in str(result)
    page = report(recording, result, tmp_path, controls=0)
    assert "Unnamed recording" in page.text
    assert all(unit in page.text for unit in result.excluded)
    assert "cluster, " not in page.open_text


def test_a_drifting_member_is_marked_and_every_list_can_be_opened(unrendered, tmp_path):
    simulation = si.simulate(60, rng=0)
    recording, [[member, *others]] = simulation.recording, simulation.assemblies
    drifting = [member, *[unit for unit in recording.unit_ids if unit not in (member, *others)][:9]]
    (start, stop), rng = np.ravel(recording.epochs["pre"]), np.random.default_rng(0)
    trains = [
        np.sort(
            np.r_[train, rng.uniform(start, (start + stop) / 2, 2 * len(train) * (k in drifting))]
        )
        for k, train in enumerate(recording.trains)
    ]
    recording = replace(recording, trains=tuple(trains))
    result = si.detect_replay(recording, rng=0)
    page = report(recording, result, tmp_path, controls=0)
    flagged = next(each.units for each in result.cautions if each.check == "drift")
    marked = [*map(int, re.findall(r"(\d+) drift\?", page.text))]
    assert member in marked
    assert marked == [unit for unit in result.assemblies[0].units if unit in flagged]
    assert f"check them for drift: {member}" in str(result)
    assert len(flagged) > 8
    assert f"{len(flagged)} units{', '.join(map(str, flagged))}" in page.text
    assert not re.search(r"and \d+ more", page.text)


def test_a_report_claims_no_check_that_did_not_run(unrendered, sample, tmp_path):
    page = report(sample, si.detect_replay(sample, pre=(0, 20), rng=0), tmp_path, controls=0)
    assert "were not checked" in page.text
    assert "Nothing calls for action" not in page.text


def test_a_caution_of_the_sequences_alone_stands_beside_them(
    unrendered, sample, sample_result, tmp_path
):
    found = si.detect_sequences(sample, rng=0).with_cautions([Caution("events", "Weak events.")])
    page = report(sample, sample_result, tmp_path, controls=0, sequences=found)
    assert "Caution. Weak events." in page.text.rpartition("Are paths replayed?")[2]
    assert "Nothing calls for action" not in page.text


def test_a_result_says_what_its_names_for_the_epochs_stand_for(sample):
    found = si.network_reactivation(sample.with_epochs({"nap": [(600, 900)]}), post="nap")
    assert "In this result, post is 'nap'." in str(found)


def test_a_real_report_is_short_and_has_one_caution(unrendered, tmp_path):
    recording = recordings.r050()
    result = si.detect_replay(recording, rng=0)
    page = report(recording, result, tmp_path, controls=0)
    assert len(page.open_text.split()) < 1100
    assert "too wide to rule out a large effect" in page.open_text
    assert page.open_text.count("Caution.") == 1 < len(result.cautions)
    assert all(page.text.count(each.message) == 1 for each in result.cautions)


def test_the_methods_are_short_paragraphs_that_end_with_the_references(sample_result):
    *paragraphs, references = si.methods_paragraph(sample_result).split("\n\n")
    assert len(paragraphs) > 4
    assert max(len(each.split()) for each in paragraphs) < 200
    assert references.startswith("Benjamini and Hochberg 1995. ")


def test_a_notebook_shows_a_short_summary_and_a_table(sample, sample_result):
    cohort = si.cohort_test({"rat": sample_result})
    controls = si.replay_controls(sample, sample_result, n_repeats=1, bin_widths=[], rng=0)
    for each in (sample_result, sample_result.network, cohort, controls):
        page = Page(each._repr_html_())
        assert each.headline.partition(". ")[0] in page.open_text
        assert len(page.open_text.split()) < 100
        assert "table" in dict(page.tags)
        assert " ".join(str(each).split()) in page.text


def test_a_report_names_its_animal_and_keeps_its_seal(unrendered, sample, sample_result, tmp_path):
    page = report_page(gather(sample, sample_result, 0))
    for animal in ("rat 1", "<b>rat \\2"):
        (path := tmp_path / "report.html").write_bytes(page := in_study(page, animal, "../i.html"))
        assert seal_of(path) == "intact"
        assert f"Animal: {animal} data " in Page(page.decode()).text
    assert page.count(b"../i.html") == 1


def test_figures_with_too_many_numbers_say_where_to_get_them(
    unrendered, sample_result, tmp_path, monkeypatch
):
    monkeypatch.setattr("spikeising.report.rendering._MOST_NUMBERS", 300)
    si.write_report(si.compare(*sample_result.fits.values()), tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text()
    assert "too many for this page" in page
    assert 'data-gzip="' not in page


def test_a_large_figure_does_not_make_a_large_page():
    def size(n):
        def draw(ax):
            values = np.random.default_rng(0).normal(size=(n, n))
            si.plot.couplings(
                si.IsingModel(np.zeros(n), (values + values.T) * (1 - np.eye(n))), ax=ax
            )
            ax.vlines(np.linspace(0, n, 20 * n), 0, 1)

        return len(panel("Couplings", 4, 3.6, draw).svg)

    assert size(1000) < 1.3 * size(500)


def test_the_network_alone_has_a_methods_paragraph(sample):
    network = si.network_reactivation(sample, events="bursts", bin_width=0.05)
    text = si.methods_paragraph(network)
    counts = " and ".join(map(str, network.event_rates.n_events))
    assert f"within bursts alone (n = {counts})" in text
    assert "in bins of 50 ms" in text


def test_names_stay_text_on_the_page_and_in_a_notebook(sample, tmp_path):
    hostile = "<script>$_^{</td>"
    names = [f"{hostile} {role}" for role in ("a", "b", "c")]
    recording = si.Recording.from_spike_times(
        {f"{unit}{hostile}": sample.spike_times(unit) for unit in sample.unit_ids},
        time_unit="s",
        epochs=dict(zip(names, sample.epochs.values(), strict=True)),
        units={hostile: range(20)},
    ).with_name(hostile)
    result = si.detect_replay(recording, *names, rng=0)
    fits = list(result.fits.values())
    shown = [recording, fits[0].states, fits[0], result, si.compare(*fits)]
    shown += [
        cohort := si.cohort_test([{"animal": hostile, "result": result, "a": hostile}], by="a")
    ]
    si.write_report(cohort, tmp_path / "cohort.html")
    pages = [Page(each._repr_html_()) for each in shown]
    pages += [Page((tmp_path / "cohort.html").read_text(encoding="utf-8"))]
    for page in [report(recording, result, tmp_path, controls=0), *pages]:
        assert hostile in page.text
        # A report's one script makes its downloads.
        assert [tag for tag, _ in page.tags].count("script") == ("html" in dict(page.tags))


@pytest.mark.parametrize(
    ("arguments", "opening"),
    [
        ({"pre": "post", "post": "pre"}, "not evidence that there was no replay"),
        ({"pre": "task", "task": "pre"}, "No group was tested"),
        ({"groups": [[0, 1, 3]]}, "The groups were named beforehand"),
    ],
)
def test_every_outcome_has_its_page(unrendered, sample, arguments, opening, tmp_path):
    page = report(sample, si.detect_replay(sample, **arguments, rng=0), tmp_path, controls=0)
    assert opening in page.text
    assert "Assembly 1" not in page.text
    assert "nan" not in page.text.split()


def test_the_methods_follow_the_settings_that_were_used(sample, sample_result):
    default = si.methods_paragraph(sample_result)
    for fact in (
        "25, 50, 100 ms",
        "mean-field approximation (shrinkage 0.5)",
        "All 20",
        si.__version__,
    ):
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
        "19 good units were kept, and 1 noise units",
    ):
        assert words in page
    assert "labelled “noise” (n = 1)" in page
    assert str(tmp_path) not in page
