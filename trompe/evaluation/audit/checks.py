"""Balance, duplicates, and what leaks between splits. Every row counts here."""

import itertools
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray

from trompe.dataset.columns import Row
from trompe.evaluation.audit.findings import Finding
from trompe.evaluation.data.labels import hidden_in
from trompe.evaluation.data.stimuli import Stimuli
from trompe.evaluation.trials import sign_of
from trompe.io.words import counted

# The most that the commonest class may exceed the rarest.
IMBALANCE = 1.25


def checks(splits: Sequence[Stimuli]) -> Iterator[Finding]:
    images = {s.split: _distinct(s.picture(row).digest for row in s.rows) for s in splits}
    for stimuli in splits:
        counts = Counter(label for row in stimuli.rows for label in _labels(row))
        fewest, most = min(counts.values(), default=0), max(counts.values(), default=0)
        result = f"{fewest:,} to {most:,} rows a class, in {len(counts):,}"
        yield Finding("check", f"balance of {stimuli.split}", result, most > IMBALANCE * fewest)
        repeats = len(stimuli.rows) - len(images[stimuli.split])
        yield Finding(
            "check", f"duplicates in {stimuli.split}", counted(repeats, "image"), repeats > 0
        )
    source = "pattern" if splits[0].benchmark == "slant" else "mask"
    sources = cache(_sources)
    for one, other in itertools.combinations(splits, 2):
        same = len(np.intersect1d(images[one.split], images[other.split]))
        by_name = np.intersect1d(sources(one), sources(other))
        kin = len(np.union1d(by_name, _distinct(one.clusters.shared_with(other.clusters))))
        result = f"{counted(same, 'image')} and {counted(kin, source)} in both"
        yield Finding(
            "check", f"leakage between {one.split} and {other.split}", result, same + kin > 0
        )


def _labels(row: Row) -> list[object]:
    if "signed_slant" in row:
        return [sign_of(row["signed_slant"])]
    return [*hidden_in(row)]


def _sources(stimuli: Stimuli) -> NDArray[np.int64]:
    return _distinct(name for row in stimuli.rows for name in row.get("masks", [row["cluster"]]))


def _distinct(names: Iterable[str]) -> NDArray[np.int64]:
    """As hashes, which take a tenth of the room."""
    return np.unique(np.fromiter(map(hash, names), np.int64))
