"""What `trompe audit` tries on pairs of planes. Every feature is left minus right."""

from collections.abc import Callable, Iterator

import cv2
import numpy as np
import pandas as pd

from trompe.dataset.manifest import AuditLine
from trompe.evaluation.shortcuts import Features, Grey, Group, Shortcuts, classify, matrix

SIMPLE = ["luminance", "contrast", "coverage", "element count"]


class PairShortcuts(Shortcuts):
    def features(self, grey: Grey, mask: Callable[[], bytes | None]) -> Features:
        width = grey.shape[1] * 15 // 32  # clear of the gap between the planes
        left, right = _measured(grey[:, :width]), _measured(grey[:, -width:])
        return {name: [left[name] - right[name]] for name in left}

    def findings(self, rows: pd.DataFrame, seen: list[Features]) -> Iterator[AuditLine]:
        observers: list[tuple[Group, list[str]]] = [
            *(("shortcut", [name]) for name in SIMPLE),
            ("shortcut", SIMPLE),
            ("cue", ["direction of edges"]),
        ]
        for group, names in observers:
            subject = f"{' + '.join(names)} → steeper"
            yield from classify(group, subject, matrix(seen, names), rows["steeper"], rows["fold"])


def _measured(side: Grey) -> dict[str, float]:
    darkest, lightest = float(side.min()), float(side.max())
    dark = side < (darkest + lightest) / 2
    down, across = (np.abs(np.diff(side.astype(float), axis=axis)).mean() for axis in (0, 1))
    return {
        "luminance": float(side.mean()),
        "contrast": lightest - darkest,
        "coverage": float(dark.mean()),
        "element count": cv2.connectedComponents(dark.view(np.uint8), connectivity=4)[0],
        "direction of edges": float(np.log((down + 1e-3) / (across + 1e-3))),
    }
