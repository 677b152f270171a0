"""What `trompe audit` tries on hidden shapes."""

from collections.abc import Callable, Iterator
from functools import lru_cache

import cv2
import pandas as pd

from trompe.dataset.columns import Row
from trompe.dataset.manifest import AuditLine
from trompe.evaluation.benchmarks.shapes.labels import hidden_in
from trompe.evaluation.shortcuts import (
    FOLDS,
    Features,
    Grey,
    Group,
    Shortcuts,
    classify,
    grey_of,
    matrix,
)


class ShapeShortcuts(Shortcuts):
    def unit(self, row: Row) -> str:
        return str(row["id"])

    def classes(self, row: Row) -> list[object]:
        return [*hidden_in(row)]

    def features(self, grey: Grey, mask: Callable[[], bytes | None]) -> Features:
        small = cv2.resize(grey, (16, 16), interpolation=cv2.INTER_AREA)
        seen = {
            "luminance": [grey.mean()],
            "thresholded luminance": (small < small.mean()).ravel().tolist(),
        }
        return seen if (file := mask()) is None else seen | {"mask area": [_area(file)]}

    def findings(self, rows: pd.DataFrame, seen: list[Features]) -> Iterator[AuditLine]:
        # The recipes with a signal and no scene are made so that luminance tells nothing.
        by_luminance = "scene" in rows or "signal" not in rows
        name, target = (
            ("shape", rows["shape"])
            if "shape" in rows
            else ("number of shapes", rows["shapes"].map(len))
        )
        if not (factors := rows.filter(["scene", "textures", "scale", "signal"])).empty:
            context = pd.get_dummies(factors.astype(str)).to_numpy(float)
            subject = f"{' + '.join(factors)} → {name}"
            yield from classify("shortcut", subject, context, target, rows["fold"])
        unseen = (
            rows.groupby(target)["cluster"].nunique().min() > 1
            and rows["cluster"].nunique() >= FOLDS
        )
        for feature in (name for name in seen[0] if all(name in row for row in seen)):
            group: Group = (
                "cue" if feature == "thresholded luminance" and by_luminance else "shortcut"
            )
            known = matrix(seen, [feature])
            yield from classify(group, f"{feature} → {name}", known, target, rows["fold"])
            if unseen:
                yield from classify(
                    group, f"{feature} → {name}, unseen masks", known, target, rows["cluster"]
                )


@lru_cache(16)
def _area(mask: bytes) -> float:
    """Neighbouring rows mostly have one mask."""
    return float((grey_of(mask) < 128).mean())
