"""Time previews, a long gallery during a build, fifty clients, large images and many masks.

    python -m benchmarks.service [--root DIR]

It starts `trompe serve` on loopback. With --root, the large dataset is kept for the next run.
"""

import argparse
import random
import statistics
import time
from collections import Counter
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from benchmarks.commands import write_masks
from tests.service.server import Server, submit, until, upload

LARGE = {"subsets": {"slant": {"size": 32, "repeats": {"train": 498, "test": 2}}}}
LONG = {"seed": "random", "subsets": {"slant": {"repeats": {"train": 1000}}}}
WIDE = {"limit": 48, "subsets": {"slant": {"size": 2048}}}
MASKS = 5000
FILTERS = ["curvature=convex", "fov>=20", "physical_slant<=55"]
A_PAGE = 48
BROWSER_CONNECTIONS = 6
CLIENTS = 50


def timed(label: str, work: Callable[[int], object], times: int) -> None:
    spans = []
    for number in range(times):
        start = time.perf_counter()
        work(number)
        spans.append(1000 * (time.perf_counter() - start))
    print(f"{label:<52}median {statistics.median(spans):6.0f} ms   worst {max(spans):6.0f} ms")


class Visitor:
    """Asks for what the pages ask for. Any answer but a success raises."""

    def __init__(self, server: Server, id: str) -> None:
        self._server, self._subset = server, f"/builds/{id}/subsets/slant"

    def preview(self, seed: int, preset: str = "slant") -> None:
        spec = {"seed": seed, "subsets": {preset: {}}}
        self._server.client.post("/api/preview", json=spec).raise_for_status()

    def columns(self, _: int) -> None:
        self._server.get(f"{self._subset}/columns")

    def rows(self, number: int) -> list[int]:
        offset = random.Random(number).randrange(20_000)
        page = self._server.get(f"{self._subset}/rows", where=FILTERS, offset=offset, limit=A_PAGE)
        assert len(page["rows"]) == A_PAGE
        return [row["number"] for row in page["rows"]]

    def image(self, row: int) -> None:
        self._server.client.get(f"/api{self._subset}/rows/{row}/image?width=320").raise_for_status()

    def images(self, rows: Iterable[int]) -> None:
        with ThreadPoolExecutor(BROWSER_CONNECTIONS) as connections:
            list(connections.map(self.image, rows))

    def page(self, number: int) -> None:
        self.images(self.rows(number))


def crowd(server: Server, id: str) -> None:
    def visit(number: int) -> list[int]:
        subset, client = f"/api/builds/{id}/subsets/slant", server.client
        answers = [client.post("/api/builds", json=LARGE)]
        for turn in range(5):
            row = 1000 * number + turn
            paths = ["/api/builds", f"{subset}/rows?offset={row}", f"{subset}/rows/{row}/image"]
            answers += map(client.get, paths)
            answers.append(
                client.post("/api/preview", json={"seed": row, "subsets": {"slant": {}}})
            )
        return [answer.status_code for answer in answers]

    start = time.perf_counter()
    with ThreadPoolExecutor(CLIENTS) as clients:
        statuses = Counter(code for codes in clients.map(visit, range(CLIENTS)) for code in codes)
    print(f"{CLIENTS} clients: statuses {dict(statuses)} in {time.perf_counter() - start:.1f} s")


def download(server: Server, id: str) -> None:
    process, sent, start = psutil.Process(server.process.pid), 0, time.perf_counter()
    before = peak = process.memory_info().rss
    with server.client.stream("GET", f"/api/builds/{id}/download") as answer:
        for chunk in answer.raise_for_status().iter_raw(2**20):
            sent, peak = sent + len(chunk), max(peak, process.memory_info().rss)
    seconds, grown = time.perf_counter() - start, (peak - before) / 1e6
    print(f"Download: {sent / 1e6:.0f} MB in {seconds:.1f} s; the server grew by {grown:.0f} MB")


def measure(server: Server) -> None:
    id = built(server, LARGE)
    print(f"The gallery has {server.get(f'/builds/{id}/subsets/slant/rows')['total']:,} rows.")
    (server.root / id / "manifest.json").touch()  # so that the gallery is opened anew below
    visitor = Visitor(server, id)
    timed("First slant preview", visitor.preview, 1)
    timed("Warm slant preview, 6 rows at 256 px", visitor.preview, 30)
    timed("IN preview, 6 silhouettes at 1024 px", lambda seed: visitor.preview(seed, "IN"), 10)
    download(server, id)

    running = submit(server.client, LONG)
    try:
        until(lambda: server.get(f"/builds/{running}")["progress"]["done"])
        print("While a long build runs:")
        timed("  Opening the gallery, once", visitor.columns, 1)
        timed(f"  A filtered page of {A_PAGE} rows", visitor.rows, 30)
        timed("  That page and all its images", visitor.page, 30)
        timed("  Warm slant preview", visitor.preview, 30)
        crowd(server, id)
        assert server.get(f"/builds/{running}")["state"] == "running"
    finally:
        server.client.post(f"/api/builds/{running}/cancel")


def built(server: Server, spec: dict) -> str:
    id = submit(server.client, spec)
    until(lambda: server.get(f"/builds/{id}")["state"] not in ("queued", "running"), 3600)
    assert server.get(f"/builds/{id}")["state"] == "done"
    return id


def large_images(server: Server) -> None:
    def preview(seed: int) -> None:
        server.client.post("/api/preview", json=WIDE | {"seed": seed}).raise_for_status()

    timed("Slant preview, 6 rows at 2048 px", preview, 5)
    visitor = Visitor(server, built(server, WIDE))
    timed(f"{A_PAGE} thumbnails of images at 2048 px", lambda _: visitor.images(range(A_PAGE)), 5)


def many_masks(server: Server, folder: Path) -> None:
    write_masks(folder, MASKS)
    files, sources = sorted(folder.glob("*/*")), []
    settings = {"masks": sources, "scenes": "Ocean", "scales": 1, "size": 256}

    def send(_: int) -> None:
        for file in files:
            sources.append(
                upload(server.client, f"{file.parent.name}/{file.name}", file.read_bytes())
            )

    def preview(_: int) -> None:
        spec = {"subsets": {"IN": settings}}
        server.client.post("/api/preview", json=spec, timeout=600).raise_for_status()

    timed(f"Uploading {MASKS:,} masks, one by one", send, 1)
    timed("  Their first preview", preview, 1)
    timed("  A later one", preview, 3)
    spec = {"subsets": {"IN": settings | {"recipe": "silhouette"}}}
    timed("  Building their silhouettes at 256 px", lambda _: built(server, spec), 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--root", type=Path)
    root = parser.parse_args().root
    with TemporaryDirectory() as scratch, Server(root or Path(scratch, "builds")) as server:
        measure(server)
        large_images(server)
        many_masks(server, Path(scratch, "masks"))


if __name__ == "__main__":
    main()
