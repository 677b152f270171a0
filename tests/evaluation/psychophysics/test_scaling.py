from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import trompe
from trompe.evaluation.psychophysics.scaling import fit_scaling_model, scaling_contrast


@pytest.mark.parametrize(("optical", "fov"), [(25, 5), (45, 20), (60, 60), (5, 60)])
@pytest.mark.parametrize("concave", [True, False])
def test_scaling_contrast_is_that_of_the_distances_to_a_face(optical, fov, concave):
    slope = np.tan(np.radians(optical + fov / 4 if concave else fov / 4 - optical))
    rays = np.radians(np.linspace(0, fov / 2, 2001))
    # The face passes through (0, 1), and its depth falls by `slope` for each unit across.
    lengths = np.cos(rays) + slope * np.sin(rays)
    expected = np.ptp(lengths) / (lengths.max() + lengths.min())
    assert scaling_contrast(optical, fov) == pytest.approx(expected, abs=1e-6)


def test_the_scaling_model_fits_the_judgements_of_people():
    people = pd.read_csv(next(Path(trompe.__file__).parent.rglob("todd2005.csv")))
    model, contrast = fit_scaling_model(people), scaling_contrast(people.optical_slant, people.fov)
    for name, sign in (("judged_concave", 1), ("judged_convex", -1)):
        judged = model.judged_slant(people.optical_slant + sign * people.fov / 4, contrast)
        assert np.sqrt(np.mean((judged - people[name]) ** 2)) < 4.5
    assert np.abs(model.sign_accuracy(contrast) - people.sign_correct).mean() < 0.03
    assert model.sign_accuracy([0, model.threshold]) == pytest.approx([0.5, 0.75])
    assert model.threshold == pytest.approx(0.04, abs=0.01)
