"""What `trompe audit` tries on slanted surfaces."""

from collections.abc import Callable, Iterator

import cv2
import numpy as np
import pandas as pd

from trompe.dataset.columns import Row
from trompe.dataset.manifest import AuditLine
from trompe.evaluation.benchmarks.slant.geometry import CUES
from trompe.evaluation.shortcuts import (
    Features,
    Grey,
    Group,
    Shortcuts,
    classify,
    matrix,
    regress,
)
from trompe.evaluation.trials import sign_of


class SlantShortcuts(Shortcuts):
    def classes(self, row: Row) -> list[object]:
        return [sign_of(row["signed_slant"])]

    def features(self, grey: Grey, mask: Callable[[], bytes | None]) -> Features:
        dark = grey < 128
        rim = max(1, len(grey) // 64)
        borders = (grey[:rim], grey[-rim:], grey[:, :rim], grey[:, -rim:])
        edges = [dark[:-1, 1:] != dark[:-1, :-1], dark[1:, :-1] != dark[:-1, :-1]]
        middle = [slice(3 * side // 8, 5 * side // 8) for side in grey.shape]
        # A fold is symmetric, so bands are taken with their mirror images.
        bands = [np.array_split(e.mean(0) + e.mean(0)[::-1], 8)[:4] for e in edges]
        return {
            "luminance": [grey.mean()],
            "element count": [
                cv2.connectedComponents(tone.view(np.uint8), connectivity=4)[0]
                for tone in (dark, ~dark)
            ],
            "borders": [border.mean() for border in borders],
            "central edges": [np.log(e[middle[0], middle[1]].mean() + 1e-3) for e in edges],
            "edges by band": [np.log(band.mean() + 1e-3) for some in bands for band in some],
        }

    def findings(self, rows: pd.DataFrame, seen: list[Features]) -> Iterator[AuditLine]:
        sign, physical = np.sign(rows["signed_slant"]), rows["signed_slant"].abs()
        sizes = {"physical slant": physical}
        if "optical_slant" in rows and rows["optical_slant"].notna().all():
            sizes["optical slant"] = rows["optical_slant"]
        simple = ["luminance", "element count", "borders"]
        observers: list[tuple[Group, list[str]]] = [
            *(("shortcut", [name]) for name in simple),
            ("shortcut", simple),
            ("cue", ["central edges"]),
            ("cue", ["edges by band"]),
        ]
        for group, names in observers:
            known = matrix(seen, names)
            yield from classify(group, f"{' + '.join(names)} → sign", known, sign, rows["fold"])
            for target, size in sizes.items():
                yield from regress(
                    group, f"{' + '.join(names)} → {target}", known, size, rows["fold"]
                )
        # An observer that follows brightness would seem to weigh whichever cue changes it.
        cues = rows.filter([f"{cue}_slant" for cue in CUES])
        conflicts = cues.sub(rows["signed_slant"], axis=0).mul(sign, axis=0).fillna(0).round(6)
        has_conflicts = conflicts.nunique().gt(1).any()
        for name in ("luminance", "element count") if has_conflicts else ():
            feature = pd.Series(matrix(seen, [name]).sum(1))
            subject = f"conflicts among cues → {name}"
            yield from regress("shortcut", subject, conflicts, feature, rows["fold"])
        # The two slants differ by ± fov / 4, so one of them must tell something of the sign.
        for name, size in sizes.items():
            known, subject = size.to_numpy()[:, None].round(6), f"unsigned {name} → sign"
            yield from classify("shortcut", subject, known, sign, rows["fold"])
