import itertools

import datasets
import pytest

from benchmarks.psychophysics import DIFFERENCES, SIGNALS
from tests.evaluation.runs import SCENES, SHAPES, picture


def saved(rows, out):
    """Simulated observers read the labels, so the images need only be images."""
    image = {"bytes": picture(0), "path": None}
    rows = [row | {"id": f"row{number}", "image": image} for number, row in enumerate(rows)]
    table = datasets.Dataset.from_list(rows).cast_column("image", datasets.Image())
    table.to_parquet(out / "test.parquet")
    return out


@pytest.fixture(scope="session")
def pairs(tmp_path_factory):
    """1,800 rows of the design of slant_pairs."""
    design = itertools.product(DIFFERENCES.tolist(), (20, 35, 50), range(30))
    rows = [
        {"steeper": side, "difference": d, "reference_slant": slant, "pattern_id": f"p{number}"}
        for number, (d, slant, _) in enumerate(design)
        for side in ("left", "right")
    ]
    return saved(rows, tmp_path_factory.mktemp("pairs"))


@pytest.fixture(scope="session")
def signals(tmp_path_factory):
    """Six shapes of 15 masks, at eight signals and as controls."""
    design = itertools.product(SHAPES, range(15), [0.0, *SIGNALS.tolist()])
    rows = [
        {"shape": shape, "mask_id": f"{shape}{n}", "signal": signal, "scene": SCENES[n % 5]}
        for shape, n, signal in design
    ]
    return saved(rows, tmp_path_factory.mktemp("signals"))
