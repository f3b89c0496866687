"""Run with: python -m pytest -m browser. It needs the extra "browser", and chromium on the PATH."""

import shutil
from xml.etree import ElementTree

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
    return si.run_batch(manifest, root / "out", epochs=root / "times.csv", controls=1)


@pytest.fixture(params=[1280, 360], ids=["wide", "narrow"])
def page(request):
    from playwright.sync_api import sync_playwright

    chromium = shutil.which("chromium")
    assert chromium, "These tests need chromium on the PATH."
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        page = browser.new_page(viewport={"width": request.param, "height": 800}, offline=True)
        complaints = []
        page.on("console", lambda message: complaints.append(message.text))
        page.on("requestfailed", lambda failed: complaints.append(failed.url[:100]))
        yield page
        browser.close()
    assert not complaints


def assert_well_laid_out(page):
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    widths = page.eval_on_selector_all("img", "all => all.map(e => [e.naturalWidth, e.width])")
    assert widths
    assert min(map(min, widths)) > 200


def saved(page, name):
    with page.expect_download() as download:
        page.click(f"a[download='{name}']")
    assert download.value.suggested_filename == name
    return download.value.path()


def test_a_study_leads_to_reports_that_open_with_the_answer(page, batch):
    page.goto((batch.folder / "index.html").as_uri())
    assert_well_laid_out(page)
    assert batch.cohort.headline_of("CA3") in page.inner_text("#network")
    assert "Paule" not in page.inner_text("#methods")  # one animal has no spread to estimate
    forest = pd.read_csv(saved(page, "forest-plot-of-the-network.csv"))
    assert forest.name.dropna().tolist() == NAMES

    page.get_by_role("link", name=NAMES[0]).click()
    network = batch.result(NAMES[0]).network
    assert_well_laid_out(page)
    assert page.inner_text("h1") == NAMES[0]
    for text in (network.headline, "runs that should find nothing"):
        box = page.locator("#answer").get_by_text(text).first.bounding_box()
        assert box["y"] + box["height"] < 800
    assert page.locator("h2").all_inner_texts()[:4] == [
        "The network's time course",
        "Assemblies",
        "Sequences",
        "Data checks",
    ]
    course = pd.read_csv(saved(page, "reactivation-in-time.csv"))
    assert course.reactivation.tolist() == pytest.approx(network.time_course.reactivation.tolist())
    figure = ElementTree.parse(saved(page, "reactivation-in-time.svg"))
    assert "Time (min)" in [each.text for each in figure.iter("{http://www.w3.org/2000/svg}text")]
