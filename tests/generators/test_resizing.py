import numpy as np
import pytest
from PIL import Image

from trompe.generators.resizing import resized


@pytest.mark.parametrize("mode", ["L", "RGB", "RGBA"])
def test_resizing_gives_exactly_the_pixels_of_pillow(mode):
    rng = np.random.default_rng(0)
    sizes = [((1, 1), (9, 9)), ((3, 700), (4, 1024)), ((1, 1500), (1, 1024)), ((900, 2), (1024, 2))]
    sizes += [((5, 1300), (4, 1024)), ((40, 40), (10, 10)), ((39, 39), (10, 10))]
    for old, new in sizes + rng.integers(1, 90, (100, 2, 2)).tolist():
        image = Image.frombytes(mode, old, rng.bytes(old[0] * old[1] * len(mode)))
        expected = image.resize(new, Image.Resampling.BICUBIC, reducing_gap=2)
        assert resized(image, tuple(new)) == expected, (old, new)
