"""One pass through the pages in Firefox, by Marionette, as Playwright can't drive its ESR."""

import json
import shutil
import socket
import subprocess

import pytest

from tests.service.server import PATIENCE, TOKEN, polygon, until

FIREFOX = shutil.which("firefox-esr")
PREFERENCES = {
    "marionette.port": 0,
    "network.dns.disabled": True,
    "network.trr.mode": 5,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
}

pytestmark = pytest.mark.skipif(not FIREFOX, reason="needs firefox-esr on PATH")


class Marionette:
    """Each message is its length, a colon, and JSON."""

    def __init__(self, stream):
        self._stream = stream
        self._read()
        self.send("NewSession", timeouts={"implicit": 1000 * PATIENCE})

    def send(self, command, **arguments):
        message = json.dumps([0, 1, f"WebDriver:{command}", arguments]).encode()
        self._stream.write(b"%d:%s" % (len(message), message))
        self._stream.flush()
        *_, error, result = self._read()
        assert not error, error
        return result.get("value")

    def find(self, selector):
        (id,) = self.send("FindElement", using="css selector", value=selector).values()
        return id

    def click(self, selector):
        self.send("ElementClick", id=self.find(selector))

    def type(self, selector, text):
        self.send("ElementSendKeys", id=self.find(selector), text=text)

    def text(self, selector):
        script = "return document.querySelector(arguments[0])?.textContent ?? ''"
        return self.send("ExecuteScript", script=script, args=[selector])

    def wait_for(self, selector, words):
        until(lambda: words in (self.text(selector) or ""))

    def _read(self):
        length = b"".join(iter(lambda: self._stream.read(1) or b":", b":"))
        return json.loads(self._stream.read(int(length)))


@pytest.fixture
def firefox(tmp_path):
    lines = (f'user_pref("{name}", {json.dumps(value)});' for name, value in PREFERENCES.items())
    (tmp_path / "user.js").write_text("\n".join(lines))
    command = [FIREFOX, "--headless", "--marionette", "--no-remote", "--profile", tmp_path]
    with subprocess.Popen(command, env={"HOME": str(tmp_path)}) as process:
        try:
            port = tmp_path / "MarionetteActivePort"
            until(lambda: port.exists() and port.read_text())
            address = "127.0.0.1", int(port.read_text())
            with socket.create_connection(address) as link, link.makefile("rwb") as stream:
                yield Marionette(stream)
        finally:
            process.terminate()


def test_a_member_fills_in_a_form_and_marks_a_row_in_firefox(firefox, server, built, tmp_path):
    (tmp_path / "triangle.png").write_bytes(polygon(3))
    firefox.send("Navigate", url=f"{server.url}/#IN_plate")
    firefox.type("#token", TOKEN)
    firefox.click("button.primary")
    firefox.wait_for("#count", "320 rows")
    firefox.type("[data-key=masks] [type=file]", str(tmp_path / "triangle.png"))
    firefox.type("[aria-label='Add to masks']", "HI")
    firefox.send("ElementClear", id=firefox.find("[data-key=seed] input"))
    firefox.type("[data-key=seed] input", str(2**63 - 1))
    firefox.wait_for("#count", "330 rows")
    firefox.send("Refresh")
    firefox.wait_for("#count", "330 rows")
    assert json.loads(firefox.text("#spec"))["subsets"]["IN_plate"]["seed"] == 2**63 - 1
    assert "triangle.png" in firefox.text("[data-key=masks] .chips")

    firefox.send("Navigate", url=f"{server.url}/builds/{built}#subset=IN")
    firefox.click("option[value='shapes=dog']")
    firefox.wait_for("#shown", "1–12 of 12 rows")
    firefox.click(".tile")
    firefox.click("#row .mark")
    firefox.send("Back")
    firefox.send("Back")
    firefox.wait_for("#shown", "1–24 of 24 rows")
    assert firefox.text("#marked") == "1 row marked"
