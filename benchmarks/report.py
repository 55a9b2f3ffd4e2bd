"""The report of a large simulated log: its size, the time to write it, and the time until Chromium has drawn it."""

import argparse
import json
import shutil
import statistics
import tempfile
import time
from pathlib import Path

from playwright.sync_api import sync_playwright

from command import print_table, timed, written
from shapes import SHAPES, simulate, write_csv

OPENINGS = 5
DRAWN = "#app[aria-busy=false]"
FIRST_INCIDENT = "[data-name=incidents] tbody a[data-row]"
# Two frames later, what the scripts have built is on the screen.
PAINTED = "() => new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))"


def in_browser(report: Path) -> tuple[float, float, str]:
    """The median seconds to open the page, and then its first incident; and what the page says that it holds."""
    times = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for _ in range(OPENINGS):
            page = browser.new_page(viewport={"width": 1280, "height": 900})
            marks = [time.perf_counter()]
            for action, target in ((page.goto, report.as_uri()), (page.click, FIRST_INCIDENT)):
                action(target)
                page.wait_for_selector(DRAWN)
                page.evaluate(PAINTED)
                marks.append(time.perf_counter())
            times.append((marks[1] - marks[0], marks[2] - marks[1]))
            holds = (page.text_content("#omitted-episodes") or "").split(". ")[0]
            page.close()
    opening, incident = map(statistics.median, zip(*times, strict=True))
    return opening, incident, holds


def measure(shape: str, events: int, folder: Path) -> list[object]:
    journal, store = folder / "a.csv", folder / f"{shape}-{events}"
    write_csv(simulate(shape, events), journal)
    # The plant's 5,000 tags are its states.
    states = "source" if shape == "plant" else "alarm"
    config = written(folder / "c.toml", f"transitions.states = '{states}'")
    timed("run", journal, "--store", store, "--config", config)
    journal.unlink()
    step = json.loads((store / "run.json").read_text())["seconds"]["report"]
    opening, incident, holds = in_browser(store / "report.html")
    size = (store / "report.html").stat().st_size / 1e6
    return [shape, f"{events:,}", f"{size:.1f} MB", f"{step:.1f} s", f"{opening:.2f} s", f"{incident:.2f} s", holds]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=20_000_000)
    parser.add_argument("--shapes", nargs="+", choices=SHAPES, default=["plant", "fleet"])
    parser.add_argument("--keep", type=Path, help="a folder in which to leave the stores")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = (options.keep or Path(scratch)).resolve()
        header = ["shape", "events", "file", "report step", "to open", "an incident", "the page says"]
        print_table(header, (measure(shape, options.events, folder) for shape in options.shapes))


if __name__ == "__main__":
    main()
