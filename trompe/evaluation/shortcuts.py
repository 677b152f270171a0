"""For the audit: fits simple models to image statistics, and scores them on held-out rows."""

import io
import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd
from joblib import parallel_config
from numpy.typing import NDArray
from PIL import Image
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import r2_score
from sklearn.model_selection import GroupKFold, cross_val_predict
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from trompe.dataset.columns import Row
from trompe.dataset.manifest import AuditLine
from trompe.io import hardware

if TYPE_CHECKING:
    from trompe.evaluation.benchmarks.base import Benchmark

FOLDS = 5
# How far past chance a shortcut may go unflagged.
ACCURACY_MARGIN = 0.05
R2_MARGIN = 0.15


Group = Literal["shortcut", "cue", "check"]
"""A shortcut should not predict the answer. A cue is what the task is about, so it should."""
Grey = NDArray[np.uint8]
Features = dict[str, list[float]]


class Shortcuts:
    """The image statistics that the audit computes for a benchmark, and the labels to predict."""

    def __init__(self, benchmark: "Benchmark") -> None:
        self.benchmark = benchmark

    def unit(self, row: Row) -> str:
        """Rows of one unit are sampled together, and stay in one fold."""
        return str(row["cluster"])

    def classes(self, row: Row) -> list[object]:
        """The classes that a row counts for, in the check of balance."""
        return [self._answer(row)]

    def features(self, grey: Grey, mask: Callable[[], bytes | None]) -> Features:
        """What can be seen of an image. `mask` reads its control image, if it has one."""
        return {"luminance": [grey.mean()]}

    def findings(self, rows: pd.DataFrame, seen: list[Features]) -> Iterator[AuditLine]:
        """`seen` has the features of each row. The rows' column `fold` holds their units."""
        truth = pd.Series(map(self._answer, rows.to_dict("records")))
        for name in seen[0]:
            subject = f"{name} → {self.benchmark.truth_column}"
            yield from classify("shortcut", subject, matrix(seen, [name]), truth, rows["fold"])

    def _answer(self, row: Row) -> str:
        return str(self.benchmark.truth(row, next(iter(self.benchmark.tasks))))


def grey_of(content: bytes) -> Grey:
    return np.asarray(Image.open(io.BytesIO(content)).convert("L"))


def matrix(seen: list[Features], names: list[str]) -> NDArray[np.float64]:
    return np.array([[value for name in names for value in row[name]] for row in seen], float)


def classify(group: Group, subject: str, known: Any, truth: Any, folds: Any) -> Iterator[AuditLine]:
    """How well the `known` features tell a class. Equal `folds` are held out together."""
    counts = Counter(truth)
    if len(counts) > 1:
        near = KNeighborsClassifier(_neighbours(len(truth) // len(counts)))
        guesses = _predictions([LogisticRegression(max_iter=200), near], known, truth, folds)
        accuracy, chance = (
            max(np.mean(g == truth) for g in guesses),
            max(counts.values()) / len(truth),
        )
        flagged = group == "shortcut" and accuracy > chance + ACCURACY_MARGIN
        result = f"{accuracy:.1%} (chance {chance:.1%})"
        yield AuditLine(group=group, subject=subject, result=result, flagged=bool(flagged))


def regress(group: Group, subject: str, known: Any, truth: Any, folds: Any) -> Iterator[AuditLine]:
    """Like `classify`, for a label that is a number."""
    if truth.round(6).nunique() > 1:
        guesses = _predictions(
            [Ridge(), KNeighborsRegressor(_neighbours(len(truth)))], known, truth, folds
        )
        share = max(0, *(r2_score(truth, guess) for guess in guesses))
        flagged = bool(group == "shortcut" and share > R2_MARGIN)
        yield AuditLine(group=group, subject=subject, result=f"R² {share:.2f}", flagged=flagged)


def _neighbours(rows: int) -> int:
    return max(1, round(rows**0.5 / 2))


def _predictions(models: list[Any], known: Any, truth: Any, folds: Any) -> list[Any]:
    """Each model's cross-validated predictions."""
    threads = hardware.cores()
    # It warns of classes with few rows, and of slow fits.
    with warnings.catch_warnings(action="ignore"), parallel_config("threading", n_jobs=threads):
        return [
            cross_val_predict(
                make_pipeline(StandardScaler(), model),
                known,
                truth,
                groups=folds,
                cv=GroupKFold(FOLDS),
            )
            for model in models
        ]
