"""Takes event-browser.png, beside this file. It needs the extra "browser", and chromium."""

import shutil
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

import spikeising as si

recording = si.datasets.load("ca1-R042")
with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
    report = Path(folder, "report.html")
    si.write_report(recording, si.detect_replay(recording, rng=0), report, controls=0)
    browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
    page = browser.new_page(viewport={"width": 1280, "height": 1000})
    page.goto(report.as_uri())
    page.select_option("#event-assembly", label="Assembly 4")
    page.select_option("#event-epoch", label="post")
    page.eval_on_selector("#browser > .note", "note => note.remove()")
    page.locator("#browser").screenshot(path=Path(__file__).with_name("event-browser.png"))
