"""Reports on runs that are on disk. Neither the model nor the data is needed."""

import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from trompe.errors import InputError
from trompe.evaluation.folder import METRICS, RunFolder
from trompe.evaluation.questions.checks import DIGIT_CHECK
from trompe.evaluation.report.groups import Groups, matched_groups, read_groups
from trompe.evaluation.report.names import Named, RunSource, names_of
from trompe.evaluation.report.page import Findings, write_report
from trompe.evaluation.report.runs import Run
from trompe.evaluation.report.tables import COUNTS, cell, glossary_of
from trompe.evaluation.report_files import ReportFiles
from trompe.evaluation.scoring.trials import scored, up_to_date


def report(
    given: Sequence[RunSource | Named],
    page: Path,
    rescore: bool = False,
    groups: Path | Mapping[str, Any] | None = None,
) -> None:
    """Compares runs, each of which is a folder or has been read already.

    `groups` has the classes of each group, or is a TOML file that does.
    """
    if page.suffix.lower() not in (".html", ".htm") or page.is_dir():
        raise InputError(f"--out is {page}, but a report needs the name of an .html file.")
    distinct = _distinct([one if isinstance(one, Named) else Named(one) for one in given], page)
    names, class_groups = names_of(distinct), None if groups is None else read_groups(groups)
    sources = [one if isinstance(one, Run) else RunFolder(one) for one, _ in distinct]
    folders = [source for source in sources if isinstance(source, RunFolder)]
    for folder in folders:
        folder.benchmark()
    ReportFiles(page).check()
    for folder in folders if rescore else ():
        folder.check()
    for folder in folders if rescore else ():
        if not any(folder.participants.read()):  # people's answers were never text
            _rescore(folder)
    runs = [
        source.named(name) if isinstance(source, Run) else Run.read(source, name)
        for source, name in zip(sources, names, strict=True)
    ]
    publish(runs, page, groups=class_groups and matched_groups(class_groups, runs))


def _distinct(given: Sequence[Named], page: Path) -> Sequence[Named]:
    """Drops repeated runs, and the files of earlier reports, which `runs/*` also matches."""
    paths = [one for one, _ in given if isinstance(one, Path)]
    reports = [path for path in [*paths, page] if path.suffix.lower() in (".html", ".htm")]
    ours = {path.resolve() for one in reports for path in (one, ReportFiles(one).folder.path)}
    unique: dict[Path | int, Named] = {}
    for one in given:
        key = one.source.resolve() if isinstance(one.source, Path) else id(one.source)
        if isinstance(key, Path) and key in ours and not RunFolder(key).is_run():
            continue
        earlier = unique.setdefault(key, one).name
        if one.name is not None:
            if earlier not in (None, one.name):
                raise InputError(f"One run is named both {earlier!r} and {one.name!r}; keep one.")
            unique[key] = one
    return list(unique.values()) or given


def summarise(folder: RunFolder) -> Run:
    """Writes a run's own metrics and report, prints its headlines, and returns it."""
    run = Run.read(folder)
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
        scores = f"{one.setting}: {', '.join(map(str.strip, parts))}"
        print(scores.rstrip().replace("−", "-"))  # Windows pipes lack the minus sign
        for line in one.measures.summary(one.headline):
            print(f"  {line}")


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


def publish(
    runs: Sequence[Run], page: Path, findings: Findings | None = None, groups: Groups | None = None
) -> None:
    write_report(runs, page, findings, groups)
    print_warnings(runs)
    print(f"Wrote {page}", file=sys.stderr)


def print_warnings(runs: Sequence[Run]) -> None:
    for warning in (warning for run in runs for warning in run.warnings()):
        print(f"Warning: {warning}", file=sys.stderr)
