import csv
import re
from collections import Counter
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image

import trompe
from trompe.generators.illusion.masks.reading import MASK_SIZE, read_mask

MASKS = Path(trompe.__file__).parent / "presets" / "masks"
TABLE = Path(__file__).parents[3] / "scripts" / "masks.csv"
CREDITS = list(csv.DictReader((MASKS / "credits.csv").read_text("utf-8").splitlines()))
OBJECTS = """airplane bicycle bird bottle car cat dog dolphin fork guitar mug panda paper_clip
    sailboat scooter teapot"""
BRANDS = """adidas amazon apple audi bmw facebook google instagram mcdonalds mercedes_benz nasa nike
    olympics playstation puma reebok spotify starbucks telegram tesla ubuntu"""
CATEGORIES = "animal face_emoji music sport stationery vehicle"


def counts(name):
    return Counter(path.parent.name for path in MASKS.glob(f"{name}/*/*.png"))


def test_in_has_four_masks_of_each_object():
    assert counts("IN") == dict.fromkeys(OBJECTS.split(), 4)


def test_logo_has_every_brand():
    assert set(counts("LOGO")) == set(BRANDS.split())
    assert counts("LOGO").total() >= 25


def test_icon_has_456_masks_in_equal_classes():
    assert counts("ICON") == dict.fromkeys(CATEGORIES.split(), 76)


def test_every_mask_is_credited_once_and_in_full():
    credited = [MASKS / row["set"] / row["label"] / f"{row['name']}.png" for row in CREDITS]
    assert sorted(credited) == sorted(MASKS.rglob("*.png"))
    for row in CREDITS:
        assert list(row) == ["set", "label", "name", "source", "author", "licence", "url"]
        assert all(row.values()), row


def test_game_icons_are_credited_to_their_own_artists():
    authors = {row["author"] for row in CREDITS if row["source"].startswith("game-icons")}
    assert "Delapouite" in authors and "GameIcons" not in authors


def test_the_masks_were_made_from_the_current_table():
    table = csv.DictReader(TABLE.read_text("utf-8").splitlines())
    assert [(row["set"], row["label"], row["name"], row["icon"]) for row in table] == [
        (row["set"], row["label"], row["name"], row["source"].split(": ")[1]) for row in CREDITS
    ]


@pytest.mark.parametrize("licence", sorted({row["licence"] for row in CREDITS}))
def test_each_licence_has_its_text(licence):
    text = (MASKS / "licences" / f"{licence}.txt").read_text("utf-8")
    assert len(text) > 1000
    assert "<copyright holders>" not in text


def test_the_mit_text_names_every_holder():
    text = (MASKS / "licences" / "MIT.txt").read_text("utf-8")
    assert all(row["author"] in text for row in CREDITS if row["licence"] == "MIT")


@pytest.mark.parametrize("name", ["IN", "LOGO", "ICON"])
def test_spares_join_their_set_without_a_new_class_or_a_repeated_name_or_picture(name):
    paths = list(MASKS.glob(f"{name}*/*/*.png"))
    assert set(counts(f"{name}_spare")) <= set(counts(name))
    assert len({(path.parent.name, path.stem) for path in paths}) == len(paths)
    assert len({path.read_bytes() for path in paths}) == len(paths)
    assert all(re.fullmatch("[a-z0-9_]+", path.stem) for path in paths)


def test_every_mask_is_a_normalised_black_shape_that_nearly_fills_its_frame():
    for path in MASKS.rglob("*.png"):
        mask = read_mask(path)
        assert np.array_equal(mask, Image.open(path).convert("L")), path
        assert 0.9 < max(cv2.boundingRect(255 - mask)[2:]) / MASK_SIZE < 0.95, path
