"""Run with: python -m pytest -m browser. It needs the extra "browser", and chromium on the PATH."""

import re
import shutil
from dataclasses import replace
from types import SimpleNamespace
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

import spikeising as si

pytestmark = pytest.mark.browser
NAMES = ["<b>day #1 of a recording whose name is far too long for any narrow screen", "día 2"]


@pytest.fixture(scope="module")
def batch(tmp_path_factory):
    root, cells = tmp_path_factory.mktemp("study"), si.PlaceCells({"post": 0.4})
    assemblies = [si.PlantedAssembly({"task": 0.6, "post": 0.6})]
    for k in range(2):
        recording = si.simulate(40, place_cells=cells, assemblies=assemblies, rng=k).recording
        units = [f"{unit}-of-a-tetrode" for unit in recording.unit_ids]
        spikes = pd.Series(recording.trains, units, name="time_s").explode().rename_axis("unit")
        spikes.to_csv(root / f"{k}.csv")
    (root / "times.csv").write_text("pre,0,1500\ntask,1500,3000\npost,3000,4500\n")
    paths = [root / "0.csv", root / "1.csv"]
    manifest = pd.DataFrame({"name": NAMES, "path": paths, "animal": "rat", "area": ["CA1", "CA3"]})
    si.run_batch(
        manifest.assign(animal="a typo"), root / "out", epochs=root / "times.csv", controls=1
    )
    return si.run_batch(manifest, root / "out", epochs=root / "times.csv", controls=1)


@pytest.fixture(scope="module")
def maze(tmp_path_factory):
    """A forked maze with 100 units and over 1,500 events, whose names are all markup."""
    cells = si.PlaceCells({"post": 0.4}, fork=si.Fork(), one_way=True)
    epochs = {role: si.SimulatedEpoch(2800, asleep=True) for role in ("pre", "task", "post")}
    epochs["task"] = si.SimulatedEpoch(1500, asleep=False)
    assemblies = [si.PlantedAssembly({"task": 0.6, "post": 0.6})]
    simulated = si.simulate(100, epochs=epochs, place_cells=cells, assemblies=assemblies, rng=0)
    names = [f"{unit}<img src=x>" for unit in simulated.recording.unit_ids]
    recording = si.Recording.from_spike_times(
        dict(zip(names, simulated.recording.trains, strict=True)),
        time_unit="s",
        epochs=simulated.recording.epochs,
    )
    recording = replace(recording, tracking=simulated.recording.tracking)
    tasks = {"<i>left": recording.epochs["left"], "right": recording.epochs["right"]}
    result = si.detect_replay(recording, task=tasks, rng=0)
    sequences = si.detect_sequences(recording, task=tasks, rng=0)
    path = tmp_path_factory.mktemp("maze") / "report.html"
    si.write_report(recording, result, path, controls=0, sequences=sequences)
    return SimpleNamespace(recording=recording, result=result, sequences=sequences, path=path)


@pytest.fixture(params=[1280, 390], ids=["wide", "narrow"])
def page(request):
    from playwright.sync_api import sync_playwright

    chromium = shutil.which("chromium")
    assert chromium, "These tests need chromium on the PATH."
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        page = browser.new_page(viewport={"width": request.param, "height": 800}, offline=True)
        complaints = []
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", lambda error: complaints.append(error.message))
        page.on("requestfailed", lambda failed: complaints.append(failed.url[:100]))
        yield page
        browser.close()
    assert not complaints


CLIPPED_TABLES = """() => [...document.querySelectorAll("table")]
    .filter((table) => table.checkVisibility())
    .filter((table) => table.parentElement.scrollWidth > table.parentElement.clientWidth + 1
        || table.getBoundingClientRect().right > innerWidth)
    .map((table) => table.innerText.slice(0, 60))"""
# In pixels: each figure's usual text, of 10 points, at the width at which the figure is shown.
LABEL_SIZES = """all => all.map((img) => (10 * 4 / 3) * img.width / img.naturalWidth)"""
A4_WIDTH = 680


