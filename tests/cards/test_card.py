import re

import trompe
from tests.small import build_slant
from trompe.spec import read_spec


def test_the_card_says_what_the_rows_are_and_shows_them(tmp_path):
    card = (build_slant(tmp_path, limit=10) / "README.md").read_text()
    assert (tmp_path / re.search(r"!\[.*\]\((.*)\)", card)[1]).is_file()
    for words in (
        "| `slant` | `train` | 10 |",
        "negative if concave",
        "They are antialiased",
        "The texture always fills the frame",
        "it changes fov, optical_slant, repeats, size",
        "limited to 10 rows",
        "arXiv:2606.06714",
    ):
        assert words in card


def test_a_card_that_was_edited_is_moved_aside_and_not_lost(tmp_path):
    build_slant(tmp_path, limit=2)
    readme = build_slant(tmp_path, limit=4) / "README.md"
    assert not list(tmp_path.glob("README.edited*"))
    readme.write_text(readme.read_text().replace("## Citation", "Our own words.\n\n## Citation"))
    build_slant(tmp_path)
    (kept,) = tmp_path.glob("README.edited*")
    assert "Our own words." in kept.read_text()


def test_users_words_stay_text(tmp_path):
    scene = {"name": "<img src=x onerror=alert(1)> | [a](https://b.example) `c`\n# d"}
    trompe.build("LOGO", out=tmp_path, recipe="silhouette", size=32, limit=1, scenes=[scene])
    (line,) = (x for x in (tmp_path / "README.md").read_text().splitlines() if "onerror" in x)
    assert line.count("|") == 4
    assert not re.search(r"[<>\[\]`]|://", line)


def test_the_card_lists_the_tones_and_the_least_visibility(tmp_path):
    settings = {"recipe": "silhouette", "size": 32, "limit": 1, "masks": "preset:IN/cat"}
    trompe.build("IN", out=tmp_path, tone="light", min_visibility=0.5, **settings)
    card = (tmp_path / "README.md").read_text()
    assert "| tone of the shapes | light |\n| lowest visibility allowed | 0.5 |\n" in card
    assert "| masks | 4, in 1 class |" in card


def test_a_silhouette_is_captioned_with_its_mask_and_not_with_a_scene():
    [subset] = read_spec(["IN"], {"recipe": "silhouette", "masks": "preset:IN/cat/fa_cat"})
    assert subset.generator.caption(next(subset.rows())) == "cat\ncat/fa_cat"
