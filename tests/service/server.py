"""`trompe serve` as a user runs it, and small things to send to it."""

import io
import os
import subprocess
import time

import httpx2
from PIL import Image, ImageDraw

from tests.small import SLANT, TROMPE

TOKEN = "a-token-of-the-test-lab"
PATIENCE = 180


class Server:
    def __init__(self, root, *flags, env=os.environ, token=None):
        self.root = root
        command = [*TROMPE, "serve", "--port", "0", "--root", str(root), *flags]
        env = {**env, "TROMPE_TOKEN": token or ""}
        log = root.with_suffix(".log")
        with log.open("w") as file:
            self.process = subprocess.Popen(command, env=env, stderr=file)
        until(lambda: "http://" in log.read_text() or self.process.poll() is not None)
        assert self.process.poll() is None, log.read_text()
        self.url = "http://" + log.read_text().split("http://")[1].split()[0]
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        self.client = httpx2.Client(
            base_url=self.url, headers=headers, timeout=PATIENCE, trust_env=False
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.client.close()
        self.process.kill()
        self.process.wait()

    def get(self, path, **query):
        return self.client.get(f"/api{path}", params=query).raise_for_status().json()

    def ended(self, path):
        until(lambda: self.get(path)["state"] not in ("queued", "running"))
        return self.get(path)


def until(condition, timeout_s=PATIENCE):
    deadline = time.monotonic() + timeout_s
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)


def submit(client, spec):
    answer = client.post("/api/builds", json=spec)
    assert answer.status_code == 202, answer.text
    return answer.json()["id"]


def upload(client, name, content):
    return client.put(f"/api/uploads/{name}", content=content).raise_for_status().json()["source"]


def slant(seed=0, **changes):
    return {"seed": seed, "subsets": {"slant": SLANT | changes}}


def illusion(**changes):
    small = {"size": 32, "masks": "preset:IN/cat", "scenes": "Ocean", "scales": 1}
    return {"subsets": {"IN": small | changes}}


def polygon(sides, size=128):
    image, file = Image.new("L", (size, size), 255), io.BytesIO()
    ImageDraw.Draw(image).regular_polygon((size / 2, size / 2, size * 0.4), sides, fill=0)
    image.save(file, "PNG")
    return file.getvalue()
