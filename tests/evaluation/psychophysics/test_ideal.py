import numpy as np
import pytest
from PIL import Image

from tests.generators.slant.rows import drawn_rows
from trompe.evaluation.psychophysics.cue_weights import fit_cue_weights
from trompe.evaluation.psychophysics.ideal import fold_slant, pair_slants
from trompe.generators.slant.settings import CUES


@pytest.mark.parametrize(
    ("preset", "settings"),
    [
        ("slant", {}),
        ("slant", {"size": 128}),
        ("slant", {"texture": "ellipses"}),
        ("slant", {"texture": {"kind": "dots", "polarity": "light", "contrast": 0.5}}),
        ("slant_controlled", {"size": 336}),
    ],
)
def test_the_signed_slant_of_a_fold_is_read_from_its_pixels(preset, settings):
    for row in drawn_rows(preset, 16, **settings):
        assert fold_slant(row["image"]) == pytest.approx(row["signed_slant"], abs=2)


@pytest.mark.parametrize(
    "settings",
    [
        *({"texture": kind} for kind in ("plaid", "blobs", "voronoi", "noise")),
        {"surface": "hyperbolic"},
        {"surface": "plane", "fov": [5, 30]},
        {"tilt": 90},
        {"projection": "orthographic"},
    ],
)
def test_there_is_no_answer_for_what_is_not_a_fold_of_ellipses_in_perspective(settings):
    assert {fold_slant(row["image"]) for row in drawn_rows("slant", 6, **settings)} == {None}


def test_a_catch_trial_is_flat_and_a_blank_image_has_no_answer():
    (flat,) = drawn_rows("slant", 1, curvature="flat")
    assert fold_slant(Image.fromarray(flat["image"]).convert("RGB")) == 0
    for blank in (np.zeros((64, 64)), np.full((1, 1), 255)):
        assert fold_slant(blank) is pair_slants(blank) is None


@pytest.mark.parametrize("size", [256, 301])
def test_both_slants_of_a_pair_are_read_from_its_pixels(size):
    for row in drawn_rows("slant_pairs", 20, size=size):
        truth = row["left_slant"], row["right_slant"]
        assert pair_slants(row["image"]) == pytest.approx(truth, abs=0.25)


def test_an_observer_of_shape_gives_all_its_weight_to_foreshortening():
    rows = drawn_rows("slant_cues", 30)
    cues = {cue: [row[f"{cue}_slant"] for row in rows] for cue in CUES}
    truth, patterns = ([row[name] for row in rows] for name in ("signed_slant", "pattern_id"))
    found = fit_cue_weights([fold_slant(row["image"]) for row in rows], truth, cues, patterns)
    assert [found.weights[cue].value for cue in CUES] == pytest.approx([0, 1, 0], abs=0.02)
