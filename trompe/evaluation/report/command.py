"""Reports on runs that are on disk. Neither the model nor the data is needed."""

import sys
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from trompe.errors import InputError
from trompe.evaluation.folder import METRICS, RunFolder
from trompe.evaluation.report.files import ReportFiles
from trompe.evaluation.report.page import Findings, write_report
from trompe.evaluation.report.runs import Run
from trompe.evaluation.report.tables import COLUMNS, COUNTS, cell
from trompe.evaluation.scoring.trials import scored
from trompe.files import name_of


def report(paths: Sequence[Path], page: Path, rescore: bool = False) -> None:
    if page.suffix.lower() not in (".html", ".htm") or page.is_dir():
        raise InputError(f"--out is {page}; name an .html file.")
    # `runs/*` also matches what an earlier report left in runs/.
    reports = [path for path in [*paths, page] if path.suffix.lower() in (".html", ".htm")]
    ours = {path.resolve() for one in reports for path in (one, ReportFiles(one).folder.path)}
    named = (path for path in paths if path.resolve() not in ours or RunFolder(path).is_run())
    unique = {path.resolve(): path for path in named}
    folders = [RunFolder(path) for path in unique.values() or paths]
    for folder in folders:
        folder.about()
    ReportFiles(page).check()
    for folder in folders if rescore else ():
        folder.check()
    for folder in folders if rescore else ():
        if not any(folder.participants.read()):  # people's answers were never text
            _rescore(folder)
    seen: Counter[str] = Counter()
    runs = []
    for folder in folders:
        name = name_of(folder.path.resolve())
        seen[name] += 1
        runs.append(Run.read(folder, name if seen[name] == 1 else f"{name} ({seen[name]})"))
    publish(runs, page)


def summarise(folder: RunFolder) -> None:
    """Writes a run's own metrics and report, and prints its headlines."""
    run = Run.read(folder, name_of(folder.path.resolve()))
    folder.write_json(METRICS, run.metrics())
    for one in run.series:
        names = [*one.measures.COMPARED, *(name for name in COUNTS if one.headline[name])]
        parts = (
            " ".join([COLUMNS[name]["title"].lower(), *cell(one.headline, name)]).strip()
            for name in names
            if name in one.headline
        )
        print(f"{one.setting}: {', '.join(parts)}".replace("−", "-"))  # Windows pipes lack it
    publish([run], folder.report)


def _rescore(folder: RunFolder) -> None:
    classes = folder.about().classes
    with folder.claimed():
        for journal in (folder.checks, folder.trials):
            journal.write(scored(trial, classes) for trial in journal.read())
        summarise(folder)


def publish(runs: Sequence[Run], page: Path, findings: Findings | None = None) -> None:
    write_report(runs, page, findings)
    for warning in (warning for run in runs for warning in run.warnings()):
        print(f"Warning: {warning}", file=sys.stderr)
    print(f"Wrote {page}", file=sys.stderr)
