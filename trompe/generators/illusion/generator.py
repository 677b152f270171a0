"""The illusion generator: its rows, its models and the hardware that it needs."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar, Self

from trompe.dataset.columns import Column, Row
from trompe.errors import InputError, require
from trompe.generators.abilities import LoadsModels, RetriesRows, RetryPolicy, ReusesInputs
from trompe.generators.base import ImageComparison, Renderer, SpecRules
from trompe.generators.illusion import design, detectors, weights
from trompe.generators.illusion.masks.spares import spares_for
from trompe.generators.illusion.renderer import IllusionRenderer
from trompe.generators.illusion.settings import STANDARD_CHECKER, IllusionRules, IllusionSettings
from trompe.generators.plan import Plan
from trompe.generators.sources import FOLDER, OWN_PART, Source
from trompe.io.hardware import WorkerRequirements
from trompe.io.hashing import digest
from trompe.io.words import counted, first_few
from trompe.registry import register


@register
class Illusion(IllusionSettings, LoadsModels, RetriesRows, ReusesInputs):
    kind: ClassVar[str] = "illusion"
    drawing_version: ClassVar[int] = 1
    rules: ClassVar[SpecRules] = IllusionRules()

    def columns(self) -> list[Column]:
        return design.columns(self)

    def splits(self) -> dict[str, int]:
        return {"train": 1, "test": 1} if self.train else {"test": 1}

    def plan(self, seed: int, split: str, repeats: int, limit: int | None = None) -> Plan:
        is_judged = self.min_visibility is not None
        look = digest(
            self.kind,
            self.drawing_version,
            self.model_dump(
                include={"size", "preprocess", "min_visibility"}, exclude_defaults=True
            ),
            self.recipe.look(),
            {role: source.exact for role, source in self._all_sources().items()},
            self.safety_checker and bool(self.recipe.roles),
            *(["either sign"] if is_judged and self.recipe.has_either_sign() else []),
        )
        return design.plan(self, look, seed, split, repeats, limit)

    def stand_ins(self) -> dict[str, Any]:
        changes = {"recipe": self.recipe.stand_in} if self.recipe.stand_in else {}
        return changes | ({"preprocess": "none"} if self.preprocess != "none" else {})

    def for_training(self, given: Collection[str]) -> Self:
        if self.train or "masks" in given:
            return self
        spares = spares_for(self.masks)
        if len({mask.label for mask in spares}) < max(2, *self.shapes):
            raise InputError(
                "All of these masks are in the test split, and trompe has too few others of their "
                "classes. Give other masks to train on as `masks`, or set train = 0.75 both here "
                "and for the dataset that you test on."
            )
        return self.model_copy(update={"masks": spares})

    def retry_policy(self) -> RetryPolicy:
        drop_rule = f"after {self.tries} tries" if self.drop_bad else None
        return RetryPolicy({"attempt": self.tries - 1}, frozenset(self.reject), drop_rule)

    def renderer(self, gpu: bool, rows: int) -> Renderer:
        painter = self.recipe.painter(self, gpu, rows)
        detector = None
        if self.preprocess != "none":
            detector = detectors.Detector(self.preprocess, self._detector_folder())
        return IllusionRenderer(self, painter, detector)

    def requirements(self) -> WorkerRequirements:
        return self.recipe.requirements(self.size)

    def comparison(self, column: str, environments: Sequence[dict[str, str]]) -> ImageComparison:
        own = self.recipe.comparison(environments) if column == "image" else None
        return own or super().comparison(column, environments)

    def row_bytes(self) -> int:
        mask = 12 * self.size
        return 2 * mask + int(self.recipe.bytes_per_pixel * self.size**2)

    def caption(self, row: Row) -> str:
        return f"{', '.join(row['shapes']) or 'no shape'}\n{self.recipe.caption(row)}"

    def summary(self) -> str:
        masks = f"{counted(len(self.masks), 'mask')} of {first_few(self.labels())}"
        scenes = [scene.name for scene in self.recipe.factors(self).get("scene", [])]
        parts = [masks, *([f"in {first_few(scenes)}"] if scenes else [])]
        if self.screens() and self.model.safety_checker.name == OWN_PART:
            parts.append("not screened unless the base model has a safety checker")
        return "; ".join(parts)

    def models(self) -> dict[str, str]:
        return {
            role: source.record() for role, source in self._all_sources().items() if source.exact
        }

    def remembering(self, models: dict[str, str]) -> Self:
        sources = self._all_sources().items()
        return self._with({role: s.remembering(models.get(role, "")) for role, s in sources})

    def pinned(self, hub: bool = True) -> Self:
        if hub:
            self.recipe.check_installed()
        if hub and self.preprocess != "none":
            require("illusion", "torch", "controlnet_aux")
        pinned = self
        for role in self._all_sources():  # the base model first, which may have its own checker
            source = getattr(self.model, role)
            if role == "safety_checker" and pinned._uses_own_checker(hub):
                source = replace(source, exact=None, needed=False)
            elif hub or source.folder:
                source = self._pin(role, source)
            pinned = pinned._with({role: source})
        if hub:
            self.recipe.check_models(pinned)
        return pinned

    def fetch(self) -> None:
        for role, source in self._all_sources().items():
            with weights.advising(role):
                weights.fetch(source, self._model_files(role))

    def cached_models(self) -> dict[str, bool]:
        sources = self._all_sources()
        if "safety_checker" in sources and self._uses_own_checker(hub=False):
            unneeded = replace(sources["safety_checker"], needed=False)
            return self._with({"safety_checker": unneeded}).cached_models()
        cached = dict.fromkeys(map(str, sources.values()), True)
        for role, source in sources.items():
            cached[str(source)] &= self._is_cached(role, source)
        return cached

    def _with(self, sources: dict[str, Source]) -> Self:
        return self.model_copy(update={"model": self.model.model_copy(update=sources)})

    def _all_sources(self) -> dict[str, Source]:
        has_weights = detectors.WEIGHTS.get(self.preprocess)
        return self.sources() | ({"detector": self.model.detector} if has_weights else {})

    def _pin(self, role: str, source: Source) -> Source:
        if source.name == FOLDER and not source.folder:
            raise InputError(
                f"model.{role} was a local folder, whose path a dataset does not store. "
                f"Name it with --set model.{role}=DIR."
            )
        with weights.advising(role):
            if not source.folder:
                return weights.pin_commit(source)
            return weights.pin_folder(source, self._model_files(role, all_parts=True))

    def _model_files(self, role: str, all_parts: bool = False) -> Sequence[str]:
        if role == "detector":
            return detectors.WEIGHTS[self.preprocess]
        return self.recipe.model_files(role, self, all_parts)

    def _uses_own_checker(self, hub: bool) -> bool:
        """Without the Hub, a base model that is not cached counts as having none."""
        base = self.model.base if hub else weights.offline(self.model.base)
        if str(self.model.safety_checker) != STANDARD_CHECKER or not base:
            return False
        with weights.advising("base") if hub else suppress(InputError):
            return self.recipe.has_own_checker(base)
        return False

    def _is_cached(self, role: str, source: Source) -> bool:
        if not (local := weights.offline(source)):
            return False
        try:
            weights.fetch(local, self._with({role: local})._model_files(role))
        except InputError:
            return False
        return True

    def _detector_folder(self) -> Path | None:
        files = detectors.WEIGHTS.get(self.preprocess)
        return weights.fetch(self.model.detector, files) if files else None
