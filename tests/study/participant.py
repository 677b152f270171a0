"""A person who follows a script, in Chromium."""

import shutil
from contextlib import contextmanager
from pathlib import PurePosixPath

import pytest
from playwright.sync_api import expect, sync_playwright

CHROMIUM = shutil.which("chromium")
needs_chromium = pytest.mark.skipif(not CHROMIUM, reason="needs chromium on PATH")


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        quiet = ["--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=quiet)
        expect.set_options(timeout=180_000)
        yield browser
        browser.close()


class Participant:
    """On leaving, checks that the page ran no bad script and asked for nothing but the study."""

    def __init__(self, browser, url, **screen):
        self.page = page = browser.new_page(**{"viewport": {"width": 1280, "height": 720}} | screen)
        self.seen, self._faults, self._urls, self._home = [], [], [], url.split("?")[0]
        page.on("pageerror", lambda error: self._faults.append(error))
        page.on("console", lambda s: "Security Policy" in s.text and self._faults.append(s.text))
        page.on("request", lambda request: self._urls.append(request.url))
        page.goto(url)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.page.close()
        assert not self._faults
        assert not [url for url in self._urls if not url.startswith((self._home, "data:", "blob:"))]

    def press(self, name):
        self.page.get_by_role("button", name=name, exact=True).click()

    def agree(self):
        self.press("I agree to take part")

    def calibrate(self, card_pixels, distance):
        self.page.get_by_label("Width of the card").fill(str(card_pixels))
        self.press("It matches my card")
        self.page.get_by_label("Distance in cm").fill(str(distance))
        self.press("That is my distance")

    def look(self):
        """The name of the next picture."""
        expect(self.page.get_by_text(f"{len(self.seen) + 1} of ")).to_be_visible()
        return PurePosixPath(self.page.locator(".stage img").get_attribute("src")).stem

    def answer(self, script, count):
        for _ in range(count):
            name = self.look()
            if isinstance(response := script(name), str):
                self.press(response.replace("_", " "))
            else:
                self.page.locator("[name=slant]").fill(f"{response:g}")
                self.press("Next")
            self.seen.append(name)

    def download(self, folder):
        with self.page.expect_download() as download:
            self.page.get_by_text("Download my answers").click()
        download.value.save_as(path := folder / download.value.suggested_filename)
        return path
