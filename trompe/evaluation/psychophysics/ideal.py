"""An observer that reads slant from the shapes of a texture's elements, given only pixels.

Take a plane of slant s that recedes along x. A circle on it is seen at (x, y) with a width of
cos s + g x times its height, and with a shear of g y. The gradient g depends on the field of view
and its sign says which end is nearer, so fitting both cos s and g needs no knowledge of the camera.

The elements must be circles, or ellipses of one shape that point in all directions. Ellipses that
all lie along the slant can give exactly the image of circles at another slant, and are read so.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image
from scipy.optimize import least_squares

from trompe.evaluation.psychophysics.elements import Ellipses, Floats, find_ellipses

MIN_ELEMENTS = 8
SHAPE_ERROR, AREA_ERROR = 0.003, 1.2
"""An element's shape is measured to within this share, plus this many pixels over its area."""
MIN_FITTING = 0.75
"""The share of elements that must fit so well. One face alone would be half."""
MAX_ALIGNMENT = 0.5
"""Of ellipses on the surface: 0 if they point in all directions, and 1 if in the same one."""
MIN_ASPECT = 1.1
"""Circles on a surface of another shape can pass for ellipses that are rounder than this."""
MAX_ERROR = 3.0
"""Degrees. There is no answer if two standard errors of the fit move the slant by more."""
FLAT = 4.0
"""Degrees. A surface with no perspective and less slant than this faces the viewer."""


class PlaneFit(NamedTuple):
    cosine: float
    gradient: float
    cosine_error: float
    gradient_error: float

    @property
    def slant(self) -> float:
        return _degrees(self.cosine)


def fold_slant(image: Image.Image | ArrayLike) -> float | None:
    """Estimates the slant of two flat faces that meet in an upright fold in the image's middle.

    Args:
        image: A PIL image or an array of bytes, grey or RGB.

    Returns:
        The physical slant in degrees, negative if concave. None if the texture has no separate
        ellipses, if they don't fit such a fold, or if there is no perspective to tell the sign.

    Example:
        >>> fold_slant(row["image"])
        -47.46
    """
    grey = _grey(image)
    for dark_on_light in (grey, 255 - grey):
        found = find_ellipses(dark_on_light)
        found = found.where(np.abs(found.x) > 2 * np.sqrt(found.xx))  # the fold bends the others
        # Each face is the mirror image of the other.
        fit = _fit_plane(found._replace(x=np.abs(found.x), xy=found.xy * np.sign(found.x)))
        if fit and abs(fit.gradient) > 4 * fit.gradient_error:
            return math.copysign(fit.slant, -fit.gradient)
        if fit and fit.slant < FLAT:
            return 0.0
    return None


def pair_slants(image: Image.Image | ArrayLike) -> tuple[float, float] | None:
    """Estimates the slants of the two planes in an image of `slant_pairs`.

    Args:
        image: A PIL image or an array of bytes, grey or RGB.

    Returns:
        The left and the right slant in degrees, or None if either side can't be read.

    Example:
        >>> left, right = pair_slants(row["image"])
        >>> "left" if left > right else "right"
    """
    grey = _grey(image)
    middle = grey.shape[1] // 2
    (textured,) = np.nonzero((grey[:, :middle] != grey[0, middle]).any(0))
    if not len(textured):
        return None
    width = textured[-1] + 1
    # The planes recede upward, so x must run along the image's columns.
    windows = (np.ascontiguousarray(side.T) for side in (grey[:, :width], grey[:, -width:]))
    left, right = (_fit_plane(find_ellipses(window)) for window in windows)
    return (left.slant, right.slant) if left and right else None


def _fit_plane(found: Ellipses) -> PlaneFit | None:
    if len(found.x) < MIN_ELEMENTS:
        return None
    size = np.sqrt(found.xx * found.yy - found.xy**2)
    scale = np.hypot(found.x, found.y).max()
    shapes = found.x / scale, found.y / scale, found.xx / size, found.xy / size
    tolerance = SHAPE_ERROR + AREA_ERROR / (4 * np.pi * size)
    fit, misfits = _fit_circles(*shapes)
    if np.mean(misfits <= tolerance) < MIN_FITTING:
        fit, misfits = _fit_ellipses(*shapes, start=fit)
    if np.mean(misfits <= tolerance) < MIN_FITTING:
        return None
    least, most = (fit.cosine + sign * 2 * fit.cosine_error for sign in (-1, 1))
    precise = _degrees(least) - _degrees(most) < 2 * MAX_ERROR
    return fit if precise and 0 < fit.cosine < 1.005 else None


def _fit_circles(x: Floats, y: Floats, width: Floats, shear: Floats) -> tuple[PlaneFit, Floats]:
    """Least squares, reweighted so that elements which a neighbour touches count for little."""
    design = np.column_stack([np.repeat([1.0, 0.0], len(x)), np.concatenate([x, y])])
    seen = np.concatenate([width, shear])
    weights = np.ones(len(seen))
    for _ in range(8):
        inverse = np.linalg.pinv((design.T * weights) @ design, hermitian=True)
        solution = inverse @ design.T @ (weights * seen)
        residuals = seen - design @ solution
        spread = _spread(residuals)
        weights = 1 / (1 + (residuals / (2 * spread)) ** 2)
    errors = spread * np.sqrt(np.diag(inverse))
    misfits = np.hypot(*residuals.reshape(2, -1)) / width
    return PlaneFit(*solution.tolist(), *errors.tolist()), misfits


def _fit_ellipses(
    x: Floats, y: Floats, width: Floats, shear: Floats, start: PlaneFit
) -> tuple[PlaneFit, Floats]:
    """Finds the plane on which all the elements would be equally elongated."""

    def elongation(cosine: float, gradient: float) -> NDArray[np.complex128]:
        """On the plane: sinh(log(length / width)), at twice the angle of the long axis."""
        circle_width = np.maximum(cosine + gradient * x, 0.01)
        xx = width / circle_width
        xy = shear - xx * gradient * y
        return np.asarray((xx - (1 + xy**2) / xx) / 2 + 1j * xy)

    def residuals(guess: Floats) -> Floats:
        return np.asarray(np.arcsinh(np.abs(elongation(*guess[:2]))) - guess[2])

    first = [start.cosine, start.gradient, 0.0]
    first[2] = float(np.median(residuals(np.array(first))))
    found = least_squares(residuals, first, loss="soft_l1", f_scale=0.01, xtol=1e-4, max_nfev=20)
    errors = _spread(found.fun) * np.sqrt(np.diag(np.linalg.pinv(found.jac.T @ found.jac)))
    alignment = abs(np.exp(1j * np.angle(elongation(*found.x[:2]))).mean())
    isotropic_ellipses = alignment < MAX_ALIGNMENT and found.x[2] > math.log(MIN_ASPECT)
    misfits = np.abs(found.fun) + (0 if isotropic_ellipses else math.inf)
    return PlaneFit(*found.x[:2].tolist(), *errors[:2].tolist()), misfits


def _spread(residuals: Floats) -> float:
    """A standard deviation that ignores outliers."""
    return 1.48 * float(np.median(np.abs(residuals))) + 1e-4


def _degrees(cosine: float) -> float:
    return math.degrees(math.acos(min(max(cosine, 0), 1)))


def _grey(image: Image.Image | ArrayLike) -> NDArray[np.uint8]:
    pixels = np.asarray(image, np.uint8)
    return pixels if pixels.ndim == 2 else np.ascontiguousarray(pixels[..., 1])
