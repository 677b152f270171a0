"""How `verify --regenerate` judges a diffusion model's pictures."""

import itertools
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest
import torch
from PIL import Image

import trompe
from tests.builders.samples import every_row, rewrite
from tests.generators.illusion import tiny_models
from tests.generators.illusion.silhouettes import pixels
from tests.small import rows
from trompe import presets
from trompe.generators.illusion.recipes.diffusion import loading
from trompe.generators.illusion.recipes.diffusion.sampler import Sampler
from trompe.generators.illusion.recipes.diffusion.sampling import Sampling
from trompe.generators.illusion.recipes.diffusion.similarity import HALF_PRECISION, layout_distance
from trompe.generators.png import png

RECIPE = {"first_steps": 3, "second_steps": 3}


@pytest.fixture(scope="module")
def stored(tiny_folders, tmp_path_factory):
    settings = {"workers": 0, "size": 64, "limit": 1, "recipe": RECIPE, "scales": 1.5}
    return trompe.build("IN", out=tmp_path_factory.mktemp("data"), model=tiny_folders, **settings)


def test_half_precision_verifies_and_swapped_pictures_do_not(tiny_folders, tmp_path, monkeypatch):
    settings = {"workers": 0, "size": 64, "limit": 2, "recipe": RECIPE}
    with monkeypatch.context() as patch:
        patch.setattr(loading, "best_dtype", lambda device: torch.bfloat16)
        data = trompe.build("IN", out=tmp_path, model=tiny_folders, **settings)
    verdict = trompe.verify(data, regenerate=2, model=tiny_folders)
    assert verdict.ok and verdict.redrawn[0].outcome == "within rounding"
    assert "dtype was bfloat16, and here is float32" in str(verdict)

    rewrite(data, "IN", lambda rows: [rows[0] | {"image": rows[1]["image"]}, rows[1]])
    (found,) = trompe.verify(data, regenerate=2, model=tiny_folders).redrawn
    assert found.differences == [f"{found.ids[0]} differs in 'image'"]


@pytest.mark.parametrize("column", ["seed", "mask", "prompt"])
def test_a_picture_from_another_seed_mask_or_prompt_fails(tiny_folders, stored, tmp_path, column):
    (row,) = rows(stored, "IN")
    row |= {"mask": pixels(row["mask"])}
    row[column] = tiny_models.rows(3, 64)[2][column]
    sampler = Sampler(tiny_models.load_ours(tiny_folders), Sampling(**RECIPE), 64, rows=1)
    (other,) = sampler.draw(*tiny_models.columns([row]))
    data = shutil.copytree(stored, tmp_path / "data")
    rewrite(data, "IN", every_row(image={"bytes": png(other.pixels)}))
    (found,) = trompe.verify(data, regenerate=1, model=tiny_folders).redrawn
    assert found.differences == [f"{row['id']} differs in 'image'"]


def test_a_photograph_stays_the_same_when_its_details_move_but_not_when_its_light_does():
    files = sorted(Path(presets.__file__).parent.glob("photographs/**/*.jpg"))
    photos = [np.asarray(Image.open(file).convert("RGB").resize((512, 512))) for file in files]
    assert len(photos) > 3
    rng = np.random.default_rng(0)
    for photo in photos:
        moved = np.indices((512, 512))[::-1] + rng.normal(0, 2, (2, 512, 512))
        jittered = cv2.remap(photo, *moved.astype(np.float32), 1, borderMode=cv2.BORDER_REFLECT)
        assert np.abs(jittered.astype(int) - photo).mean() > 1
        assert layout_distance(photo, jittered) < HALF_PRECISION.tolerance / 2
        assert layout_distance(photo, photo // 2) > HALF_PRECISION.tolerance
    assert min(itertools.starmap(layout_distance, itertools.combinations(photos, 2))) > 0.5
