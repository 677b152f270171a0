import re
from collections import Counter
from itertools import islice
from pathlib import Path

import numpy as np
import pytest
from datasets import load_dataset

import trompe
from tests.generators.illusion.silhouettes import FEW, build, pixels, polygon
from tests.small import rows, subset


@pytest.mark.parametrize(
    ("preset", "count", "classes"), [("IN", 9152, 16), ("LOGO", 3575, 21), ("ICON", 20064, 6)]
)
def test_the_presets_have_their_stated_rows_under_published_names(preset, count, classes):
    planned = list(subset(preset).rows())
    assert (len(planned), len({row["shape"] for row in planned})) == (count, classes)
    number = r"-\d+" if preset == "ICON" else ""
    form = re.compile(rf"([a-z_]+){number}-(\w+)-(Easy|Hard)-(\d\.\d+)-\d+\.png")
    for row in planned:
        shape, scene, difficulty, scale = form.fullmatch(row["image_name"]).groups()
        assert shape == {"stationery": "stationary", "mercedes_benz": "benz"}.get(
            row["shape"], row["shape"]
        )
        assert (scene, float(scale)) == (row["scene"], row["scale"])
        assert difficulty == row["difficulty"] == ("Easy" if row["scale"] > 1.2 else "Hard")
    assert len({row["image_name"] for row in planned}) == count


def test_four_configs_load_from_one_folder(tmp_path):
    trompe.build("IN", "LOGO", "ICON", "slant", out=tmp_path, limit=4, recipe="silhouette", size=32)
    for name in ("IN", "LOGO", "ICON"):
        (row, *_) = test = load_dataset(str(tmp_path), name, split="test")
        assert row["image"].tobytes() == row["mask"].tobytes()
        assert row["mask_id"].startswith(test.features["shape"].int2str(row["shape"]))
    assert len(load_dataset(str(tmp_path), "slant", split="test")) == 4


def test_one_more_mask_draws_only_its_143_rows_and_renumbers_the_classes(tmp_path, drawn):
    build(tmp_path / "data")
    drawn.clear()
    polygon(tmp_path / "more" / "arrow.png")
    build(tmp_path / "data", masks=["preset:IN", tmp_path / "more"])
    assert len(drawn) == 143
    test = load_dataset(str(tmp_path / "data"), "IN", split="test")
    labels = [name.partition("/")[0] for name in test["mask_id"]]
    assert (len(test), test.features["shape"].int2str(list(test["shape"]))) == (9295, labels)


def test_adding_controls_keeps_the_rows_with_one_shape(tmp_path, drawn):
    build(tmp_path, **FEW)
    assert len(rows(build(tmp_path, shapes=[0, 1], **FEW), "IN")) == len(drawn) == 8


def test_several_shapes_lie_in_their_boxes_without_overlap_and_none_is_a_blank_control(tmp_path):
    placement = {"size": {"min": 0.5, "max": 1}, "rotation": 60}
    build(
        tmp_path,
        size=128,
        limit=200,
        shapes=[0, 1, 2, 3, 4],
        tone=["dark", "light"],
        placement=placement,
    )
    made = rows(tmp_path, "IN")
    assert set(Counter((len(row["shapes"]), row["tone"]) for row in made).values()) <= set(
        range(15, 26)
    )
    for row in made:
        ink = pixels(row["mask"]) != (255 if row["tone"] == "dark" else 0)
        boxed = np.zeros(ink.shape, int)
        for left, top, right, bottom in row["boxes"]:
            boxed[top:bottom, left:right] += 1
            assert ink[top, left:right].any() and ink[top:bottom, right - 1].any()
        assert len(set(row["shapes"])) == len(row["boxes"])
        assert boxed.max() <= 1
        assert not ink[boxed == 0].any()
    assert len({tuple(row["boxes"][0]) for row in made if row["boxes"]}) > 150
    names = load_dataset(str(tmp_path), "IN", split="test").features["shapes"].feature.names
    assert all(
        [names[n] for n in row["shapes"]] == re.findall(r"(\w+)/", row["mask_id"]) for row in made
    )


