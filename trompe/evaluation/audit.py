"""`trompe audit`: looks for ways to score well on a dataset without the ability that it tests."""

import heapq
import itertools
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from operator import itemgetter

import pandas as pd
from threadpoolctl import threadpool_limits

from trompe.dataset.manifest import AuditLine
from trompe.errors import InputError
from trompe.evaluation.data.sources import all_splits
from trompe.evaluation.data.stimuli import Stimuli
from trompe.evaluation.shortcuts import FOLDS, grey_of
from trompe.evaluation.trials import digest
from trompe.io import hardware
from trompe.io.words import counted

MAX_ROWS = 5000
IMBALANCE = 1.25
"""The largest allowed ratio between the sizes of the commonest and the rarest class."""
TITLES = {
    "shortcut": "Shortcuts, which should tell nothing",
    "cue": "Cues that are the point of the task",
    "check": "Checks",
}


def audit(
    data: str, subset: str | None, benchmark: str | None = None
) -> tuple[str, list[AuditLine]]:
    """The subset's name, and what was found over all of its splits."""
    splits = [Stimuli(split, benchmark) for split in all_splits(data, subset)]
    return splits[0].subset, [*_shortcuts(splits), *_checks(splits)]


def as_text(findings: Sequence[AuditLine]) -> str:
    width = max(len(finding.subject) for finding in findings)
    lines = []
    for group, title in TITLES.items():
        if some := [finding for finding in findings if finding.group == group]:
            lines.append(title)
            lines += [f"{'!' if f.flagged else ' '} {f.subject:<{width}}  {f.result}" for f in some]
    return "\n".join(lines)


def _shortcuts(splits: Sequence[Stimuli]) -> list[AuditLine]:
    """Fits simple models to a sample of the rows, and scores them by cross-validation."""
    benchmark = splits[0].benchmark
    shortcuts = benchmark.shortcuts
    everything = (
        (digest(shortcuts.unit(row)), number, place, row)
        for number, split in enumerate(splits)
        for place, row in enumerate(split.rows)
        if not benchmark.is_control(row)
    )
    sample = sorted(heapq.nsmallest(MAX_ROWS, everything), key=itemgetter(1, 2))
    if len({fold for fold, *_ in sample}) < 4 * FOLDS:
        raise InputError(f"An audit needs {4 * FOLDS} patterns or images at the least; build more.")
    rows = pd.DataFrame([row | {"fold": fold} for fold, _, _, row in sample])
    pictures = [splits[number].picture(row) for _, number, _, row in sample]
    masks = [splits[number].mask_reader(row) for _, number, _, row in sample]
    # The fits are too small to share out, and threads that wait for work slow them.
    with ThreadPoolExecutor(hardware.cores()) as threads, threadpool_limits(1):
        seen = threads.map(
            lambda p, mask: shortcuts.features(grey_of(p.read()), mask), pictures, masks
        )
        return list(shortcuts.findings(rows, list(seen)))


def _checks(splits: Sequence[Stimuli]) -> Iterator[AuditLine]:
    """Balance, duplicates, and what leaks between splits. Every row counts here."""
    benchmark = splits[0].benchmark
    images = {one: {one.picture(row).digest for row in one.rows} for one in splits}
    for one in splits:
        counts = Counter(name for row in one.rows for name in benchmark.shortcuts.classes(row))
        fewest, most = min(counts.values(), default=0), max(counts.values(), default=0)
        result = f"{fewest:,} to {most:,} rows a class, in {len(counts):,}"
        yield _check(f"balance of {one.split}", result, most > IMBALANCE * fewest)
        repeats = len(one.rows) - len(images[one])
        yield _check(f"duplicates in {one.split}", counted(repeats, "image"), repeats > 0)
    for one, other in itertools.combinations(splits, 2):
        same = len(images[one] & images[other])
        shared = len(one.clusters.shared_with(other.clusters) | _sources(one) & _sources(other))
        result = f"{counted(same, 'image')} and {counted(shared, benchmark.cluster_name)} in both"
        yield _check(f"leakage between {one.split} and {other.split}", result, same + shared > 0)


def _sources(split: Stimuli) -> set[str]:
    return {name for row in split.rows for name in split.clusters.of(row)}


def _check(subject: str, result: str, flagged: bool) -> AuditLine:
    return AuditLine(group="check", subject=subject, result=result, flagged=flagged)
