"""Reports on runs that are on disk. Neither the model nor the data is needed."""

import sys
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from trompe.errors import InputError
from trompe.evaluation.folder import METRICS, RunFolder
from trompe.evaluation.questions.checks import DIGIT_CHECK
from trompe.evaluation.report.page import Findings, write_report
from trompe.evaluation.report.runs import Run
from trompe.evaluation.report.tables import COUNTS, cell, glossary_of
from trompe.evaluation.report_files import ReportFiles
from trompe.evaluation.scoring.trials import scored, up_to_date
from trompe.io.files import name_of


def report(given: Sequence[Path | Run], page: Path, rescore: bool = False) -> None:
    """Compares runs, each of which is a folder or has been read already."""
    if page.suffix.lower() not in (".html", ".htm") or page.is_dir():
        raise InputError(f"--out is {page}; name an .html file.")
    sources = [one if isinstance(one, Run) else RunFolder(one) for one in _distinct(given, page)]
    folders = [source for source in sources if isinstance(source, RunFolder)]
    for folder in folders:
        folder.benchmark()
    ReportFiles(page).check()
    for folder in folders if rescore else ():
        folder.check()
    for folder in folders if rescore else ():
        if not any(folder.participants.read()):  # people's answers were never text
            _rescore(folder)
    seen: Counter[str] = Counter()
    runs = []
    for source in sources:
        run = source if isinstance(source, Run) else _read(source)
        seen[run.name] += 1
        runs.append(run if seen[run.name] == 1 else run.named(f"{run.name} ({seen[run.name]})"))
    publish(runs, page)


def _distinct(given: Sequence[Path | Run], page: Path) -> Sequence[Path | Run]:
    """Each run once. `runs/*` also matches what an earlier report left in runs/."""
    paths = [one for one in given if isinstance(one, Path)]
    reports = [path for path in [*paths, page] if path.suffix.lower() in (".html", ".htm")]
    ours = {path.resolve() for one in reports for path in (one, ReportFiles(one).folder.path)}
    unique: dict[Path | int, Path | Run] = {}
    for one in given:
        if isinstance(one, Run):
            unique[id(one)] = one
        elif one.resolve() not in ours or RunFolder(one).is_run():
            unique[one.resolve()] = one
    return list(unique.values()) or given


def _read(folder: RunFolder) -> Run:
    return Run.read(folder, name_of(folder.path.resolve()))


def summarise(folder: RunFolder) -> Run:
    """Writes a run's own metrics and report, prints its headlines, and returns it."""
    run = _read(folder)
    folder.write_json(METRICS, run.metrics())
    print_headlines(run)
    publish([run], folder.report)
    return run


def print_headlines(run: Run) -> None:
    for one in run.series:
        names = [*one.measures.compared, *(name for name in COUNTS if one.headline[name])]
        glossary = glossary_of([one.benchmark])
        parts = (
            " ".join(
                [glossary["columns"][name]["title"].lower(), *cell(one.headline, name, glossary)]
            )
            for name in names
            if name in one.headline
        )
        print(
            f"{one.setting}: {', '.join(map(str.strip, parts))}".replace("−", "-")
        )  # Windows pipes lack it


def _rescore(folder: RunFolder) -> None:
    with folder.claimed():
        for journal, benchmark in (
            (folder.checks, DIGIT_CHECK),
            (folder.trials, folder.benchmark()),
        ):
            journal.write(
                scored(up_to_date(trial, benchmark), benchmark) for trial in journal.read()
            )
        summarise(folder)


def publish(runs: Sequence[Run], page: Path, findings: Findings | None = None) -> None:
    write_report(runs, page, findings)
    print_warnings(runs)
    print(f"Wrote {page}", file=sys.stderr)


def print_warnings(runs: Sequence[Run]) -> None:
    for warning in (warning for run in runs for warning in run.warnings()):
        print(f"Warning: {warning}", file=sys.stderr)
