"""Trains trivial observers, and scores them on rows that they have not met."""

import heapq
import warnings
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from operator import itemgetter
from typing import Any

import numpy as np
import pandas as pd
from joblib import parallel_config
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import r2_score
from sklearn.model_selection import GroupKFold, cross_val_predict
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from trompe.errors import InputError
from trompe.evaluation.audit import features
from trompe.evaluation.audit.features import Features, grey_of
from trompe.evaluation.audit.findings import Finding, Group
from trompe.evaluation.data.labels import is_control
from trompe.evaluation.data.pictures import Picture
from trompe.evaluation.data.stimuli import Stimuli
from trompe.evaluation.trials import digest
from trompe.io import hardware

MAX_ROWS = 5000
FOLDS = 5
# How far past chance a shortcut may go unflagged.
ACCURACY_MARGIN = 0.05
R2_MARGIN = 0.15


def shortcuts(stimuli: Sequence[Stimuli]) -> list[Finding]:
    slant = stimuli[0].benchmark == "slant"
    everything = (
        # Whole pairs of slant rows, so that the sample is as balanced as the design.
        row | {"part": part, "at": at, "lot": digest(row["cluster" if slant else "id"])}
        for part, some in enumerate(stimuli)
        for at, row in enumerate(some.rows)
        if not is_control(row)
    )
    sample = heapq.nsmallest(MAX_ROWS, everything, key=itemgetter("lot"))
    rows = pd.DataFrame(sample).sort_values(["part", "at"])
    if rows["lot"].nunique() < 4 * FOLDS:
        raise InputError(f"An audit needs {4 * FOLDS} patterns or images at the least; build more.")

    def look(picture: Picture, mask: Callable[[], bytes | None]) -> Features:
        grey = grey_of(picture.read())
        if slant:
            return features.of_texture(grey)
        return features.of_illusion(grey, mask())

    chosen = rows.to_dict("records")
    pictures = [stimuli[row["part"]].picture(row) for row in chosen]
    masks = [stimuli[row["part"]].mask_reader(row) for row in chosen]
    # The fits are too small to share out, and threads that wait for work slow them.
    with ThreadPoolExecutor(hardware.cores()) as threads, threadpool_limits(1):
        seen = list(threads.map(look, pictures, masks))
        return list((_of_slant if slant else _of_illusions)(rows, seen))


def _of_slant(rows: pd.DataFrame, seen: list[Features]) -> Iterator[Finding]:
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
        known = _matrix(seen, names)
        yield from _telling(group, f"{' + '.join(names)} → sign", known, sign, rows["lot"])
        for target, size in sizes.items():
            yield from _gauging(group, f"{' + '.join(names)} → {target}", known, size, rows["lot"])
    # The two slants differ by ± fov / 4, so one of them must tell something of the sign.
    for name, size in sizes.items():
        yield from _telling(
            "shortcut",
            f"unsigned {name} → sign",
            size.to_numpy()[:, None].round(6),
            sign,
            rows["lot"],
        )


def _of_illusions(rows: pd.DataFrame, seen: list[Features]) -> Iterator[Finding]:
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
        yield from _telling("shortcut", subject, context, target, rows["lot"])
    unseen = (
        rows.groupby(target)["cluster"].nunique().min() > 1 and rows["cluster"].nunique() >= FOLDS
    )
    for feature in (name for name in seen[0] if all(name in row for row in seen)):
        group: Group = "cue" if feature == "thresholded luminance" and by_luminance else "shortcut"
        known = _matrix(seen, [feature])
        yield from _telling(group, f"{feature} → {name}", known, target, rows["lot"])
        if unseen:
            yield from _telling(
                group, f"{feature} → {name}, unseen masks", known, target, rows["cluster"]
            )


def _matrix(seen: list[Features], names: list[str]) -> NDArray[np.float64]:
    return np.array([[value for name in names for value in row[name]] for row in seen], float)


def _telling(group: Group, subject: str, known: Any, truth: Any, lots: Any) -> Iterator[Finding]:
    counts = Counter(truth)
    if len(counts) > 1:
        near = KNeighborsClassifier(_neighbours(len(truth) // len(counts)))
        guesses = _guesses([LogisticRegression(max_iter=200), near], known, truth, lots)
        accuracy, chance = (
            max(np.mean(g == truth) for g in guesses),
            max(counts.values()) / len(truth),
        )
        flagged = group == "shortcut" and accuracy > chance + ACCURACY_MARGIN
        yield Finding(group, subject, f"{accuracy:.1%} (chance {chance:.1%})", bool(flagged))


def _gauging(group: Group, subject: str, known: Any, truth: Any, lots: Any) -> Iterator[Finding]:
    if truth.round(6).nunique() > 1:
        guesses = _guesses(
            [Ridge(), KNeighborsRegressor(_neighbours(len(truth)))], known, truth, lots
        )
        share = max(0, *(r2_score(truth, guess) for guess in guesses))
        yield Finding(
            group, subject, f"R² {share:.2f}", bool(group == "shortcut" and share > R2_MARGIN)
        )


def _neighbours(rows: int) -> int:
    return max(1, round(rows**0.5 / 2))


def _guesses(models: list[Any], known: Any, truth: Any, lots: Any) -> list[Any]:
    """A linear observer, and one that can follow a curve. The better of the two counts."""
    threads = hardware.cores()
    # It warns of classes with few rows, and of slow fits.
    with warnings.catch_warnings(action="ignore"), parallel_config("threading", n_jobs=threads):
        return [
            cross_val_predict(
                make_pipeline(StandardScaler(), model),
                known,
                truth,
                groups=lots,
                cv=GroupKFold(FOLDS),
            )
            for model in models
        ]
