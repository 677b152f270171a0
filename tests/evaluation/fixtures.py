"""Data and a server, for the tests of evaluation, the experiments and the study."""

import itertools

import datasets
import pytest

import trompe
from tests.evaluation.runs import SCENES, SHAPES, picture
from tests.evaluation.server import Server


@pytest.fixture(scope="session")
def slant(tmp_path_factory):
    """The published design at 16 px: 400 rows to test on, and 200 for examples."""
    out = tmp_path_factory.mktemp("slant") / "data"
    trompe.build(
        "slant", out=out, workers=0, size=16, seed=918273645, repeats={"train": 1, "test": 2}
    )
    return out


@pytest.fixture(scope="session")
def illusions(tmp_path_factory):
    """Every mask in every scene. Each class has three masks, but the teapot only one."""
    masks = [(shape, n) for shape in SHAPES for n in range(1 if shape == "teapot" else 3)]
    rows = [
        {
            "id": f"row{index}",
            "image": {"bytes": picture(index, note=shape), "path": f"{shape}.png"},
            "mask": {"bytes": picture(index, blue=255), "path": None},
            "shape": shape,
            "scene": scene,
            "mask_id": f"{shape}-{n}",
            "difficulty": ("Easy", "Hard")[index % 2],
            "scale": (1.4, 0.9)[index % 2],
            "visibility": index / 100,
        }
        for index, ((shape, n), scene) in enumerate(itertools.product(masks, SCENES))
    ]
    rows = datasets.Dataset.from_list(rows)
    kinds = {"shape": datasets.ClassLabel(names=SHAPES), "scene": datasets.ClassLabel(names=SCENES)}
    kinds |= {"image": datasets.Image(), "mask": datasets.Image()}
    out = tmp_path_factory.mktemp("illusions") / "shapes"
    rows.cast(datasets.Features(rows.features | kinds)).to_parquet(out / "test.parquet")
    return out


@pytest.fixture
def server(monkeypatch):
    with Server() as server:
        monkeypatch.delenv("OPENAI_API_KEY", raising=False)
        monkeypatch.delenv("OPENAI_BASE_URL", raising=False)
        yield server
