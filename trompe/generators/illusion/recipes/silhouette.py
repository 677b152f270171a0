"""The control for every illusion: its bare mask."""

from typing import ClassVar, Literal

from trompe.dataset.columns import Row
from trompe.generators.base import Pixels
from trompe.generators.illusion.recipes.base import Painter, RowPainter, SubsetSettings
from trompe.generators.illusion.recipes.published import PublishedDesign
from trompe.io.hardware import WorkerRequirements
from trompe.registry import register


@register
class Silhouette(PublishedDesign):
    kind: Literal["silhouette"]

    about: ClassVar[str] = (
        "**Bare silhouettes,** a control for shapes hidden in scenes. Each image is the mask "
        "alone, with the `id` that the same mask, scene and scale have in an illusion of the same "
        "seed. The scene and scale are not in the picture."
    )
    bytes_per_pixel: ClassVar[float] = 0

    def requirements(self, size: int) -> WorkerRequirements:
        return WorkerRequirements("none", min(200, 2**26 // size**2), timeout_s=600)

    def caption(self, row: Row) -> str:
        return str(row["mask_id"])  # the scene and scale are not in the picture

    def painter(self, settings: SubsetSettings, gpu: bool, rows: int) -> Painter:
        return RowPainter(lambda row, control, rng: control)

    def visibility(self, picture: Pixels, control: Pixels) -> float:
        return 1.0
