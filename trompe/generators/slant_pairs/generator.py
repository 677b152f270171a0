"""The rows and columns of `slant_pairs`."""

from collections.abc import Sequence
from typing import Any, ClassVar

from trompe.dataset.columns import ID, KEY, Column, Row
from trompe.generators.base import Renderer
from trompe.generators.plan import Plan
from trompe.generators.slant.gl.context import check_gpu
from trompe.generators.slant_pairs.renderer import PairRenderer
from trompe.generators.slant_pairs.settings import SIDES, PairSettings
from trompe.io.hardware import WorkerRequirements
from trompe.io.hashing import derive_seed, digest
from trompe.registry import register

ANGLES = {
    "left_slant": "Degrees between the left plane and the picture plane.",
    "right_slant": "Degrees between the right plane and the picture plane.",
    "reference_slant": "Degrees. The mean of the two slants.",
    "difference": "Degrees between the two slants, unsigned.",
    "fov": "Degrees, from the top of the image to the bottom.",
}


@register
class SlantPairs(PairSettings):
    kind: ClassVar[str] = "slant_pairs"

    def columns(self) -> list[Column]:
        pixels = f"{self.size} × {self.size} px, grey."
        shared = "Shared by the two rows that swap slants and keep each side's count and greys."
        return [
            ID,
            Column(name="image", type="image", meaning=pixels, drawn=True),
            Column(name="steeper", type="class", classes=[*SIDES], meaning="The steeper side."),
            *(Column(name=name, type="float64", meaning=text) for name, text in ANGLES.items()),
            Column(name="pattern_id", type="string", meaning=shared),
            Column(name="seed", type="int64", meaning="The seed of those two rows."),
            KEY,
        ]

    def splits(self) -> dict[str, int]:
        return {split: repeats for split, repeats in self.repeats if repeats}

    def plan(self, seed: int, split: str, repeats: int, limit: int | None = None) -> Plan:
        appearance = self.model_dump(exclude={"reference_slant", "difference", "repeats"})
        look = digest(self.kind, self.drawing_version, appearance)

        def trial(levels: Sequence[Any], repeat: int) -> list[Row]:
            difference, reference = map(float, levels)
            pair_seed = derive_seed(seed, self.kind, split, repeat, reference, difference)
            # Rounded, or 20.4 and 20.400000000000002 would be two levels.
            low, high = (round(reference + half * difference, 9) for half in (-0.5, 0.5))
            return [
                {
                    "id": digest("id", pair_seed, steeper)[:20],
                    "key": digest(look, pair_seed, steeper),
                    "steeper": steeper,
                    **{f"{side}_slant": high if side == steeper else low for side in SIDES},
                    "reference_slant": reference,
                    "difference": difference,
                    "fov": self.fov,
                    "pattern_id": digest("pattern", pair_seed)[:16],
                    "seed": pair_seed,
                }
                for steeper in SIDES
            ]

        factors = [self.difference, self.reference_slant]
        return Plan(factors, trial, repeats=repeats, group=len(SIDES), limit=limit)

    def renderer(self, gpu: bool, rows: int) -> Renderer:
        return PairRenderer(self, gpu)

    def requirements(self) -> WorkerRequirements:
        batch = 2 * min(100, max(1, 2**23 // self.size**2))
        return WorkerRequirements(
            "shared", batch, timeout_s=300, seconds=0.001 + 1e-8 * self.size**2, check_gpu=check_gpu
        )

    def row_bytes(self) -> int:
        return int(17_000 * (self.size / 256) ** 1.15)

    def caption(self, row: Row) -> str:
        slants = f"left {row['left_slant']:g}°, right {row['right_slant']:g}°"
        return f"{slants}\n{row['steeper']} is steeper by {row['difference']:g}°"
