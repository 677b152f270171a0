"""The slant generator, and what it asks of a worker."""

from typing import Any, ClassVar

from trompe.dataset.columns import Column, Row
from trompe.generators.base import Renderer, SpecRules
from trompe.generators.plan import Plan
from trompe.generators.slant import design
from trompe.generators.slant.gl.context import check_gpu
from trompe.generators.slant.renderer import SlantRenderer
from trompe.generators.slant.settings import SlantSettings
from trompe.io.hardware import WorkerRequirements
from trompe.io.hashing import digest
from trompe.registry import register


class SlantRules(SpecRules):
    alternatives = ("optical_slant", "physical_slant")
    kinded = ("texture",)

    def unused_keys(self, table: dict[str, Any]) -> dict[str, str]:
        unused = {}
        if table.get("surface") != "hyperbolic":
            unused["rounding"] = 'a surface that is not "hyperbolic"'
        texture = table.get("texture")
        if isinstance(texture, dict) and texture.get("kind") == "dots":
            if texture.get("centers"):
                keys = ("texture.count", "texture.coverage", "texture.spread")
                unused |= dict.fromkeys(keys, "dots whose centers are given")
            elif texture.get("count"):
                unused["texture.radius"] = "dots with a count, which decides their radius"
        return unused


@register
class Slant(SlantSettings):
    kind: ClassVar[str] = "slant"
    drawing_version: ClassVar[int] = 1
    rules: ClassVar[SpecRules] = SlantRules()

    def columns(self) -> list[Column]:
        return design.columns(self)

    def splits(self) -> dict[str, int]:
        return {split: repeats for split, repeats in self.repeats if repeats}

    def plan(self, seed: int, split: str, repeats: int, limit: int | None = None) -> Plan:
        look = digest(
            self.kind,
            self.drawing_version,
            self.model_dump(
                include={
                    "size",
                    "surface",
                    "projection",
                    "aperture",
                    "maps",
                    "conflict",
                    "image_coverage",
                },
                exclude_defaults=True,
            ),
            self.surface == "hyperbolic" and self.rounding,
        )
        return design.plan(self, look, seed, split, repeats, limit)

    def renderer(self, gpu: bool, rows: int) -> Renderer:
        return SlantRenderer(self, gpu)

    def requirements(self) -> WorkerRequirements:
        # Up to two of the shards' row groups, in pairs.
        batch = 2 * min(100, max(1, 2**23 // self.size**2))
        per_pixel = 1e-8 if all(texture.has_elements for texture in self.texture) else 4e-8
        return WorkerRequirements(
            "shared",
            batch,
            timeout_s=300,
            seconds=0.0005 + per_pixel * self.size**2,
            check_gpu=check_gpu,
        )

    def row_bytes(self) -> int:
        return int((17_000 + 30_000 * self.maps) * (self.size / 256) ** 1.15)

    def caption(self, row: Row) -> str:
        form = "plane" if self.surface == "plane" else row["curvature"]
        lines = [
            f"{form} {row['physical_slant']:.1f}°, {row['texture']}",
            f"optical {row['optical_slant']:.1f}°, fov {row['fov']:.1f}°",
        ]
        extras = [f"{cue[:4]} {slant:.0f}°" for cue, slant in row["geometry"].cues]
        extras += [
            f"{name} {row[name]:.3g}" for name in ("tilt", "offset", "jitter") if row.get(name)
        ]
        return "\n".join([*lines, ", ".join(extras)]).strip()
