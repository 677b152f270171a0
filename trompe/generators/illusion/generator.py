"""The illusion generator: its models, and what it asks of a worker."""

from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar, Self

from trompe.errors import require
from trompe.generators.base import Column, Renderer
from trompe.generators.hashing import digest
from trompe.generators.illusion import design, detectors, weights
from trompe.generators.illusion.painters import DiffusionPainter, Painter, SilhouettePainter
from trompe.generators.illusion.recipes import tflop
from trompe.generators.illusion.renderer import IllusionRenderer, Standard
from trompe.generators.illusion.settings import Diffusion, IllusionSettings
from trompe.generators.illusion.textured import Textured, TexturedPainter
from trompe.generators.plan import Plan, Row
from trompe.generators.sources import OWN_VAE, Source
from trompe.hardware import Demand
from trompe.words import counted, first_few


class Illusion(IllusionSettings):
    kind: ClassVar[str] = "illusion"
    drawing_version: ClassVar[int] = 1
    kinded: ClassVar[tuple[str, ...]] = ("recipe",)

    def columns(self) -> list[Column]:
        return design.columns(self)

    def splits(self) -> dict[str, int]:
        return {"train": 1, "test": 1} if self.train else {"test": 1}

    def plan(self, seed: int, split: str, repeats: int, limit: int | None = None) -> Plan:
        look = digest(
            self.kind,
            self.drawing_version,
            self.model_dump(
                include={"size", "preprocess", "min_visibility"}, exclude_defaults=True
            ),
            self.recipe.model_dump(exclude={"pairs"}, exclude_defaults=True),
            {role: source.exact for role, source in self._sources().items()},
            self.safety_checker and isinstance(self.recipe, Diffusion),
        )
        return design.plan(self, look, seed, split, repeats, limit)

    def stand_ins(self) -> dict[str, Any]:
        changes = {"recipe": "silhouette"} if isinstance(self.recipe, Diffusion) else {}
        return changes | ({"preprocess": "none"} if self.preprocess != "none" else {})

    def ceilings(self) -> dict[str, int]:
        return {"attempt": self.tries - 1}

    def named_rows(self) -> set[str]:
        return set(self.reject)

    def drop_rule(self) -> str | None:
        return f"after {self.tries} tries" if self.drop_bad else None

    def renderer(self, gpu: bool, rows: int) -> Renderer:
        painter: Painter = SilhouettePainter()
        if isinstance(self.recipe, Diffusion):
            painter = DiffusionPainter(
                self._weights(), self.recipe, self.size, self.safety_checker, rows
            )
        elif isinstance(self.recipe, Textured):
            painter = TexturedPainter(self.recipe, self.size, gpu)
        detector = None
        if self.preprocess != "none":
            detector = detectors.Detector(self.preprocess, self._detector_folder())
        standard = Standard(self.min_visibility, self.tries, self.drop_bad)
        return IllusionRenderer(self.masks, self.size, painter, detector, standard)

    def demand(self) -> Demand:
        if isinstance(self.recipe, Diffusion):
            batch = min(16, max(1, 2**23 // self.size**2))
            # Starting may include a download, and the first batch compiles the models.
            return Demand("whole", batch, patience=3600, tflop=tflop(self.recipe, self.size))
        if isinstance(self.recipe, Textured):
            batch = min(64, 2**23 // self.size**2)
            return Demand("shared", batch, patience=600, seconds=0.02 + 8e-8 * self.size**2)
        return Demand("none", min(200, 2**26 // self.size**2), patience=600)

    def row_bytes(self) -> int:
        mask = 12 * self.size
        a_pixel = {Diffusion: 1.6, Textured: 0.4}.get(type(self.recipe), 0)
        return 2 * mask + int(a_pixel * self.size**2)

    def caption(self, row: Row) -> str:
        return f"{', '.join(row['shapes']) or 'no shape'}\n{row['scene']}, scale {row['scale']:g}"

    def summary(self) -> str:
        scenes = first_few([scene.name for scene, _ in self.backdrops()])
        return f"{counted(len(self.masks), 'mask')} of {first_few(self.labels())}; in {scenes}"

    def models(self) -> dict[str, str]:
        return {role: source.record() for role, source in self._sources().items() if source.exact}

    def remembering(self, models: dict[str, str]) -> Self:
        sources = self._sources().items()
        return self._with({role: s.remembering(models.get(role, "")) for role, s in sources})

    def pinned(self, hub: bool = True) -> Self:
        if hub and isinstance(self.recipe, Diffusion):
            require("illusion", "torch", "diffusers", "transformers")
        if hub and self.preprocess != "none":
            require("illusion", "torch", "controlnet_aux")
        chosen = {role: s for role, s in self._sources().items() if hub or s.folder}
        pinned = self._with({role: self._pin(role, source) for role, source in chosen.items()})
        if hub and isinstance(self.recipe, Diffusion):
            prompts = [self.recipe.negative_prompt, *(scene.prompt for scene in self.scenes)]
            weights.check_prompts(pinned._weights()["base"], prompts)
        return pinned

    def fetch(self) -> None:
        if isinstance(self.recipe, Diffusion):
            pins = self._weights()
            weights.fetch_all(
                pins["base"], pins["controlnet"], pins.get("vae"), screen=self.safety_checker
            )
        self._detector_folder()

    def _sources(self) -> dict[str, Source]:
        """The models that these settings use, by role."""
        roles = ["base", "controlnet", "vae"] if isinstance(self.recipe, Diffusion) else []
        if self.model.vae.name == OWN_VAE:
            roles = roles[:2]
        if detectors.WEIGHTS.get(self.preprocess):
            roles.append("detector")
        return {role: getattr(self.model, role) for role in roles}

    def _with(self, sources: dict[str, Source]) -> Self:
        return self.model_copy(update={"model": self.model.model_copy(update=sources)})

    def _pin(self, role: Any, source: Source) -> Source:
        place, revision = source.place(role), source.exact or source.revision
        if role == "detector":
            pin = weights.pin_files(place, detectors.WEIGHTS[self.preprocess], revision)
        else:
            pin = weights.pin(place, role, revision)
        return replace(source, exact=pin.revision, branch=pin.branch or source.branch)

    def _weights(self) -> dict[str, weights.Pinned]:
        sources: dict[Any, Source] = self._sources()
        return {
            role: weights.Pinned(source.place(role), role, str(source.exact), source.branch)
            for role, source in sources.items()
        }

    def _detector_folder(self) -> Path | None:
        pin = self._weights().get("detector")
        return weights.fetch_files(pin, detectors.WEIGHTS[self.preprocess]) if pin else None
