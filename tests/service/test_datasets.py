"""The gallery and the download of a finished build."""

import io
import tracemalloc
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pytest
from datasets import load_dataset
from PIL import Image

import trompe
from tests import small
from tests.service.server import slant
from trompe.dataset.manifest import Manifest
from trompe.service.archive import zipped
from trompe.service.gallery import Gallery


@pytest.fixture
def found(server, built):
    def numbers(subset, *where):
        page = server.get(f"/builds/{built}/subsets/{subset}/rows", where=where, limit=200)
        assert page["total"] == len(page["rows"]) > 0
        return [row["number"] for row in page["rows"]]

    return numbers


def test_pages_hold_every_row_once_with_names_for_classes(server, built):
    path, stored = f"/builds/{built}/subsets/slant/rows", small.rows(server.root / built, "slant")
    rows = [
        r["values"] for at in (0, 200, 400) for r in server.get(path, offset=at, limit=200)["rows"]
    ]
    assert [row["seed"] for row in rows] == [row["seed"] for row in stored]
    assert [row["curvature"] for row in rows[:2]] == ["concave", "convex"]
    assert [row["split"] for row in rows] == ["train"] * 220 + ["test"] * 8


def test_filters_take_any_value_of_a_column_and_all_columns_together(server, built, found):
    stored = list(enumerate(small.rows(server.root / built, "slant")))
    assert found("slant", "curvature=convex", "fov>=20", "fov<=30", "optical_slant=50") == [
        number
        for number, row in stored
        if row["curvature"] == 1 and 20 <= row["fov"] <= 30 and row["optical_slant"] == 50
    ]
    assert found("slant", f"id={stored[3][1]['id']}", f"id={stored[223][1]['id']}") == [3, 223]
    assert found("slant", f"seed={stored[4][1]['seed']}") == [4, 5]


def test_a_list_column_passes_the_rows_that_hold_the_class(server, built, found):
    stored = small.rows(server.root / built, "IN")
    dogs = [number for number, row in enumerate(stored) if 1 in row["shapes"]]
    assert found("IN", "shapes=dog") == dogs
    columns = {c["name"]: c for c in server.get(f"/builds/{built}/subsets/IN/columns")}
    assert columns["shapes"]["levels"] == [["cat", 12], ["dog", 12]]


def test_a_row_without_a_value_is_no_level_and_passes_no_filter(server, built, found):
    columns = {c["name"]: c for c in server.get(f"/builds/{built}/subsets/mixed/columns")}
    assert columns["jitter"]["levels"] == [[0, 24]]
    assert found("mixed", "jitter<=1") == found("mixed", "texture=lattice")


def test_the_controls_are_the_rows_whose_shape_is_none(tmp_path):
    trompe.build("IN_plate", out=tmp_path, size=64, masks="preset:IN/cat", signal=[0, 1], workers=0)
    gallery = Gallery(tmp_path, Manifest.read(tmp_path / "manifest.json").subsets["IN_plate"])
    levels = {facet.name: facet.levels for facet in gallery.facets(["shape="])}
    assert levels["shape"] == [("cat", 4), (None, 4)]
    assert levels["signal"] == [(0, 4), (1, 0)]
    assert gallery.page(["shape="], 0, 8) == gallery.page(["signal=0"], 0, 8)


@pytest.mark.parametrize(
    ("where", "words"),
    [
        ("curvatur=convex", "did you mean 'curvature'"),
        ("curvature=convx", "did you mean 'convex'"),
        ("image=1", "unknown column"),
        ("fov=wide", "'wide' is not"),
        ("seed=" + "9" * 30, "seed needs a whole number"),
        ("id>=3", "not a number"),
        ("fov", "COLUMN=VALUE"),
    ],
)
def test_a_wrong_filter_gets_a_sentence(server, built, where, words):
    answer = server.client.get(f"/api/builds/{built}/subsets/slant/rows", params={"where": where})
    assert answer.status_code == 422
    assert words in answer.json()["detail"]


def test_images_are_the_stored_bytes_or_a_thumbnail(server, built):
    def get(path):
        return server.client.get(f"/api/builds/{built}/subsets/{path}")

    stored = small.rows(server.root / built, "slant")
    for number in (0, 99, 100, 219, 220, 227):
        assert get(f"slant/rows/{number}/image").content == stored[number]["image"]["bytes"]
    mask = small.rows(server.root / built, "IN")[7]["mask"]["bytes"]
    assert get("IN/rows/7/mask?width=64").content == mask
    assert Image.open(io.BytesIO(get("IN/rows/7/mask?width=16").content)).size == (16, 16)
    for path in (
        "slant/rows/228/image",
        "slant/rows/-1/image",
        "slant/rows/0/id",
        "no/rows/0/image",
    ):
        assert get(path).status_code == 404


def test_a_download_is_a_dataset_that_verifies_and_loads(server, built, tmp_path):
    archive = zipfile.ZipFile(
        io.BytesIO(server.client.get(f"/api/builds/{built}/download").content)
    )
    archive.extractall(tmp_path)
    assert not [name for name in archive.namelist() if "/." in name]
    assert trompe.verify(tmp_path / built).ok
    assert len(load_dataset(str(tmp_path / built), "slant", split="test")) == 8


def test_a_download_holds_little_in_memory_however_large_its_files(tmp_path):
    (tmp_path / "manifest.json").touch()
    with (tmp_path / "README.md").open("wb") as file:
        file.truncate(100_000_000)
    tracemalloc.start()
    sent = sum(map(len, zipped(tmp_path, Manifest())))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert sent > 100_000_000
    assert peak < 5_000_000


def test_fifty_clients_at_once_are_all_served(server, built):
    def visit(number):
        paths = ["", "/download", "/subsets/IN/columns", f"/subsets/slant/rows/{number}/image"]
        answers = [server.client.get(f"/api/builds/{built}{path}") for path in paths]
        answers.append(server.client.post("/api/preview?rows=2", json=slant(number)))
        return {answer.status_code for answer in answers}

    with ThreadPoolExecutor(50) as clients:
        assert set().union(*clients.map(visit, range(50))) == {200}
