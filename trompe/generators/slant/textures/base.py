"""What a texture is, and the parts that several share."""

import math
from abc import abstractmethod
from collections.abc import Callable, Collection
from functools import cache
from typing import Annotated, Any, ClassVar, Literal

import cv2
import numpy as np
from numpy.typing import NDArray
from pydantic import BeforeValidator, Field, SerializeAsAny

from trompe.dataset.columns import Column
from trompe.generators.base import Pixels
from trompe.generators.settings import Part
from trompe.generators.slant.patterns import Pattern
from trompe.generators.slant.surfaces import Floats
from trompe.generators.slant.view import VisibleExtent
from trompe.io.collector import collector_paused
from trompe.io.hashing import digest
from trompe.registry import Registry

Radius = Annotated[float, Field(ge=0.005, le=0.5)]
Size = Annotated[float, Field(ge=0.02, le=2)]
Spread = Annotated[float, Field(ge=0, le=0.6)]
Coverage = Annotated[float, Field(ge=0.05, le=0.8)]
Orientation = Annotated[float, Field(ge=-360, le=360)]

# Random placement jams at 0.547, and the published stimuli stop here.
DENSEST = 0.51
MAX_DISCS = 200_000
# A raster that would need more is mirrored instead.
MAX_TEXELS = 2048


TEXTURES: Registry["Texture"] = Registry("texture", "generators/slant/textures/*")


class Texture(Part):
    """A pattern that works on every slanted surface, and in the `textured` recipe.

    A subclass gives its `kind`, its settings as fields, and `pattern`. Lengths are on the sheet,
    where a face is 1 wide. Orientations are degrees anticlockwise.
    """

    registry: ClassVar[Registry[Any]] = TEXTURES

    kind: str
    name: str | None = Field(None, min_length=1, max_length=100)
    """Tells two textures of one kind apart."""
    contrast: float = Field(1.0, gt=0, le=1)
    """1 is black on white, and less is nearer mid-grey."""
    polarity: Literal["dark", "light"] = "dark"
    """Whether the pattern is dark on light, or light on dark."""

    has_elements: ClassVar[bool] = False

    @property
    def label(self) -> str:
        return self.name or self.kind

    @abstractmethod
    def pattern(
        self, rng: np.random.Generator, extent: VisibleExtent, **condition: float
    ) -> Pattern:
        """One pattern, black on white.

        Args:
            rng: The source of all its randomness, so that a seed gives the same pattern again.
            extent: What the camera sees. The pattern must cover |u| ≤ extent.u and |v| ≤ extent.v.
            condition: The row's level of each of `factors`.

        Returns:
            A `trompe.Raster` or `trompe.Elements`.
        """

    def factors(self) -> list[Column]:
        """The settings that are lists of levels. Each is a column and an argument of `pattern`."""
        return []

    def look(self, exclude: Collection[str] = ()) -> str:
        """Leaves out defaults, so that a setting added in a later release changes no key."""
        changed = self.model_dump(mode="json", exclude=set(exclude), exclude_defaults=True)
        return digest(self.kind, changed)

    def given_pattern(self) -> str | None:
        """A name for the pattern, if it is the same whatever the seed."""
        return None

    def elements_for(self, extent: VisibleExtent) -> float:
        """Roughly how many elements a pattern would have."""
        return 0

    def fits_view(self) -> bool:
        """Whether the pattern depends on the area in view, so that a pair can't share one."""
        return False

    def toned(self, image: Pixels) -> Pixels:
        """A drawing of the pattern, with this texture's contrast and polarity."""
        gain = self.contrast if self.polarity == "dark" else -self.contrast
        if gain == 1:
            return image
        return np.asarray(cv2.convertScaleAbs(image, alpha=gain, beta=127.5 * (1 - gain)), np.uint8)


AnyTexture = Annotated[SerializeAsAny[Texture], BeforeValidator(Texture.by_kind)]


def random_discs(
    rng: np.random.Generator, extent: VisibleExtent, radius: float, spread: float, coverage: float
) -> tuple[Floats, Floats]:
    """The centres and radii of discs that don't overlap."""
    # They are packed on a torus, which has no edge to thin or crowd them. Its seam lies out of
    # view by the largest radius, so nothing is seen twice.
    largest = radius * (1 + spread)
    width, height = (2 * max(reach + largest, 2 * largest) for reach in (extent.u, extent.v))
    expected = coverage * width * height / (math.pi * radius**2 * (1 + spread**2 / 3))
    radii = radius * np.sort(rng.uniform(1 - spread, 1 + spread, max(1, round(expected))))[::-1]
    centers = _packer()(rng.integers(2**63), radii, width, height)
    return centers - (width / 2, height / 2), radii[: len(centers)]


@cache
def _packer() -> Callable[..., Floats]:
    """numba is slow to import and to load its cache, so this waits for the first pattern."""
    with collector_paused():
        from trompe.generators.slant.packing import pack_discs

        pack_discs(0, np.ones(1), 4.0, 4.0)
    return pack_discs  # type: ignore[no-any-return]


def grid(extent: VisibleExtent, texel: float) -> tuple[tuple[int, int], tuple[float, float]]:
    """The rows and columns of a raster that covers what is visible, and its span."""
    # In sizes that Fourier transforms are quick at.
    columns, rows = (
        min(cv2.getOptimalDFTSize(math.ceil(2 * reach / texel) + 2), MAX_TEXELS)
        for reach in (extent.u, extent.v)
    )
    return (rows, columns), (columns * texel, rows * texel)


def as_grey(field: NDArray[np.floating]) -> NDArray[np.float32]:
    """Mid-grey on average, with black and white 2.5 standard deviations away."""
    return np.asarray(np.clip(0.5 + (field - field.mean()) / (5 * field.std()), 0, 1), np.float32)


def as_outline(field: NDArray[np.floating], coverage: float) -> NDArray[np.float32]:
    """Negative over that share of its area."""
    return np.asarray(field - np.quantile(field[::3, ::3], coverage), np.float32)
