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

    def __init__(self, browser, url, hurried=True, **screen):
        self.page = page = browser.new_page(**{"viewport": {"width": 1280, "height": 720}} | screen)
        self.seen, self._faults, self._urls, self._home = [], [], [], url.split("?")[0]
        page.on("pageerror", lambda error: self._faults.append(error))
        page.on("console", lambda s: "Security Policy" in s.text and self._faults.append(s.text))
        page.on("request", lambda request: self._urls.append(request.url))
        # A window that fills the screen can't be resized by a script.
        page.add_init_script("Element.prototype.requestFullscreen = async () => {}")
        if hurried:  # through the pauses that guard against double clicks
            page.add_init_script("setTimeout = (wait => (f, ms) => wait(f, ms / 20))(setTimeout)")
        page.goto(url)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.page.close()
        assert not self._faults
        assert not [url for url in self._urls if not url.startswith((self._home, "data:", "blob:"))]

    def reads(self, *texts):
        for text in texts:
            expect(self.page.get_by_text(text).first).to_be_visible()

    def press(self, name):
        self._unlocked()
        self.page.get_by_role("button", name=name, exact=True).click()

    def _unlocked(self):
        self.page.wait_for_selector("fieldset:enabled", state="attached")

    def agree(self):
        self.press("I agree to take part")

    def match_card(self, pixels):
        self.page.get_by_label("Width of the card").fill(str(pixels))
        self.press("It matches my card")

    def sit(self, distance, unit="cm"):
        self.page.get_by_label("Distance").fill(str(distance))
        self.page.get_by_label("Unit").select_option(label=unit)
        self.press("That is my distance")

    def calibrate(self, card_pixels, distance):
        self.match_card(card_pixels)
        self.sit(distance)
        self.press("Both are right")

    def read_examples(self):
        for heading in ("What to do", "Example 1 of 2", "Example 2 of 2"):
            self.reads(heading)
            self.press("Continue")

    def look(self, count=None):
        """The name of the next picture, once it can be answered."""
        count = count or f"{len(self.seen) + 1} of "
        self.page.wait_for_selector(f"fieldset:enabled small :text-matches('^{count}')")
        return PurePosixPath(self.page.locator(".stage img").get_attribute("src")).stem

    def answer(self, script, count):
        for _ in range(count):
            name = self.look()
            self.give(script(name))
            self.seen.append(name)

    def give(self, response):
        if isinstance(response, str):
            self.page.locator(f"button[value='{response}']").click()
        else:
            self.page.locator(".controls input").fill(f"{response:g}")
            self.press("Next")

    def is_warned_on_leaving(self):
        return self.page.evaluate("!dispatchEvent(new Event('beforeunload', {cancelable: true}))")

    def download(self, folder):
        with self.page.expect_download() as download:
            self.page.get_by_text("Download my answers").click()
        download.value.save_as(path := folder / download.value.suggested_filename)
        return path
