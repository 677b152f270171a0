import io

import cv2
import numpy as np
import pytest
from PIL import Image

from trompe.generators.png import png


@pytest.mark.parametrize(
    ("shape", "dtype"),
    [((1, 1), "uint8"), ((137, 301), "uint8"), ((40, 23), "uint16"), ((9, 14, 3), "uint8")],
)
def test_pixels_come_back_as_they_were(shape, dtype):
    pixels = np.random.default_rng(0).integers(np.iinfo(dtype).max, size=shape, dtype=dtype)
    for view in (pixels, pixels[::-1, ::2], pixels.swapaxes(0, 1)):
        Image.open(io.BytesIO(png(view))).verify()
        assert np.array_equal(np.asarray(Image.open(io.BytesIO(png(view)))), view)


@pytest.mark.parametrize("size", [64, 128, 129, 256, 700])
def test_a_grey_image_has_the_bytes_that_earlier_releases_gave_it(size):
    noise = np.random.default_rng(0).integers(256, size=(size, size), dtype=np.uint8)
    blobs = cv2.convertScaleAbs(cv2.GaussianBlur(noise, (0, 0), 5) - 127.0, alpha=200)
    unfiltered = [cv2.IMWRITE_PNG_FILTER, cv2.IMWRITE_PNG_FILTER_NONE]
    for pixels in (noise, blobs):
        assert png(pixels) == cv2.imencode(".png", pixels, unfiltered)[1].tobytes()
