import numpy as np
import pytest
from datasets import load_dataset
from PIL import Image

from tests.generators.illusion.silhouettes import FEW, build
from tests.small import SHARED, record, rows, subset
from trompe import InputError, TrompeError
from trompe.generators.illusion.masks import reading
from trompe.generators.illusion.recipes.base import Recipe, RowPainter
from trompe.generators.illusion.recipes.silhouette import Silhouette
from trompe.generators.illusion.visibility import visibility

PAIRS = SHARED / "real-illusions" / "pairs"


@pytest.mark.skipif(not PAIRS.is_dir(), reason="no published images here")
def test_visibility_tells_the_right_mask_of_a_real_illusion_from_a_wrong_one():
    names = ("car", "face", "nike")
    for name in names:
        picture = np.asarray(Image.open(PAIRS / f"{name}.jpg").convert("RGB"))
        for other in names:
            seen = visibility(picture, reading.read_mask(PAIRS / f"{other}-mask.png"))
            assert seen > 0.5 if other == name else seen < 0.15


@pytest.fixture
def spoil(monkeypatch):
    """The first row's attempts come out as listed, and after them well."""
    victim = next(subset("IN", **FEW).rows())
    outcomes, seeds_seen = [], []

    def paint(_, planned, controls, seeds):
        for row, control, seed in zip(planned, controls, seeds, strict=True):
            fault = None
            if row["id"] == victim["id"]:
                seeds_seen.append(seed)
                number = list(dict.fromkeys(seeds_seen)).index(seed)
                fault = outcomes[number] if number < len(outcomes) else None
            yield (255 - control, None) if fault == "faint" else (control.copy(), fault)

    monkeypatch.setattr(RowPainter, "paint", paint)
    monkeypatch.setattr(Silhouette, "visibility", Recipe.visibility)
    return victim, outcomes, seeds_seen


def test_each_is_redrawn_with_the_next_seed_and_counted_on_the_card(tmp_path, spoil):
    victim, outcomes, seeds = spoil
    outcomes += ["NaN", "faint"]
    first, *others = rows(build(tmp_path, min_visibility=0.3, reject=victim["id"], **FEW), "IN")
    assert first["redrawn_for"] == "NaN; below min_visibility; listed in reject"
    assert (first["id"], first["attempt"], first["visibility"]) == (victim["id"], 3, 1)
    assert (seeds[0], len(set(seeds)), seeds[-1]) == (victim["seed"], 4, first["seed"])
    assert [row["attempt"] for row in others] == [0, 0, 0]
    assert (
        "1 NaN, 1 below min_visibility, 1 listed in reject" in (tmp_path / "README.md").read_text()
    )


def test_rejecting_a_finished_row_redraws_only_that(tmp_path, spoil, drawn):
    build(tmp_path, **FEW)
    build(tmp_path, reject=spoil[0]["id"], overwrite=True, **FEW)
    assert drawn[4:] == [spoil[0]["id"]]


def test_a_row_out_of_tries_fails_by_id_or_is_dropped_until_it_gets_more(tmp_path, spoil, drawn):
    victim, outcomes, _ = spoil
    outcomes += ["all black"] * 3
    with pytest.raises(TrompeError, match=f"{victim['id']}: all black, in all 2 of its tries"):
        build(tmp_path, tries=2, **FEW)
    build(tmp_path, tries=2, drop_bad=True, **FEW)
    assert len(load_dataset(str(tmp_path), "IN", split="test")) == 3
    assert list(record(tmp_path, "IN")["dropped"]) == [victim["id"]]
    assert "were dropped,** 1 in all" in (tmp_path / "README.md").read_text()
    build(tmp_path, tries=2, drop_bad=True, **FEW | {"scales": [1.0, 2.0]})
    assert drawn.count(victim["id"]) == 2
    assert len(rows(build(tmp_path, tries=4, **FEW | {"scales": [1.0, 2.0]}), "IN")) == 8


def test_fewer_tries_do_not_keep_a_row_that_needed_more(tmp_path, spoil):
    spoil[1].append("NaN")
    build(tmp_path, **FEW)
    with pytest.raises(InputError, match="delete 1 finished row"):
        build(tmp_path, tries=1, **FEW)


def test_a_mistyped_id_in_reject_is_pointed_out(tmp_path, capsys):
    build(tmp_path, reject="f00", dry_run=True, **FEW)
    assert "names 'f00', which is the id of no row" in capsys.readouterr().out


def test_a_subset_with_every_row_dropped_is_not_finished(tmp_path, spoil):
    spoil[1].append("NaN")
    with pytest.raises(TrompeError, match="Every row of IN's test split was dropped"):
        build(tmp_path, tries=1, drop_bad=True, **FEW | {"masks": "preset:IN/cat/fa_cat"})
