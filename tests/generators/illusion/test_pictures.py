import base64
import struct
import zlib

import cv2
import numpy as np
import pytest
from PIL import Image, ImageDraw

from trompe.errors import InputError
from trompe.generators.illusion.masks import regions
from trompe.generators.illusion.masks.reading import MASK_SIZE, mask_png, read_mask, read_photo

FLAG = [(200, 100), (850, 300), (330, 520), (330, 900), (200, 900)]
POLYGON = '<polygon points="' + " ".join(f"{x},{y}" for x, y in FLAG) + '" fill="{}"/>'
SMALL = [(x // 2 + 256, y // 2 + 256) for x, y in FLAG]
CLEAR = (0, 0, 0, 0)


def draw(ink="black", ground="white", mode="RGB", points=FLAG):
    image = Image.new(mode, (MASK_SIZE, MASK_SIZE), ground)
    ImageDraw.Draw(image).polygon(points, ink)
    return image


CLEAN = np.asarray(draw(mode="L"))


def on_page(box, radius, ink="black", ground="white"):
    image, alpha = draw(ink, ground), Image.new("L", CLEAN.shape)
    ImageDraw.Draw(alpha).rounded_rectangle(box, radius, 255)
    return Image.composite(image.convert("RGBA"), Image.new("RGBA", CLEAN.shape), alpha)


def two_coloured(colour, ground):
    image = draw(colour, ground, "RGBA")
    ImageDraw.Draw(image).rectangle((230, 200, 400, 400), "black")
    return image


def with_ids(top, bottom):
    ids = np.where(np.indices(CLEAN.shape)[0] < 400, top, bottom)
    return Image.fromarray(np.uint8(ids * (CLEAN == 0)))


def svg(body, attributes='viewBox="0 0 1024 1024"'):
    return f'<svg xmlns="http://www.w3.org/2000/svg" {attributes}>{body}</svg>'


def overlap(mask, expected=CLEAN):
    return ((mask == 0) & (expected == 0)).sum() / ((mask == 0) | (expected == 0)).sum()


@pytest.fixture
def save(tmp_path):
    def save(content, name="flag.png", **options):
        path = tmp_path / name
        if isinstance(content, Image.Image):
            content.save(path, **options)
        else:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


LOSSLESS = {
    "white on black": lambda: draw("white", "black"),
    "yellow on white": lambda: draw("yellow"),
    "yellow and black on white": lambda: two_coloured("yellow", "white"),
    "red on a green as bright": lambda: draw((255, 0, 0), (0, 130, 0)),
    "grey on grey": lambda: draw(150, 200, "L"),
    "black on clear": lambda: draw("black", CLEAR, "RGBA"),
    "white on clear": lambda: draw("white", (255, 255, 255, 0), "RGBA"),
    "translucent on clear": lambda: draw((0, 0, 255, 90), CLEAR, "RGBA"),
    "yellow and black on clear": lambda: two_coloured("yellow", CLEAR),
    "pale grey and black on clear": lambda: two_coloured("#e1e8ed", CLEAR),
    "white with a black spot on clear": lambda: two_coloured("white", CLEAR),
    "grey with alpha": lambda: draw((255, 255), (0, 0), "LA"),
    "unused alpha": lambda: draw(mode="RGBA"),
    "clear margins": lambda: on_page((60, 60, 960, 960), 0),
    "clear corners": lambda: on_page((0, 0, 1023, 1023), 200),
    "round page": lambda: on_page((0, 0, 1023, 1023), 480),
    "black page with a clear line": lambda: on_page((0, 0, 1022, 1023), 0, "white", "black"),
    "palette": lambda: draw("navy").quantize(4),
    "palette with alpha": lambda: draw("white", CLEAR, "RGBA").quantize(4),
    "1-bit": lambda: draw(mode="1"),
    "16-bit": lambda: Image.fromarray(np.where(CLEAN, 60000, 9000).astype(np.uint16)),
    "zeros and ones": lambda: draw(1, 0, "L"),
    "one class id": lambda: draw(3, 0, "L"),
    "a class id in RGB": lambda: draw((3, 3, 3), "black"),
    "small class ids": lambda: with_ids(1, 20),
    "class ids in 16 bits": lambda: Image.fromarray(np.asarray(with_ids(1, 7), np.uint16)),
}


@pytest.mark.parametrize("kind", LOSSLESS)
def test_a_png_gives_exactly_the_clean_mask_however_it_is_painted(save, kind):
    mask = read_mask(save(LOSSLESS[kind]()))
    assert mask.dtype == np.uint8
    assert np.array_equal(mask, CLEAN)


@pytest.mark.parametrize(
    ("name", "mode", "side"),
    [("a.JPG", "CMYK", 1024), ("a.jfif", "RGB", 4100), ("a.webp", "RGB", 700), ("a.png", "L", 128)],
)
def test_lossy_and_resized_files_give_the_same_two_level_mask(save, name, mode, side):
    mask = read_mask(save(draw().resize((side, side)).convert(mode), name))
    assert set(np.unique(mask)) == {0, 255}
    assert overlap(mask) > 0.99


def test_a_photo_is_turned_as_its_exif_says(save):
    exif = Image.Exif()
    exif[0x0112] = 6
    assert overlap(read_mask(save(draw().rotate(90), "flag.jpg", exif=exif))) > 0.99


@pytest.mark.parametrize("tones", [("black", "white"), ("white", "black")])
def test_a_narrow_picture_is_padded_with_ground(save, tones):
    assert np.array_equal(read_mask(save(draw(*tones).crop((150, 0, 874, 1024)))), CLEAN)


@pytest.mark.parametrize("tones", [("black", "white"), ("white", "black")])
@pytest.mark.parametrize(
    "points",
    [
        [(0, 1023), (512, 0), (1023, 1023)],
        [(100, 1023), (100, 100), (900, 100), (900, 1023)],
        [(300, 0), (723, 0), (1023, 512), (723, 1023), (300, 1023), (0, 512)],
    ],
)
def test_a_shape_may_touch_the_border(save, tones, points):
    mask = read_mask(save(draw(*tones, points=points)))
    assert np.array_equal(mask, draw(mode="L", points=points))


def painted(ground, *parts):
    """Each part is a method of ImageDraw, its box or points, and its colour."""
    image = Image.new("RGBA", CLEAN.shape, ground)
    for kind, place, colour in parts:
        getattr(ImageDraw.Draw(image), kind)(place, fill=colour)
    return image


@pytest.mark.parametrize("ground", ["white", CLEAR])
@pytest.mark.parametrize("colour", ["#aaa", "skyblue", "orange"])
def test_the_pale_part_of_a_logo_is_part_of_its_shape(save, ground, colour):
    def bars(ground, colour):
        upper, lower = (99, 99, 900, 480), (99, 520, 900, 900)
        return painted(ground, ("rectangle", upper, "black"), ("rectangle", lower, colour))

    assert np.array_equal(
        read_mask(save(bars(ground, colour))), bars("white", "black").convert("L")
    )


@pytest.mark.parametrize("ground", ["white", CLEAR])
@pytest.mark.parametrize("colours", [("#1db954", "black"), ("gold", "brown"), ("blue", "#e6e6e6")])
def test_the_emblem_on_a_plain_badge_is_cut_out_of_it(save, ground, colours):
    def badge(ground, disc, emblem):
        return painted(ground, ("ellipse", (9, 9, 1014, 1014), disc), ("polygon", SMALL, emblem))

    expected = badge("white", "black", "white").convert("L")
    assert np.array_equal(read_mask(save(badge(ground, *colours))), expected)


@pytest.mark.parametrize("side", [12, 16, 24, 32, 48, 64])
def test_the_soft_edge_of_a_small_disc_is_not_taken_for_a_badge(save, side):
    disc = painted("white", ("ellipse", (150, 150, 870, 870), "black")).convert("L")
    assert overlap(read_mask(save(disc.resize((side, side)))), np.asarray(disc)) > 0.95


@pytest.mark.parametrize(
    "backdrop", [("#e1e1e1", (0, 700, 900, 900)), ("#bbb", (99, 50, 950, 950))]
)
def test_a_faint_shadow_or_a_backdrop_is_ground(save, backdrop):
    image = painted("white", ("rectangle", backdrop[1], backdrop[0]), ("polygon", FLAG, "black"))
    assert np.array_equal(read_mask(save(image)), CLEAN)


def test_a_pale_cut_out_keeps_its_body_unless_a_polarity_names_its_spots(save):
    egg = [("ellipse", (200, 99, 800, 900), "#d8d0c0"), ("ellipse", (400, 400, 500, 500), "brown")]
    path, body = save(painted(CLEAR, *egg)), np.asarray(painted("white", egg[0]))[..., 2] < 255
    assert 0.95 < overlap(read_mask(path), ~body) < 1
    assert (
        overlap(read_mask(path, "dark"), np.asarray(painted("white", egg[1]))[..., 2] == 255) == 1
    )


def test_a_disc_that_is_only_shaded_stays_whole(save):
    shading = Image.radial_gradient("L").resize(CLEAN.shape).convert("RGBA")
    disc = painted("white", ("ellipse", (150, 150, 870, 870), "black")).convert("L")
    image = Image.composite(painted("white"), shading, disc)
    assert overlap(read_mask(save(image)), np.asarray(disc)) > 0.99


def test_a_drawing_on_a_desk_is_the_drawing_and_not_its_paper(save):
    photo = painted(
        "#8a6240", ("rectangle", (80, 60, 950, 970), "#e4e0dc"), ("polygon", FLAG, "#222")
    )
    assert overlap(read_mask(save(photo.convert("RGB"), "desk.jpg"))) > 0.99


def test_checks_that_stand_for_transparency_are_ground(save):
    checks = np.kron(np.indices((64, 64)).sum(0) % 2, np.ones((16, 16))) * 51 + 204
    assert np.array_equal(read_mask(save(Image.fromarray(np.uint8(checks).clip(0, CLEAN)))), CLEAN)


def test_a_shadow_that_would_pass_for_the_shape_is_refused(save):
    pencil = cv2.Canny(CLEAN, 100, 200) > 0
    light = np.linspace(90, 240, MASK_SIZE) * np.where(pencil, 0.6, 1)
    with pytest.raises(InputError, match="has shading"):
        read_mask(save(Image.fromarray(np.uint8(light))), "dark")


HALF = draw(mode="L", points=[(0, 0), (511, 0), (511, 1023), (0, 1023)])
LETTER_H = Image.fromarray(np.kron([[0, 255, 0], [0, 0, 0], [0, 255, 0]], np.ones((342, 342))))


@pytest.mark.parametrize("image", [HALF, LETTER_H.convert("L").crop((0, 0, 1024, 1024))])
def test_polarity_settles_an_ambiguous_file(save, image):
    path = save(image)
    with pytest.raises(InputError, match=r"flag\.png.*polarity"):
        read_mask(path)
    assert np.array_equal(read_mask(path, "dark"), image)
    assert np.array_equal(read_mask(path, "light"), 255 - np.asarray(image))


@pytest.mark.parametrize("width", [3, 60])
def test_a_black_frame_is_refused_until_a_polarity_says_which_part_is_the_shape(save, width):
    framed = draw(mode="L")
    ImageDraw.Draw(framed).rectangle((0, 0, 1023, 1023), width=width, outline=0)
    with pytest.raises(InputError, match=r"picture in a frame.*polarity"):
        read_mask(save(framed))
    assert np.array_equal(read_mask(save(framed), "dark"), framed)


def test_a_thin_white_frame_does_not_invert_a_picture(save):
    framed = draw("white", "black")
    ImageDraw.Draw(framed).rectangle((0, 0, 1023, 1023), width=3, outline="white")
    with pytest.raises(InputError, match="picture in a frame"):
        read_mask(save(framed))


def test_a_small_segmentation_map_is_all_of_its_classes(save):
    assert overlap(read_mask(save(with_ids(2, 15).resize((400, 400), 0)))) > 0.98


@pytest.mark.parametrize("size", [(1024, 1024), (1024, 720)])
@pytest.mark.parametrize("emblem", ["white", "#ebebeb", "gold"])
def test_a_rounded_tile_is_read_alike_whether_or_not_it_fills_its_picture(save, size, emblem):
    def tile(ground, colour, emblem):
        image = Image.new("RGBA", CLEAN.shape, ground)
        top = (1024 - size[1]) // 2
        ImageDraw.Draw(image).rounded_rectangle((0, top, 1023, 1023 - top), 150, colour)
        ImageDraw.Draw(image).polygon(SMALL, emblem)
        return image

    expected = tile("white", "black", "white").convert("L")
    assert np.array_equal(read_mask(save(tile(CLEAR, "red", emblem))), expected)


def test_white_and_off_white_details_are_both_cut_out(save):
    left, right = ("rectangle", (240, 200, 299, 400)), ("rectangle", (300, 200, 360, 400))
    logo = painted(CLEAR, ("polygon", FLAG, "red"), (*left, "#ebebeb"), (*right, "white"))
    expected = painted("white", ("polygon", FLAG, "black"), (*left, "white"), (*right, "white"))
    assert np.array_equal(read_mask(save(logo)), expected.convert("L"))


@pytest.mark.parametrize("colour", ["white", (0, 0, 0, 102)])
def test_a_white_or_translucent_part_beside_the_rest_is_kept(save, colour):
    def logo(ground, colour):
        return painted(
            ground, ("polygon", FLAG, "black"), ("rectangle", (330, 700, 700, 900), colour)
        )

    assert np.array_equal(read_mask(save(logo(CLEAR, colour))), logo("white", "black").convert("L"))


def test_a_tint_behind_a_line_drawing_does_not_swallow_it(save):
    lines = [("rectangle", (99, y, 900, y + 60), "black") for y in (300, 600)]
    icon = painted(CLEAR, ("rectangle", (150, 150, 850, 850), (0, 0, 0, 51)), *lines)
    assert np.array_equal(read_mask(save(icon)), painted("white", *lines).convert("L"))


def test_a_white_emblem_is_not_lost_with_the_field_around_it(save):
    ring, field = ("ellipse", (9, 9, 1014, 1014)), ("ellipse", (99, 99, 924, 924))
    sign = painted(CLEAR, (*ring, "red"), (*field, "navy"), ("polygon", SMALL, "white"))
    expected = painted("white", (*ring, "black"), ("polygon", SMALL, "white"))
    assert np.array_equal(read_mask(save(sign)), expected.convert("L"))


def test_a_disc_of_two_colours_is_refused_and_not_read_as_a_plain_disc(save):
    ball = painted(CLEAR, ("ellipse", (99, 99, 900, 900), "gold"))
    ImageDraw.Draw(ball).pieslice((99, 99, 900, 900), 0, 150, "navy")
    with pytest.raises(InputError, match=r"plain disc.*polarity"):
        read_mask(save(ball))
    assert overlap(read_mask(save(ball), "dark"), np.asarray(ball)[..., 2] != 128) > 0.97


def test_a_dark_page_with_clear_margins_needs_a_polarity(save):
    path = save(on_page((60, 60, 960, 960), 0, "white", "black"))
    with pytest.raises(InputError, match="polarity"):
        read_mask(path)
    assert np.array_equal(read_mask(path, "light"), CLEAN)


@pytest.mark.parametrize("polarity", ["dark", "light"])
@pytest.mark.parametrize("ink", ["black", "white"])
def test_a_plain_cut_out_is_the_shape_under_any_polarity(save, ink, polarity):
    assert np.array_equal(read_mask(save(draw(ink, CLEAR, "RGBA")), polarity), CLEAN)


@pytest.mark.parametrize("ink", [0.001, 0.5, 0.999])
def test_a_saved_mask_reads_back_unchanged(save, ink):
    mask = np.uint8(255) * (np.random.default_rng(0).random(CLEAN.shape) > ink)
    png = mask_png(mask)
    assert np.array_equal(read_mask(save(png), "dark"), mask)
    # A stored mask's file name is a hash of these bytes.
    assert png == save(Image.fromarray(mask > 0)).read_bytes()


@pytest.mark.parametrize("size", [0, 1, 8, 1003])
def test_the_histogram_counts_every_value_once(size):
    values = np.random.default_rng(0).choice(np.uint8([0, 255, 1, 254]), 200).repeat(13)[:size]
    assert np.array_equal(regions.histogram(values), np.bincount(values, minlength=256))


EMBEDDED = "data:image/png;base64," + base64.b64encode(mask_png(CLEAN)).decode()
SVGS = {
    "currentColor": svg(POLYGON.format("currentColor")),
    "white": svg(POLYGON.format("white")),
    "on a page": svg('<rect width="1024" height="1024" fill="white"/>' + POLYGON.format("red")),
    "no viewBox": svg(POLYGON.format("black"), 'width="1024" height="1024"'),
    "millimetres": svg(POLYGON.format("black"), 'width="9mm" height="9mm" viewBox="0 0 1024 1024"'),
    "narrow": svg(POLYGON.format("black"), 'width="100%" viewBox="150 0 724 1024"'),
    "no namespace": '<svg viewBox="0 0 1024 1024">' + POLYGON.format("black") + "</svg>",
    "UTF-16": svg(POLYGON.format("black")).encode("utf-16"),
    "embedded picture": svg(f'<image width="1024" height="1024" href="{EMBEDDED}"/>'),
}


@pytest.mark.parametrize("kind", SVGS)
def test_an_svg_gives_the_clean_mask(save, kind):
    assert overlap(read_mask(save(SVGS[kind], "flag.SVG"))) > 0.99


@pytest.mark.parametrize(
    "body",
    [
        '<image width="1024" height="1024" href="{}"/>',
        '<image xmlns:x="http://www.w3.org/1999/xlink" width="1024" height="1024" x:href="{}"/>',
        '<filter id="f"><feImage href="{}"/></filter><rect width="9" height="9" filter="url(#f)"/>',
    ],
)
def test_an_svg_cannot_show_another_file(save, body):
    with pytest.raises(InputError, match=r"link\.svg links to another"):
        read_mask(save(svg(body.format(save(draw()))), "link.svg"))


def test_an_svg_cannot_include_another_file_as_an_entity(save):
    part = save(POLYGON.format("black"), "part.xml")
    source = f'<!DOCTYPE svg [<!ENTITY part SYSTEM "{part.as_uri()}">]>' + svg("&part;")
    with pytest.raises(InputError, match=r"link\.svg is damaged"):
        read_mask(save(source, "link.svg"))


def claiming(side):
    png = mask_png(CLEAN)
    header = b"IHDR" + struct.pack(">II", side, side) + png[24:29]
    return png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:]


GRAIN = np.random.default_rng(0).integers(240, 250, (500, 500), np.uint8)
BAD = {
    "white.png": (Image.new("L", (50, 80), 255), "is blank"),
    "black.png": (Image.new("RGB", (50, 80)), "is blank"),
    "clear.png": (Image.new("RGBA", (50, 80)), "is blank"),
    "paper.jpg": (Image.fromarray(GRAIN), "is blank"),
    "empty.svg": (svg(""), "is blank"),
    "empty.png": (b"", "is damaged"),
    "cut.png": (mask_png(CLEAN)[:600], "is damaged"),
    "cut.svg": (SVGS["white"][:-9], "is damaged"),
    "page.svg": ("<html/>", "is damaged"),
    "text.svg": (svg('<text y="500">A</text>'), "has text"),
    "flowed.svg": (svg("<flowRoot><flowPara>A</flowPara></flowRoot>"), "has text"),
    "deep.svg": (svg("<g>" * 900 + "</g>" * 900), "nests over 64 levels"),
    "large.png": (claiming(13_000), "has over 150 megapixels"),
    "vast.png": (claiming(90_000), "has over 150 megapixels"),
    "long.svg": (b" " * 10_000_001, "is over 10 MB"),
}


@pytest.mark.parametrize("read", [read_mask, read_photo])
@pytest.mark.parametrize("name", BAD)
def test_a_bad_file_is_named_with_its_fault(save, read, name):
    content, fault = BAD[name]
    with pytest.raises(InputError, match=f"{name} {fault}"):
        read(save(content, name))


def test_a_photo_keeps_its_colours_and_is_white_where_clear(save):
    assert np.array_equal(read_photo(save(draw("red", CLEAR, "RGBA"))), draw("red"))


def test_the_padding_of_a_photo_has_no_edges(save):
    blocks = np.random.default_rng(0).integers(0, 160, (16, 32, 3), np.uint8)
    picture = Image.fromarray(blocks).resize((1024, 512), Image.Resampling.NEAREST)
    photo = read_photo(save(picture))
    edges = cv2.Canny(photo, 100, 200) > 0
    assert np.array_equal(photo[256:768], picture)
    assert not edges[:246].any() and not edges[778:].any()
    assert edges[246:266].mean(axis=1).max() < 0.1


@pytest.mark.parametrize(("ink", "paper", "polarity"), [(35, 255, "dark"), (255, 18, "light")])
def test_a_grey_picture_with_black_edges_is_not_taken_for_class_ids(save, ink, paper, polarity):
    pixels = np.where(CLEAN == 0, ink, paper).astype(np.uint8)
    pixels[:3] = pixels[-3:] = pixels[:, :3] = pixels[:, -3:] = 0
    path = save(Image.fromarray(pixels))
    assert overlap(read_mask(path, polarity)[4:-4, 4:-4], CLEAN[4:-4, 4:-4]) > 0.98
    with pytest.raises(InputError, match="could be a map of class ids"):
        read_mask(path)


def test_polarity_takes_one_tone_of_a_cut_out_of_two(save):
    pixels = np.zeros((*CLEAN.shape, 4), np.uint8)
    pixels[CLEAN == 0], pixels[:60, :200] = (34, 34, 34, 255), (255, 224, 0, 255)
    assert overlap(read_mask(save(Image.fromarray(pixels)), "dark")) > 0.98
