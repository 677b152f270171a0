from collections import Counter

import cv2
import numpy as np
import pytest
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from tests.generators.slant.rows import drawn_rows
from tests.small import subset
from trompe import InputError


def shortcuts(window):
    """Mean luminance, the number and mean area of the dots, and the luminance of each border."""
    dark = window < (int(window.min()) + int(window.max())) / 2
    count = cv2.connectedComponents(dark.astype(np.uint8), connectivity=4)[0] - 1
    borders = window[:8], window[-8:], window[:, :8], window[:, -8:]
    return np.array([window.mean(), count, dark.sum() / count, *(b.mean() for b in borders)])


def shortcut_scores(rows):
    """The accuracy of each shortcut's better direction, and of two classifiers on all of them."""
    x = np.array([shortcuts(r["image"][:, 132:]) - shortcuts(r["image"][:, :124]) for r in rows])
    right = np.array([row["steeper"] == "right" for row in rows])
    alone = 0.5 + np.abs((np.sign(x) * (2 * right - 1)[:, None]).mean(0)) / 2
    groups = [row["pattern_id"] for row in rows]
    models = (
        make_pipeline(StandardScaler(), LogisticRegression()),
        ExtraTreesClassifier(30, min_samples_leaf=5, random_state=0),
    )
    return [
        *alone,
        *(cross_val_score(m, x, right, groups=groups, cv=GroupKFold(4)).mean() for m in models),
    ]


def test_brightness_count_size_and_borders_do_not_tell_the_steeper_side():
    assert max(shortcut_scores(drawn_rows("slant_pairs", 840))) <= 0.55


def test_the_same_measures_find_a_side_that_is_darker():
    rows = drawn_rows("slant_pairs", 60)
    for row in rows:
        row["image"][:, :124] //= 2 if row["steeper"] == "left" else 1
        row["image"][:, 132:] //= 2 if row["steeper"] == "right" else 1
    assert shortcut_scores(rows)[0] > 0.9


@pytest.mark.parametrize("limit", [1, 7, 20, 61, 333])
def test_any_limit_balances_the_sides_within_each_condition(limit):
    rows = list(subset("slant_pairs", limit=limit).plans()["test"])
    counts = Counter((row["difference"], row["reference_slant"], row["steeper"]) for row in rows)
    assert all(
        n == counts[d, r, "left"] == counts[d, r, "right"] for (d, r, _), n in counts.items()
    )
    for row in rows:
        signed = row["right_slant"] - row["left_slant"]
        assert signed == pytest.approx(row["difference"] * (1 if row["steeper"] == "right" else -1))
        assert row["right_slant"] + row["left_slant"] == pytest.approx(2 * row["reference_slant"])


def test_adding_a_level_keeps_the_other_rows_and_a_new_look_changes_their_keys():
    def keys(**settings):
        return {
            row["key"]
            for row in subset("slant_pairs", repeats={"train": 1, "test": 1}, **settings).rows()
        }

    assert keys(difference=[2]) < keys(difference=[2, 3])
    assert not keys(difference=[2]) & keys(difference=[2], count=80)


@pytest.mark.parametrize("size", [16, 33, 224])
def test_a_pair_is_square_with_a_grey_gap_in_its_middle(size):
    image = drawn_rows("slant_pairs", 2, size=size)[0]["image"]
    gap = (image == 128).all(0)
    assert image.shape == (size, size)
    assert gap[size // 2]
    assert np.array_equal(gap, gap[::-1])


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"reference_slant": 10}, "at least 15"),
        ({"reference_slant": 60}, "at 75°.*edge-on"),
        ({"dot_grey": 200}, "darker"),
        ({"repeats": {"train": 0, "test": 0}}, "no split"),
    ],
)
def test_a_pair_that_cannot_be_shown_is_refused(settings, words):
    with pytest.raises(InputError, match=words):
        subset("slant_pairs", **settings)
