"""Scaling contrast, and a model that predicts people's judgements from it. Angles are in degrees.

The measure is that of Todd, Thaler and Dijkstra (2005). The model's form is ours. It is fitted to
means read from their figures, and its predictions are not data from people.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import optimize, special

from trompe.evaluation.psychophysics.elements import Floats


def scaling_contrast(optical_slant: ArrayLike, fov: ArrayLike) -> Floats:
    """(largest − smallest) / (largest + smallest) of the elements' lengths in visual angle.

    Args:
        optical_slant: Of a face of a centred fold, as in the column of that name.
        fov: The field of view, or 0 for an orthographic image.

    Returns:
        A contrast from 0 to 1, which is the same for a concave and a convex fold.

    Example:
        >>> scaling_contrast(45, 20).round(3)
        0.087
    """
    slant, reach = np.radians(np.asarray(optical_slant, float)), np.radians(np.asarray(fov) / 4)
    # A length goes with 1 / distance, and so with the cosine of the slant at which it is seen.
    largest, smallest = np.cos(np.maximum(slant - reach, 0)), np.cos(slant + reach)
    return np.asarray((largest - smallest) / (largest + smallest))


class ScalingModel(NamedTuple):
    """What `fit_scaling_model` returns."""

    intercept: float
    slant_slope: float
    contrast_slope: float
    threshold: float
    """The scaling contrast at which the sign is right 75% of the time."""
    exponent: float

    def judged_slant(self, physical_slant: ArrayLike, contrast: ArrayLike) -> Floats:
        """The unsigned slant that the model reports, from 0 to 90."""
        judged = _slant_terms(physical_slant, contrast) @ np.array(self[:3])
        return np.asarray(np.clip(judged, 0, 90))

    def sign_accuracy(self, contrast: ArrayLike) -> Floats:
        """How often the model tells concave from convex, from 0.5 to 1."""
        return _sign_accuracy(contrast, self.threshold, self.exponent)


def fit_scaling_model(people: Any) -> ScalingModel:
    """Fits judged slant to physical slant and √contrast, and the sign's accuracy to contrast.

    Args:
        people: A table such as todd2005.csv, with the columns fov, optical_slant, sign_correct,
            judged_concave and judged_convex.

    Returns:
        The fitted model.

    Example:
        >>> model = fit_scaling_model(pd.read_csv("todd2005.csv"))
        >>> model.judged_slant(50, scaling_contrast(45, 20))
    """
    optical, fov = (np.asarray(people[name], float) for name in ("optical_slant", "fov"))
    contrast = scaling_contrast(optical, fov)
    terms = np.vstack([_slant_terms(optical + sign * fov / 4, contrast) for sign in (1, -1)])
    judged = np.concatenate([people["judged_concave"], people["judged_convex"]])
    slopes = np.linalg.lstsq(terms, judged, rcond=None)[0]
    curve = optimize.curve_fit(
        _sign_accuracy, contrast, people["sign_correct"], (0.05, 1), bounds=(1e-6, 10)
    )[0]
    return ScalingModel(*slopes.tolist(), *curve.tolist())


def _slant_terms(physical_slant: ArrayLike, contrast: ArrayLike) -> Floats:
    return np.stack(np.broadcast_arrays(1.0, physical_slant, np.sqrt(contrast)), axis=-1)


def _sign_accuracy(contrast: ArrayLike, threshold: float, exponent: float) -> Floats:
    strength = (np.asarray(contrast, float) / threshold) ** exponent
    return np.asarray(special.ndtr(special.ndtri(0.75) * strength))
