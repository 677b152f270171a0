"""The steps that make one image: crop, rearrange, stitch and shade.

The patch search turns the smallest difference in its input into a different picture. So its input
is computed in integers, or in float64 and then rounded, which every processor does identically.
"""

import numpy as np
from PIL import Image

from trompe.generators.base import Pixels
from trompe.generators.illusion.layout import resized
from trompe.generators.illusion.recipes.photo.crop import Crop
from trompe.generators.illusion.recipes.photo.rearrange import rearrange, stitch
from trompe.generators.illusion.recipes.photo.shade import shade
from trompe.generators.illusion.recipes.photo.target import Target

# The signal with which a control forms its random blotches, if it has none of its own.
CONTROL_SIGNAL = 0.5


def hide(photo: Image.Image, control: Pixels, signal: float, rng: np.random.Generator) -> Pixels:
    """An RGB image of the control image's size, whose luminance follows it.

    Args:
        photo: The scene, in RGB.
        control: Dark where the image should be dark. If it is blank, random blotches take the
            place of a shape, so that the image has been through the same steps as any other.
        signal: The visibility to reach, from 0 to 1.
        rng: Chooses the crop, and drives the search.
    """
    crop = Crop.choose(photo, rng)
    is_blank = control.min() == control.max()
    target = Target.blotches(rng) if is_blank else Target.of(control)
    signal = signal or CONTROL_SIGNAL
    source, field = rearrange(crop, target, signal, len(control), rng)
    return resized(shade(*stitch(source, field), target, signal), len(control))
