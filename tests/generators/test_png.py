import io

import numpy as np
import pytest
from PIL import Image

from trompe.generators.png import input_png, row_png


@pytest.mark.parametrize("encode", [row_png, input_png])
@pytest.mark.parametrize(
    ("shape", "dtype"),
    [((1, 1), "uint8"), ((37, 301), "uint8"), ((40, 23), "uint16"), ((9, 14, 3), "uint8")],
)
def test_pixels_come_back_as_they_were(encode, shape, dtype):
    pixels = np.random.default_rng(0).integers(np.iinfo(dtype).max, size=shape, dtype=dtype)
    for view in (pixels, pixels[::-1, ::2], pixels.swapaxes(0, 1)):
        Image.open(io.BytesIO(encode(view))).verify()
        assert np.array_equal(np.asarray(Image.open(io.BytesIO(encode(view)))), view)