def test_train_and_test_share_no_mask_even_as_company():
    used = {
        split: {name for row in plan for name in row["mask_id"].split(" + ")}
        for split, plan in subset("IN", train=0.75, shapes=3).plans().items()
    }
    assert (len(used["train"]), len(used["test"]), len(used["train"] | used["test"])) == (
        48,
        16,
        64,
    )


@pytest.mark.parametrize("tone", ["dark", "light"])
def test_the_textured_recipe_fills_figure_and_ground_and_names_the_scene_after_them(tmp_path, tone):
    pairs = [[{"kind": "contours", "orientation": 90}, {"kind": "contours", "name": "bars"}]]
    recipe = {"kind": "textured", "pairs": pairs, "width": 2}
    build(tmp_path, masks=FEW["masks"], scales=1.0, size=128, recipe=recipe, tone=tone)
    assert load_dataset(str(tmp_path), "IN", split="test").features["scene"].names == [
        "contours_on_bars"
    ]
    for row in rows(tmp_path, "IN"):
        image, figure = (
            pixels(row["image"]).astype(int),
            pixels(row["mask"]) == (0 if tone == "dark" else 255),
        )
        ground = pixels(row["mask"]) == (255 if tone == "dark" else 0)
        down, across = np.diff(image, axis=0), np.diff(image, axis=1)
        assert (
            np.abs(down[figure[1:] & figure[:-1]]).max()
            <= 1
            < np.abs(down[ground[1:] & ground[:-1]]).max()
        )
        assert np.abs(across[ground[:, 1:] & ground[:, :-1]]).max() <= 1


def test_a_stream_shows_no_test_mask_whatever_its_seed(tmp_path):
    settings = {"train": 0.75, "scenes": "Ocean", "scales": 1.0}
    build(tmp_path, seed=3, **settings)
    test = set(load_dataset(str(tmp_path), "IN", split="test")["mask_id"])
    from_preset = trompe.stream("IN", seed=5, recipe="silhouette", size=32, **settings)
    for stream in (trompe.stream(tmp_path, seed=9), from_preset):
        shown = {row["mask_id"] for row in islice(stream, 96)}
        assert (len(test), len(shown), test & shown) == (16, 48, set())


@pytest.mark.parametrize("split_seed", range(6))
def test_copies_of_a_mask_share_a_split_even_across_classes(tmp_path, split_seed):
    for name, sides in {"a/x": 3, "a/x copy": 3, "a/y": 4, "b/y": 4, "b/z": 5, "b/w": 6}.items():
        polygon(tmp_path / f"{name}.png", sides)
    plans = subset("IN", masks=tmp_path, train=0.5, split_seed=split_seed).plans()
    split_of = {row["mask_id"]: split for split, plan in plans.items() for row in plan}
    assert split_of["a/x"] == split_of["a/x copy"] != split_of["a/y"] == split_of["b/y"]
    assert {split_of[f"b/{name}"] for name in "yzw"} == {"train", "test"}


def test_min_visibility_keeps_textured_figures_that_are_plainly_lighter(tmp_path):
    recipe = {"kind": "textured", "pairs": [[{"kind": "plaid", "coverage": 0.1}, "blobs"]]}
    build(tmp_path, masks=FEW["masks"], scales=1.0, size=128, recipe=recipe, min_visibility=0.2)
    assert [row["visibility"] < -0.2 for row in rows(tmp_path, "IN")] == [True] * 4


def test_a_stream_from_a_dataset_that_was_split_by_name_leaves_out_copies_of_test_masks():
    stored = Path(__file__).parents[2] / "released" / "format-1-splits"
    shown = {row["mask_id"] for row in islice(trompe.stream(stored, "split", seed=9), 12)}
    assert shown == {"kite/c", "nut/b"}  # its train split has kite/a too
