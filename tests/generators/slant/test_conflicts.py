import numpy as np
import pytest

from tests.generators.slant.rows import drawn_rows
from tests.small import subset
from trompe import InputError
from trompe.generators.slant.settings import CUES


def cue_slants(rows):
    return np.abs([[row[f"{cue}_slant"] for cue in CUES] for row in rows])


def correlations(rows, values):
    """Of the values with each cue's slant, and with the conflict between each two cues."""
    slants = cue_slants(rows)
    return np.corrcoef(values, np.hstack([slants, slants - np.roll(slants, 1, axis=1)]).T)[0, 1:]


def test_brightness_follows_no_cue_and_no_conflict():
    rows = drawn_rows("slant_cues", 200, size=64)
    luminance = [row["image"].mean() for row in rows]
    assert np.abs(correlations(rows, luminance)).max() < 0.03
    assert abs(np.corrcoef(luminance, [row["signed_slant"] for row in rows])[0, 1]) < 0.2


def test_image_coverage_is_met_however_strong_the_conflict():
    settings = {"size": 128, "conflict": 15, "image_coverage": 0.15}
    coverage = [1 - row["image"].mean() / 255 for row in drawn_rows("slant_cues", 30, **settings)]
    assert coverage == pytest.approx([0.15] * 30, abs=0.005)


def test_each_cue_departs_from_the_surface_by_a_small_draw_of_its_own():
    rows = list(subset("slant_cues").plans()["test"])
    offsets = cue_slants(rows) - [[row["physical_slant"]] for row in rows]
    assert np.abs(offsets).max(0) == pytest.approx([7] * 3, abs=0.1)
    assert np.corrcoef(offsets.T) == pytest.approx(np.eye(3), abs=0.12)
    assert all(row[f"{cue}_slant"] * row["signed_slant"] > 0 for row in rows for cue in CUES)


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"cues": {"size": 30}}, "remove one"),
        ({"optical_slant": 40}, "needs a physical_slant"),
        ({"conflict": 30}, "always larger"),
        ({"conflict": 27}, "edge-on"),
        ({"texture": "plaid"}, "conflict needs elements"),
    ],
)
def test_a_conflict_that_cannot_be_shown_is_refused(settings, words):
    with pytest.raises(InputError, match=words):
        subset("slant_cues", **settings)
