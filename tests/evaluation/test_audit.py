import re

import pytest

import trompe
from tests.small import SLANT, build_slant
from trompe import InputError
from trompe.cli import main
from trompe.evaluation.audit import audit

SIMPLE = "luminance + element count + borders"


def findings(data, subset=None):
    return {finding.subject: finding for finding in audit(str(data), subset)[1]}


def score(finding):
    return float(re.search(r"\d+\.\d+", finding.result)[0])


def test_the_known_shortcuts_of_the_published_design_are_found(tmp_path):
    found = findings(
        trompe.build("slant", out=tmp_path, workers=0, repeats={"train": 3, "test": 1})
    )
    assert score(found["element count → optical slant"]) > 0.8
    assert score(found["unsigned physical slant → sign"]) == pytest.approx(71, abs=5)
    assert (
        found["element count → optical slant"].flagged
        and found["unsigned physical slant → sign"].flagged
    )
    cue = found["edges by band → sign"]
    assert (cue.group, cue.flagged, score(cue) > 95) == ("cue", False, True)
    assert not any(finding.flagged for finding in found.values() if finding.group == "check")


def test_the_controlled_design_leaves_only_the_one_that_geometry_forces(tmp_path):
    found = findings(trompe.build("slant_controlled", out=tmp_path, workers=0))
    assert score(found[f"{SIMPLE} → sign"]) <= 55
    assert score(found[f"{SIMPLE} → physical slant"]) <= 0.15
    assert [subject for subject, f in found.items() if f.flagged] == [
        "unsigned optical slant → sign"
    ]


def test_duplicates_and_leaks_between_splits_are_found(tmp_path):
    (tmp_path / "dots.csv").write_text("u,v\n0.5,0\n")
    texture = ["dots", {"kind": "dots", "name": "given", "centers": tmp_path / "dots.csv"}]
    found = findings(
        build_slant(tmp_path / "data", texture=texture, repeats={"train": 5, "test": 1})
    )
    repeats, leaks = found["duplicates in train"], found["leakage between train and test"]
    assert (repeats.result, repeats.flagged) == ("32 images", True)
    assert (leaks.result, leaks.flagged) == ("8 images and 1 pattern in both", True)


def test_for_illusions_mask_area_gives_away_a_seen_mask_but_hardly_an_unseen_one(tmp_path):
    trompe.build("IN", out=tmp_path, workers=0, recipe="textured", size=64, scales=1.0, train=0.5)
    found = findings(tmp_path)
    assert (
        score(found["mask area → shape"])
        > 80
        > 30
        > score(found["mask area → shape, unseen masks"])
    )
    assert found["thresholded luminance → shape"].group == "cue"
    assert found["leakage between train and test"].result == "0 images and 0 masks in both"


def test_the_table_is_printed_and_stays_on_the_card_until_the_rows_change(tmp_path, capsys):
    repeats = {"train": 5, "test": 1}
    main(["audit", str(build_slant(tmp_path, repeats=repeats))])
    assert "Cues that are the point of the task\n  central edges → sign" in capsys.readouterr().out
    build_slant(tmp_path, repeats=repeats)
    assert "| cue | central edges → sign |" in (tmp_path / "README.md").read_text()
    assert trompe.verify(tmp_path).ok
    build_slant(tmp_path, repeats=repeats, fov=[*SLANT["fov"], 50])
    assert "central edges" not in (tmp_path / "README.md").read_text()


def test_too_few_rows_to_learn_from_are_refused(tmp_path):
    with pytest.raises(InputError, match="needs 20 patterns"):
        findings(build_slant(tmp_path))
