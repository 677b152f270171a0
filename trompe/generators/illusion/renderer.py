"""Paints planned illusions, and paints a bad picture again with the row's next seed."""

from collections.abc import Iterator, Sequence
from functools import lru_cache

from trompe.dataset.columns import Row
from trompe.generators.base import Pixels, Reject
from trompe.generators.illusion.detectors import Detector
from trompe.generators.illusion.layout import Spot, compose
from trompe.generators.illusion.recipes.base import Painter
from trompe.generators.illusion.settings import IllusionSettings
from trompe.io.hashing import derive_seed

FAINT = "below min_visibility"
LISTED = "listed in reject"


class IllusionRenderer:
    def __init__(
        self, settings: IllusionSettings, painter: Painter, detector: Detector | None
    ) -> None:
        self._settings, self._painter, self._detector = settings, painter, detector
        self._control = lru_cache(8)(self._new_control)
        self._shape = lru_cache(64)(self._new_shape)
        self.environment = painter.environment | (
            {"controlnet-aux": detector.version} if detector else {}
        )

    def draw(self, rows: Sequence[Row]) -> Iterator[Row | Reject]:
        """Yields the rows in order, each as early as possible, so that encoding can keep up."""
        faults: list[list[str]] = [[] for _ in rows]
        settled: dict[int, Row | Reject] = {}
        waiting, next_out = list(range(len(rows))), 0
        while waiting:
            attempts = self._attempt([rows[n] for n in waiting], [faults[n] for n in waiting])
            again = []
            for number, outcome in zip(waiting, attempts, strict=True):
                if isinstance(outcome, dict):
                    settled[number] = outcome
                else:
                    faults[number].append(outcome)
                    if len(faults[number]) < self._settings.tries:
                        again.append(number)
                    else:
                        settled[number] = self._give_up(faults[number])
                while next_out in settled:
                    yield settled.pop(next_out)
                    next_out += 1
            waiting = again

    def _attempt(self, rows: list[Row], faults: list[list[str]]) -> Iterator[Row | str]:
        """Each row's drawn columns, or the reason why its picture is bad."""
        controls = [self._control(row["figures"], row["spots"], row["tone"]) for row in rows]
        seeds = [
            derive_seed(row["seed"], len(earlier)) if earlier else row["seed"]
            for row, earlier in zip(rows, faults, strict=True)
        ]
        painted = self._painter.paint(rows, [control for control, _ in controls], seeds)
        for row, earlier, (control, boxes), seed, (pixels, fault) in zip(
            rows, faults, controls, seeds, painted, strict=True
        ):
            seen = self._settings.recipe.visibility(pixels, control) if boxes else 0.0
            if fault:
                yield fault
            elif boxes and self._is_faint(seen):
                yield FAINT
            elif earlier.count(LISTED) < row["rejections"]:
                yield LISTED
            else:
                yield {
                    "image": pixels,
                    "mask": control,
                    "boxes": boxes,
                    "seed": seed,
                    "visibility": seen,
                    "attempt": len(earlier),
                    "redrawn_for": "; ".join(earlier),
                }

    def _is_faint(self, visibility: float) -> bool:
        least, recipe = self._settings.min_visibility, self._settings.recipe
        strength = abs(visibility) if recipe.has_either_sign() else visibility
        return least is not None and strength < least

    def _give_up(self, faults: list[str]) -> Reject:
        reason = f"{' or '.join(dict.fromkeys(faults))}, in all {len(faults)} of its tries"
        fix = "" if self._settings.drop_bad else "; raise tries, or set drop_bad = true"
        return Reject(reason + fix, self._settings.drop_bad)

    def _new_control(
        self, figures: tuple[int, ...], spots: tuple[Spot, ...], tone: str
    ) -> tuple[Pixels, list[list[int]]]:
        shapes = [self._shape(number) for number in figures]
        control, boxes = compose(shapes, spots, self._settings.size)
        return (255 - control if (tone == "light") != bool(self._detector) else control), boxes

    def _new_shape(self, number: int) -> Pixels:
        """Dark on white. A detector's lines are inverted here, and back again once placed."""
        pixels = self._settings.masks[number].pixels()
        return 255 - self._detector(pixels) if self._detector else pixels
