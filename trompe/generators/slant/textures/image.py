"""The user's picture, in grey, mirrored at its edges."""

import io
from functools import cached_property
from typing import Annotated, Literal

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from pydantic import BeforeValidator, Field

from trompe.generators.images import on_white, stored_picture
from trompe.generators.png import png
from trompe.generators.settings import Asset, StoredAsset, path_of
from trompe.generators.slant.patterns import Raster
from trompe.generators.slant.textures.base import Orientation, Texture
from trompe.generators.slant.view import VisibleExtent
from trompe.registry import register


def _grey_copy(file: object) -> Asset:
    return stored_picture(file) or Asset(
        png(np.asarray(on_white(path_of(file)).convert("L"))), ".png"
    )


@register
class ImageTexture(Texture):
    kind: Literal["image"] = "image"
    file: Annotated[StoredAsset, BeforeValidator(_grey_copy)]
    """The picture."""
    size: float = Field(2.5, ge=0.2, le=20)
    """The length of its longer side."""
    orientation: Orientation = 0.0
    """Degrees by which the pattern is turned anticlockwise."""

    def pattern(
        self, rng: np.random.Generator, extent: VisibleExtent, **condition: float
    ) -> Raster:
        height, width = np.array(self._grey.shape) * self.size / max(self._grey.shape)
        u, v = rng.uniform(0, 2 * self.size, 2)
        return Raster(self._grey, (width, height), False, self.orientation, (u, v))

    @cached_property
    def _grey(self) -> NDArray[np.float32]:
        levels = np.asarray(Image.open(io.BytesIO(self.file.content)).convert("L"))
        return np.asarray(levels / 255, np.float32)
