"""A report in headless Chromium, read as a person would: by its words, its tables and its tooltips."""

import csv
import io
import os
import shutil
from contextlib import contextmanager
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright


@contextmanager
def chromium():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if not program:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


class Reader:
    """`troubles` has each console message, uncaught error, dialog, and request for anything but the page."""

    def __init__(self, browser, path, address="", now="2000-01-01", **options):
        """By the browser's clock, which stands at `now`, no test's data is old."""
        # Far from the plant, so that a time in the browser's own zone would show.
        settings = {"viewport": {"width": 1280, "height": 900}, "timezone_id": "Pacific/Chatham"} | options
        self.page, self.troubles, uri = browser.new_page(**settings), [], Path(path).as_uri()
        for event in ("console", "pageerror", "dialog"):
            self.page.on(event, lambda trouble: self.troubles.append(str(trouble)))
        self.page.on("request", lambda request: request.url.startswith(uri) or self.troubles.append(request.url))
        self.page.set_default_timeout(15_000)
        if settings.get("java_script_enabled", True):
            self.page.clock.set_fixed_time(now)
        self.page.goto(uri + address)
        if settings.get("java_script_enabled", True):
            self.settle()

    def settle(self):
        self.page.wait_for_selector("#app[aria-busy=false]")

    def click(self, selector):
        self.page.locator(selector).first.click()
        self.settle()

    def open(self, view):
        self.click(f"nav [data-view={view}]")
        return self

    def back(self):
        self.page.go_back()
        self.settle()

    def type(self, selector, text):
        self.page.fill(selector, text)
        self.settle()

    def choose(self, selector, label):
        self.page.select_option(selector, label=label)
        self.settle()

    def text(self, selector):
        return " ".join(self.page.locator(selector).first.inner_text().split())

    def tips(self, selector):
        return self.page.eval_on_selector_all(selector, "nodes => nodes.map(node => node.dataset.tip)")

    def tooltip(self, selector):
        self.page.locator(selector).first.hover()
        return self.page.text_content("#tooltip:visible")

    def table(self, name):
        """The visible rows, by their headers."""
        header, *rows = self.page.eval_on_selector_all(
            f"[data-name={name}] tr",
            "rows => rows.map(row => [...row.cells].map(cell => cell.innerText.replace(/\\s+/g, ' ').trim()))",
        )
        return [dict(zip(header, row, strict=True)) for row in rows]

    def download(self, name):
        with self.page.expect_download() as download:
            self.page.click(f"[data-name={name}] >> text=Download CSV")
        self.downloaded = download.value.suggested_filename
        return list(csv.DictReader(io.StringIO(download.value.path().read_bytes().decode("utf-8-sig"), newline="")))
