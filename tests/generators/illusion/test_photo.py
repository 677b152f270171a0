import io
import shutil

import cv2
import numpy as np
import pytest
from datasets import load_dataset
from PIL import Image, ImageCms

import trompe
from tests.small import contents, rows, subset
from trompe import InputError
from trompe.generators.illusion.photographs import SHIPPED, normalised
from trompe.generators.illusion.recipes.photo import patches
from trompe.generators.illusion.visibility import blurred, grey, visibility

CAT = "preset:IN/cat/fa_cat"


def draw(count, **settings):
    chosen = subset("IN_photo", **{"size": 192} | settings)
    planned = chosen.sample(count)
    made = chosen.generator.renderer(False, 1).draw(planned)
    return [row | drawn for row, drawn in zip(planned, made, strict=True)]


@pytest.fixture(scope="module")
def stream():
    return Image.open(SHIPPED / "stream.jpg").resize((600, 400))


def save(image, path, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    image.save(path, **options)
    return path


def read(path):
    return np.asarray(Image.open(io.BytesIO(normalised(path)))).astype(int)


@pytest.mark.parametrize("settings", [{}, {"tone": "light"}, {"signal": [0.1, 0.3]}, {"size": 64}])
def test_every_image_has_the_visibility_of_its_signal_in_every_scene(settings):
    made = draw(12, **settings)
    assert len({row["scene"] for row in made}) == 6
    for row in made:
        assert visibility(row["image"], row["mask"]) == pytest.approx(row["signal"], abs=0.04)


def test_a_control_has_been_rearranged_and_follows_no_mask(monkeypatch):
    masks = [row["mask"] for row in draw(6, signal=0.5)]
    controls = draw(6, signal=0)
    assert np.mean([abs(visibility(row["image"], m)) for row in controls for m in masks]) < 0.12
    monkeypatch.setattr("trompe.generators.illusion.recipes.photo.rearrange.search", lambda *_: 0)
    for row, unmoved in zip(controls, draw(6, signal=0), strict=True):
        assert np.abs(row["image"].astype(int) - unmoved["image"]).mean() > 5


def test_patches_carry_most_of_the_signal_and_shading_the_rest(monkeypatch):
    monkeypatch.setattr("trompe.generators.illusion.recipes.photo.shade._first_root", lambda _: 0)
    assert np.mean([row["visibility"] for row in draw(12, signal=0.7)]) > 0.5


def test_a_clear_sky_gets_no_stain(tmp_path, stream):
    scene = np.array(stream.resize((400, 400)))
    scene[:130] = np.linspace((70, 120, 200), (90, 140, 215), 130)[:, None]
    path = save(Image.fromarray(scene), tmp_path / "sky.png")
    for row in draw(6, scenes=path, signal=0.7, size=256):
        red, _, blue = np.moveaxis(row["image"].astype(int), -1, 0)
        sky = cv2.erode((blue - red > 90).astype(np.uint8), np.ones((25, 25))) > 0
        luminance = grey(row["image"]).astype(float)
        blotches = blurred(luminance, 2) - blurred(luminance, 5)
        assert np.abs(blotches[sky]).max(initial=0) < 1.5


def test_the_image_keeps_the_fine_detail_of_its_photograph():
    def detail(pixels):
        return np.abs(cv2.Laplacian(grey(pixels), cv2.CV_32F)).mean()

    made = draw(3, scenes="preset:IN_photo/stream", signal=0.6, size=512)
    photo = Image.open(SHIPPED / "stream.jpg").resize((854, 569), Image.Resampling.BICUBIC)
    assert np.mean([detail(row["image"]) for row in made]) > 0.8 * detail(np.asarray(photo))


def test_a_seed_gives_one_layout_at_every_size_and_another_seed_another():
    small, large, other = (
        cv2.resize(row["image"], (32, 32), interpolation=cv2.INTER_AREA).astype(int)
        for settings in ({"size": 208}, {"size": 1024}, {"size": 208, "seed": 1})
        for row in draw(1, masks=CAT, scenes="preset:IN_photo/stream", signal=0.6, **settings)
    )
    assert np.abs(small - large).mean() < np.abs(small - other).mean() / 1.5


def test_the_search_finds_where_a_picture_was_cut_from():
    source = blurred(np.random.default_rng(0).integers(0, 256, (48, 64, 4), np.uint8), 1)
    picture, field = source[5:37, 20:52].copy(), np.zeros((13, 13, 2), np.int32)
    for seed in range(6):
        patches.search(picture, source, field, 2, 64, patches.Costs(0.0, 0.0, 1.0), seed)
    assert (patches.vote(source, field, 2, np.ones(8, np.int32)) == picture).all()


def test_your_photographs_are_scenes_and_are_stored_without_their_metadata(tmp_path, stream):
    exif = Image.Exif()
    exif[0x013B], exif[0x0112] = "Secret Name", 6
    exif.get_ifd(0x8825)[18] = "Secret Place"
    secrets = {"exif": exif, "comment": "Secret Note", "xmp": b"<x>Secret Tag</x>"}
    save(stream, tmp_path / "mine/brook/IMG_1.JPG", **secrets)
    save(stream.rotate(180), tmp_path / "mine/brook/IMG_2.jpeg")
    save(stream.convert("L"), tmp_path / "mine/old rocks.png")
    for litter in ("brook/IMG_1.CR2", "brook/IMG_1.AAE", "brook/IMG_2.MOV", ".DS_Store"):
        (tmp_path / "mine" / litter).write_bytes(b"\0")
    data = tmp_path / "data"
    trompe.build("IN_photo", out=data, scenes=tmp_path / "mine", size=64, limit=16, workers=0)
    test = load_dataset(str(data), "IN_photo", split="test")
    assert test.features["scene"].names == ["brook", "old rocks"]
    assert set(test["photo"]) == {"IMG_1", "IMG_2", "old rocks"}
    assert not any(b"Secret" in content for content in contents(data).values())
    sizes = sorted(Image.open(path).size for path in data.rglob("*.jpg"))
    assert sizes == [(400, 600), (600, 400), (600, 400)]
    assert "3 of the photographs came from whoever built" in (data / "README.md").read_text()
    shutil.rmtree(tmp_path / "mine")
    trompe.build(data, out=tmp_path / "copy", workers=0)
    assert rows(tmp_path / "copy", "IN_photo") == rows(data, "IN_photo")


def test_a_colour_profile_is_applied_before_it_is_dropped(tmp_path, stream):
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = profile.replace(b"rXYZ", b"----").replace(b"bXYZ", b"rXYZ").replace(b"----", b"bXYZ")
    odd = Image.merge("RGB", stream.split()[::-1])
    plain = read(save(stream, tmp_path / "plain.png"))
    assert np.abs(read(save(odd, tmp_path / "odd.png", icc_profile=swapped)) - plain).mean() < 1


def test_a_phones_heic_is_read():
    photo = read(SHIPPED.parents[2] / "tests/generators/illusion/dandelions.heic")
    original = Image.open(SHIPPED / "dandelions.jpg").resize(photo.shape[1::-1])
    assert np.abs(photo - np.asarray(original)).mean() < 6


@pytest.mark.parametrize(
    ("name", "image", "words"),
    [
        ("wall.jpg", Image.new("RGB", (300, 300), "grey"), "wall.jpg is too plain"),
        ("icon.png", Image.effect_noise((64, 64), 50), "icon.png is under 128 px"),
        ("cut.jpg", None, "cut.jpg is damaged"),
        ("cut.heic", None, "cut.heic is damaged"),
        ("alone.NEF", None, "alone.NEF is not a PNG"),
    ],
)
def test_a_file_that_can_not_be_a_scene_is_refused_by_name(tmp_path, name, image, words):
    if image:
        image.save(tmp_path / name)
    else:
        (tmp_path / name).write_bytes((SHIPPED / "pagoda.jpg").read_bytes()[:5000])
    with pytest.raises(InputError, match=words):
        subset("IN_photo", scenes=tmp_path)


@pytest.mark.parametrize(
    ("preset", "settings", "words"),
    [
        ("IN", {"scenes": "preset:IN_photo"}, "for photographs, build the preset IN_photo"),
        ("IN_photo", {"scenes": "Ocean"}, "needs photographs, and the scene 'Ocean' is a prompt"),
        ("IN_photo", {"scenes": "preset:IN_photo/steam"}, "did you mean 'preset:IN_photo/stream'"),
        ("IN_photo", {"scenes": ""}, "the path is empty"),
        ("IN_photo", {"size": 2048}, "draws up to 1024"),
    ],
)
def test_scenes_and_sizes_that_do_not_suit_the_recipe_are_refused(preset, settings, words):
    with pytest.raises(InputError, match=words):
        subset(preset, **settings)


def test_our_photographs_are_small_and_credited_on_the_card(tmp_path):
    assert sum(path.stat().st_size for path in SHIPPED.iterdir()) < 4_000_000
    trompe.build("IN_photo", out=tmp_path, size=32, limit=1)
    card = (tmp_path / "README.md").read_text()
    for path in SHIPPED.glob("*.jpg"):
        [line] = [line for line in card.splitlines() if line.startswith(f"| {path.stem} |")]
        assert "creativecommons.org" in line


def test_one_more_photograph_takes_its_share_of_the_rows_and_leaves_the_rest(tmp_path, stream):
    def photos():
        return [row["photo"] for row in subset("IN_photo", scenes=[tmp_path, tmp_path]).rows()]

    for number in range(3):
        save(stream.rotate(number), tmp_path / f"brook/{number}.jpg")
    before = photos()
    save(stream.rotate(3), tmp_path / "brook/3.jpg")
    shutil.copy(tmp_path / "brook/3.jpg", tmp_path / "brook/4.jpg")
    after = photos()
    assert all(new in (old, "3") for old, new in zip(before, after, strict=True))
    assert all(55 < after.count(name) < 105 for name in "0123")


@pytest.mark.parametrize(
    ("names", "words"),
    [
        (["Sand_dune.jpg", "sand dune/1.jpg"], "differ only in case or spaces"),
        (["Cat.jpg"], "'Cat' is both a scene and a shape"),
        (["Paper clip.jpg"], "'Paper clip' is both a scene and a shape"),
        (["a.jpg", "f\udcf4ret.jpg"], "is not UTF-8; rename it"),
    ],
)
def test_scenes_whose_names_can_not_be_answers_are_refused(tmp_path, stream, names, words):
    for name in names:
        save(stream, tmp_path / name)
    with pytest.raises(InputError, match=words):
        subset("IN_photo", scenes=tmp_path)