def assert_well_laid_out(page):
    """With every section open, nothing is cut off or too small: on the screen, and in print."""
    viewport = page.viewport_size
    page.eval_on_selector_all("details", "all => all.forEach((each) => (each.open = true))")
    page.evaluate("new Promise((done) => setTimeout(done, 100))")
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    assert page.evaluate(CLIPPED_TABLES) == []
    assert min(page.eval_on_selector_all("img", LABEL_SIZES)) > 9

    page.reload()
    page.set_viewport_size({"width": A4_WIDTH, "height": 1000})
    page.emulate_media(media="print")
    assert page.eval_on_selector_all(".table", "all => all.every((e) => e.checkVisibility())")
    assert page.evaluate(CLIPPED_TABLES) == []
    page.emulate_media(media="screen")
    page.set_viewport_size(viewport)


def saved(page, name):
    with page.expect_download() as download:
        page.click(f"a[download='{name}']")
    assert download.value.suggested_filename == name
    return download.value.path()


def bottom(locator):
    box = locator.first.bounding_box()
    return box["y"] + box["height"]


def test_a_study_leads_to_reports_that_open_with_the_answer_and_lead_back(page, batch):
    page.goto((batch.folder / "index.html").as_uri())
    assert_well_laid_out(page)
    assert batch.cohort.headline_of("CA3") in page.inner_text("#network")
    assert "Paule" not in page.text_content("#methods")  # one animal has no spread to estimate
    forest = pd.read_csv(saved(page, "forest-plot-of-the-network.csv"))
    assert forest.name.dropna().tolist() == NAMES
    differences = pd.read_csv(saved(page, "differences-of-the-network.csv"))
    assert differences.difference[0] == pytest.approx(batch.cohort.differences.difference[0])
    link = page.locator("#network").get_by_role("link", name=NAMES[1])
    is_wide = page.viewport_size["width"] > 1000
    page.evaluate("scrollTo(0, 0)")
    assert not is_wide or max(bottom(link), bottom(page.locator("img"))) < 800

    link.click()
    network = batch.result(NAMES[1]).network
    assert_well_laid_out(page)
    assert set(batch.table.status) == {"reused"}
    assert page.inner_text("#origin").endswith("Animal: rat")
    assert page.inner_text("h1") == NAMES[1]
    assert page.inner_text("#answer .finding") == network.headline
    assert bottom(page.locator("#answer img" if is_wide else "#answer .finding")) < 800
    headings = ["Which cells?", "Are paths replayed?", "Controls", "Data checks", "Methods"]
    assert page.locator("h2").all_inner_texts() == headings
    course = pd.read_csv(saved(page, "día-2-reactivation-in-time.csv"))
    assert course.reactivation.tolist() == pytest.approx(network.time_course.reactivation.tolist())
    assert course["time (min)"].tolist() == pytest.approx((network.time_course.time / 60).tolist())
    figure = ElementTree.parse(saved(page, "día-2-reactivation-in-time.svg"))
    assert "Time (min)" in [each.text for each in figure.iter("{http://www.w3.org/2000/svg}text")]
    page.click("#origin a")
    assert page.inner_text("h1") == "Reactivation across animals"


def listed(page):
    return page.eval_on_selector_all(
        "#event-list tbody tr", "rows => rows.map((row) => Number(row.cells[0].textContent))"
    )


def attributes(page, selector, *names):
    script = "(all, names) => all.map((e) => names.map((name) => Number(e.getAttribute(name))))"
    return np.array(page.eval_on_selector_all(selector, script, list(names)))


