import shutil
import unicodedata

import pytest
from datasets import load_dataset
from PIL import Image, ImageOps

import trompe
from tests.generators.illusion.silhouettes import FEW, build, pixels, polygon
from tests.small import contents, record, rows, subset
from trompe import InputError
from trompe.generators.illusion.masks import disk_cache, reading


def test_a_changed_mask_file_never_mixes_with_the_old_rows(tmp_path):
    def settings(sides):
        return FEW | {"masks": polygon(tmp_path / "masks" / "a.png", sides).parent}

    build(tmp_path / "data", **settings(3))
    with pytest.raises(InputError, match="delete 1 finished row"):
        build(tmp_path / "data", **settings(5))
    build(tmp_path / "data", overwrite=True, **settings(5))
    assert contents(tmp_path / "data") == contents(build(tmp_path / "fresh", **settings(5)))


def test_a_mask_is_decoded_once_until_its_file_or_polarity_changes(tmp_path, monkeypatch):
    reads = []
    monkeypatch.setattr(
        disk_cache, "read_mask", lambda *a: reads.append(a) or reading.read_mask(*a)
    )
    masks = polygon(tmp_path / "a.png")
    dark, again, light = (
        subset("IN", masks=masks, polarity={"a/a": polarity}).generator.masks[0].digest
        for polarity in ("dark", "dark", "light")
    )
    assert (len(reads), dark == again, dark == light) == (2, True, False)


def test_the_cache_forgets_what_other_rules_read(tmp_path, monkeypatch):
    path, rules = polygon(tmp_path / "a.png"), tmp_path / "code" / "tones.py"
    rules.parent.mkdir()
    monkeypatch.setattr(disk_cache, "GENERATORS", rules.parent)
    monkeypatch.setattr(disk_cache, "rules_digest", disk_cache.rules_digest.__wrapped__)
    rules.write_text("old")
    with monkeypatch.context() as old:
        old.setattr(disk_cache, "read_mask", lambda *a: 255 - reading.read_mask(*a))
        inverted = disk_cache.normalised(path, "auto")
    assert disk_cache.normalised(path, "auto") == inverted
    rules.write_text("new")
    assert disk_cache.normalised(path, "auto") == reading.mask_png(reading.read_mask(path))


@pytest.mark.parametrize("polarity", ["dark", {"framed/framed": "dark"}])
def test_a_polarity_beats_the_guess_that_the_border_is_ground(tmp_path, polarity):
    path = polygon(tmp_path / "framed.png")
    ImageOps.expand(Image.open(path), 3).save(path)
    [mask] = subset("IN", masks=path, polarity=polarity).generator.masks
    assert (mask.pixels()[512, 512], mask.pixels()[50, 50]) == (0, 255)


def test_a_word_of_polarity_holds_for_every_file_and_a_table_for_those_it_names(tmp_path):
    polygon(tmp_path / "a.png")
    polygon(tmp_path / "b.png")

    def corners(polarity):
        masks = subset("IN", masks=[tmp_path, "preset:IN/cat/fa_cat"], polarity=polarity)
        return [mask.pixels()[0, 0] for mask in masks.generator.masks]

    assert corners("light") == [0, 0, 255]
    assert corners({"b/b": "light"}) == [255, 0, 255]


def test_linked_class_folders_are_followed_but_not_in_circles(tmp_path):
    polygon(tmp_path / "masks" / "cat" / "a.png")
    (tmp_path / "masks" / "dog").symlink_to(polygon(tmp_path / "elsewhere" / "b.png").parent)
    (tmp_path / "masks" / "cat" / "up").symlink_to(tmp_path / "masks")
    assert [mask.id for mask in subset("IN", masks=tmp_path / "masks").generator.masks] == [
        "cat/a",
        "dog/b",
    ]


def test_a_folder_as_people_keep_it_gives_its_labels_and_regenerates_without_it(tmp_path):
    masks = tmp_path / "my masks [new]"
    for name in (
        unicodedata.normalize("NFD", "crème brûlée/1.PNG"),
        "t-rex/big one.JPG",
        "Hard.webp",
    ):
        polygon(masks / name)
    for litter in (
        ".DS_Store",
        "t-rex/._big one.JPG",
        "t-rex/Thumbs.db",
        "__MACOSX/a.png",
        "README.txt",
    ):
        (masks / litter).parent.mkdir(exist_ok=True)
        (masks / litter).write_bytes(b"\0")
    (tmp_path / "scenes.txt").write_bytes(
        "\ufeffa coral-reef  at noon \r\n\r\n# no\r\nOcean\r\n".encode()
    )
    data = build(tmp_path / "data", masks=masks, scenes=tmp_path / "scenes.txt", scales=1.0)
    test = load_dataset(str(data), "IN", split="test")
    assert test.features["shape"].names == ["Hard", "crème brûlée", "t-rex"]
    assert test.features["scene"].names == ["Ocean", "a coral-reef at noon"]
    assert test["scene_group"][:2] == ["simple", "custom"]
    assert test["image_name"][-1].startswith("t_rex-a_coral_reef_at_noon-Hard-1.0-")
    assert test["image_name"][0].startswith("Hard_-Ocean-Hard-")
    shutil.rmtree(masks)
    assert contents(trompe.build(data, out=tmp_path / "copy")) == contents(data)


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ('\ufeffName,Prompt\r\nTown,"a city, at night"\r\n', "Town"),
        ("prompt;name\na city, at night;Town\n;\n", "Town"),
        ('prompt\n"a city, at night"\n', "a city, at night"),
    ],
)
def test_scenes_may_come_from_a_spreadsheet(tmp_path, text, name):
    (tmp_path / "scenes.csv").write_bytes(text.encode())
    [scene] = subset("IN", scenes=tmp_path / "scenes.csv").generator.scenes
    assert (scene.name, scene.prompt) == (name, "a city, at night")


