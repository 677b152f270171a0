"""The recipes whose shape lies in hue, orientation or alignment."""

from functools import cache
from itertools import pairwise

import cv2
import numpy as np
import pytest

from tests.small import subset
from trompe.generators.illusion.recipes import contour, marks

each_preset = pytest.mark.parametrize("preset", ["IN_plate", "IN_orientation", "IN_contour"])


@cache
def drawn(preset, signal):
    chosen = subset(preset, signal=signal)
    return list(chosen.generator.renderer(False, 1).draw(chosen.sample(16)))


def shrunk(values, side):
    return cv2.resize(values.astype(np.float32), (side, side), interpolation=cv2.INTER_AREA).ravel()


@each_preset
@pytest.mark.parametrize("weights", [(0.299, 0.587, 0.114), (0.2126, 0.7152, 0.0722)])
@pytest.mark.parametrize("side", [32, 64])
def test_the_image_turned_grey_and_shrunk_does_not_follow_the_mask(preset, weights, side):
    for row in drawn(preset, 1.0):
        grey = row["image"] @ np.array(weights) if row["image"].ndim == 3 else row["image"]
        assert abs(np.corrcoef(shrunk(grey, side), shrunk(row["mask"], side))[0, 1]) < 0.1


@each_preset
def test_visibility_rises_with_the_signal_and_needs_the_right_mask(preset):
    generator = subset(preset).generator
    means = [np.mean([row["visibility"] for row in drawn(preset, s)]) for s in generator.signal]
    assert means == sorted(means) and means[-1] > 0.7 > means[0]
    plain = drawn(preset, 1.0)
    wrong = [
        generator.recipe.visibility(row["image"], other["mask"]) for row, other in pairwise(plain)
    ]
    assert np.mean(np.abs(wrong)) < 0.15


def test_neither_hue_is_always_the_figures():
    blue = [row["image"][..., 2].astype(float) for row in drawn("IN_plate", 1.0)]
    bluer = [
        channel[row["mask"] == 0].mean() > channel[row["mask"] == 255].mean()
        for channel, row in zip(blue, drawn("IN_plate", 1.0), strict=True)
    ]
    assert 3 <= sum(bluer) <= 13


@pytest.mark.parametrize("signal", [0.4, 1.0])
def test_strokes_are_as_dense_along_the_outline_as_elsewhere(monkeypatch, signal):
    placed, draw = [], marks.draw_marks
    monkeypatch.setattr(marks, "draw_marks", lambda *a: (placed.append(a[1]), draw(*a)))
    counts, areas = np.zeros(2), np.zeros(2)
    for row, centers in zip(drawn.__wrapped__("IN_contour", signal), placed, strict=True):
        reach = 2 * 512 / contour.Contour(kind="contour").across
        edge = cv2.Canny(row["mask"], 100, 200)
        zones = (cv2.distanceTransform(255 - edge, cv2.DIST_L2, 5) > reach).astype(int)
        zones[:15] = zones[-15:] = zones[:, :15] = zones[:, -15:] = 2
        x, y = centers.astype(int).clip(0, 511).T
        counts += np.bincount(zones[y, x], minlength=3)[:2]
        areas += np.bincount(zones.ravel())[:2]
    near, far = counts / areas
    assert near / far == pytest.approx(1, abs=0.04)