def assert_draws(page, maze, label):
    """The raster, the posterior, the path and the marker are those of this event."""
    event = maze.sequences.events.loc[label]
    assert page.inner_text("#event-summary").startswith(f"Event {label} in {event.epoch}: ")
    [[left, top, width, height]] = attributes(
        page, "#event-spikes > rect", *"xy", "width", "height"
    )
    drawn = page.eval_on_selector_all(
        "#event-spikes .cell",
        """rows => rows.map((row) => [row.querySelector("text").textContent,
            [...row.querySelectorAll("line")].map((line) => Number(line.getAttribute("x1")))])""",
    )
    drawn = {
        name: event.start + (np.array(x) - left) / width * (event.stop - event.start)
        for name, x in drawn
    }
    for unit in maze.sequences.unit_ids:
        times = si.Intervals((event.start, event.stop)).select(maze.recording.spike_times(unit))
        np.testing.assert_allclose(drawn.get(unit, []), times, rtol=0, atol=0.001)

    decoded = maze.sequences.posterior(label)
    by_place = maze.sequences.task_map.by_place(decoded.posterior.values)
    cells = attributes(page, "#event-spikes .posterior rect", "x", "y", "opacity")
    first = cells[cells[:, 0] == cells[:, 0].min()]
    places = np.round((top + height - first[:, 1]) / height * by_place.shape[1] - 1)
    assert by_place[0].argmax() in places[first[:, 2] == first[:, 2].max()]

    path = np.array(re.split("[ ,]", page.get_attribute("#event-maze .path", "points")), float)
    steps = np.linalg.norm(np.diff(path.reshape(-1, 2), axis=0), axis=1)
    true_steps = np.linalg.norm(np.diff(decoded.position.values, axis=0), axis=1)
    np.testing.assert_allclose(
        steps * true_steps.sum(), true_steps * steps.sum(), atol=0.01 * steps.sum()
    )

    ticks = page.eval_on_selector_all(
        "#event-course text[text-anchor=middle]:not([transform])",
        "all => all.map((e) => [Number(e.getAttribute('x')), Number(e.textContent)])",
    )
    x, minutes = np.array([tick for tick in ticks if not np.isnan(tick[1])]).T
    marker = float(re.match(r"M([\d.]+)", page.get_attribute("#event-course .marker", "d"))[1])
    assert np.polyval(np.polyfit(x, minutes, 1), marker) == pytest.approx(
        event.start / 60, abs=0.01
    )


def test_any_event_can_be_picked_and_is_drawn(page, maze):
    events = maze.sequences.events
    assert len(events) > 1500
    assert maze.path.stat().st_size < 5e6
    page.goto(maze.path.as_uri())
    page.wait_for_selector("#event-spikes .cell")
    assert sorted(listed(page)) == events.index.tolist()
    assert events.p_value[listed(page)].is_monotonic_increasing
    assert_draws(page, maze, listed(page)[0])

    page.select_option("#event-order", "time")
    for name, label in {"epoch": "post", "direction": "reverse paths", "route": "<i>left"}.items():
        page.select_option(f"#event-{name}", label=label)
    wanted = maze.sequences.replays(epoch="post", direction="reverse", route="<i>left")
    assert listed(page) == wanted.sort_values("start").index.tolist()
    page.click(f"#event-number-{wanted.index[1]}")
    assert_draws(page, maze, wanted.index[1])
    for key, position in (("ArrowDown", 2), ("End", -1), ("Home", 0)):
        page.keyboard.press(key)
        assert_draws(page, maze, wanted.index[position])
    assert_well_laid_out(page)


def test_picking_an_assembly_highlights_its_cells(page, maze):
    page.goto(maze.path.as_uri())
    page.wait_for_selector("#event-spikes .cell")
    assert page.locator("#event-spikes .member").count() == 0
    page.click("button[data-assembly='0']")
    members, n_highlighted = set(maze.result.assemblies[0].units), 0
    for _ in range(20):
        page.keyboard.press("ArrowDown")
        firing = page.locator("#event-spikes .cell text").all_text_contents()
        highlighted = page.locator("#event-spikes .member text").all_text_contents()
        assert set(highlighted) == members.intersection(firing)
        n_highlighted += len(highlighted)
    assert n_highlighted >= 3 * 20
    assert len(listed(page)) < len(maze.sequences.events) / 2
    label = listed(page)[20]
    figure = ElementTree.parse(saved(page, f"event-{label}.svg"))
    assert set(firing) < {each.text for each in figure.iter("{http://www.w3.org/2000/svg}text")}


def test_events_without_a_map_are_listed_by_their_score(page, tmp_path):
    recording = si.simulate(12, rng=0).recording
    result = si.detect_replay(recording, events="bursts", rng=0)
    si.write_report(recording, result, tmp_path / "report.html", controls=0)
    page.goto((tmp_path / "report.html").as_uri())
    page.wait_for_selector("#event-spikes .cell")
    scores = result.network.events.score
    assert (len(listed(page)), listed(page)[0]) == (len(scores), scores.idxmax())
    assert page.locator("#event-spikes .posterior").count() == 0