def test_spare_masks_are_selectable_and_every_mask_is_credited_with_its_licence(tmp_path):
    build(tmp_path, **FEW | {"masks": ["preset:IN/cat/game_cat", "preset:IN_spare/dog"]})
    card, masks = (
        (tmp_path / "README.md").read_text(),
        record(tmp_path, "IN")["recipe"]["settings"]["masks"],
    )
    assert len(masks) > 2
    for mask in masks:
        assert f"| {mask['author']} | [{mask['licence']}](IN/{mask['notice']}) |" in card
        assert (tmp_path / "IN" / mask["notice"]).stat().st_size > 1000
    assert "No licence grants trademark rights" in card


@pytest.mark.parametrize(
    ("files", "settings", "words"),
    [
        ({"m/cat/a.png": b"junk"}, {"masks": "m"}, "a.png is damaged"),
        ({"m/cat/a.gif": b""}, {"masks": "m"}, "a.gif is not a PNG"),
        ({"m/a.png": b"", "m/a.jpg": b""}, {"masks": "m"}, "two masks of 'a' are named 'a'"),
        ({"m/cat/a.png": b"", "m/dog/a.tiff": b""}, {"masks": "m"}, "a.tiff is not a PNG"),
        ({"m/m/cat/a.png": b"", "m/m/dog/a.png": b""}, {"masks": "m"}, "the one class 'm'"),
        ({"m/Cat.png": b""}, {"masks": ["preset:IN", "m"]}, "differ only in case"),
        ({"s.csv": b"name,prompt\nReef,\n"}, {"scenes": "s.csv"}, "line 2, has no prompt"),
        ({}, {"polarity": {"cat/fa_cat": "light"}}, "polarity is for your own files"),
        ({"s.csv": b"a reef\n"}, {"scenes": "s.csv"}, "a column named prompt"),
        ({"m/notes.txt": b""}, {"masks": "m"}, "m holds no"),
        ({}, {"masks": "nowhere"}, "there is no folder nowhere"),
        ({}, {"masks": "preset:IN/cta"}, "did you mean 'IN/cat'"),
        ({"s.txt": "été".encode("utf-16")}, {"scenes": "s.txt"}, "s.txt is not UTF-8"),
        ({"s.txt": b"\n"}, {"scenes": "s.txt"}, "s.txt is empty"),
        ({}, {"scenes": "a reef"}, "for a prompt of your own"),
        ({}, {"scenes": ["Ocean", {"name": "Ocean", "prompt": "sea"}]}, "two different scenes"),
        ({}, {"size": 100}, "multiple of 16"),
        ({}, {"recipe": {"guidence": 3}}, "did you mean 'guidance'"),
        (
            {},
            {"model": {"base": "nowhere"}},
            "model.base: 'nowhere' is neither a folder nor a Hub id",
        ),
        ({}, {"shapes": 2, "masks": "preset:IN/cat"}, "asks for 2 shapes"),
        ({}, {"train": 0.5, "masks": "preset:LOGO"}, "'adidas' has one"),
        ({}, {"masks": {"label": "a", "file": "a.png"}}, "give it label, name and file"),
        ({}, {"masks": {"word": "猫"}}, "the font has no '猫'"),
    ],
)
def test_bad_input_is_named(tmp_path, monkeypatch, files, settings, words):
    monkeypatch.chdir(tmp_path)
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=words):
        subset("IN", **settings)


def test_a_word_is_a_mask(tmp_path):
    wide, tall = rows(
        build(tmp_path, **FEW | {"masks": [{"word": "CAT"}, {"word": "I"}], "size": 64}), "IN"
    )
    for row, long, short in ((wide, 0, 1), (tall, 1, 0)):
        ink = pixels(row["mask"]) < 128
        assert ink.any(long).sum() > 50 > 32 > ink.any(short).sum()


def test_an_export_among_the_masks_is_no_class(tmp_path):
    polygon(tmp_path / "masks/kite.png")
    trompe.export(build(tmp_path / "data", limit=2), out=tmp_path / "masks/pics")
    assert list(subset("IN", masks=tmp_path / "masks").generator.labels()) == ["kite"]
