"""Writes the page, and beside it a folder of its tables and figures."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
import matplotlib

from trompe import __version__
from trompe.evaluation.report import illusion_figures, shapes_figures, slant_figures
from trompe.evaluation.report.examples import verdict
from trompe.evaluation.report.figures import MOST_MATRICES, STYLE, Plate
from trompe.evaluation.report.runs import Run
from trompe.evaluation.report.tables import COLUMNS, Table, cell, flat, tables_of
from trompe.evaluation.study.tables import TRIAL_FIELDS, people_tables
from trompe.evaluation.trials import Condition
from trompe.tables import write_csv

PLATES = {
    "slant": slant_figures.plates,
    "illusion": illusion_figures.plates,
    "shapes": shapes_figures.plates,
}
TRIAL_COLUMNS = [
    *("run", "id", *Condition._fields, "same_mask", "status", "truth", "answer"),
    *("earlier_reply", "reply", "cluster"),
]


class Findings(NamedTuple):
    """What an experiment adds above its runs. Plates are drawn in the page's style if lazy."""

    title: str
    summary: str
    tables: Sequence[Table]
    plates: Iterable[Plate]


def files_beside(page: Path) -> Path:
    return page.with_name(f"{page.stem}_files")


def write_report(runs: Sequence[Run], page: Path, findings: Findings | None = None) -> None:
    files = files_beside(page)
    files.mkdir(parents=True, exist_ok=True)
    for stale in [*files.glob("*.*.csv"), *files.glob("*.*.pdf")]:
        stale.unlink()
    with matplotlib.rc_context(STYLE):
        sections = [_section(name, members, files) for name, members in _by_dataset(runs).items()]
        found = [_found(findings, files)] if findings else []
    used = {name for section in found + sections for t in section["tables"] for name in t.columns}
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    html = templates.get_template("page.html").render(
        runs=runs,
        sections=sections,
        findings=found,
        columns=COLUMNS,
        defined=[column for name, column in COLUMNS.items() if name in used and "means" in column],
        cell=cell,
        files=files.name,
        always_drawn=MOST_MATRICES,
        version=__version__,
    )
    page.write_text(html, encoding="utf-8", errors="replace")


def _by_dataset(runs: Sequence[Run]) -> dict[str, list[Run]]:
    """Runs go together if their data has one name, or shares images, as an export does."""
    named: dict[tuple[str, str], list[Run]] = {}
    for run in runs:
        name = re.sub(r"[^\w-]", "_", f"{run.about.subset}-{run.about.split}")
        named.setdefault((name, run.about.benchmark), []).append(run)
    groups: dict[str, list[Run]] = {}
    for (name, benchmark), members in named.items():
        kin = [n for n in groups if any(a.overlaps(b) for a in groups[n] for b in members)]
        home = kin[0] if kin else f"{name}-{benchmark}" if name in groups else name
        merged = [run for other in kin[1:] for run in groups.pop(other)]
        groups.setdefault(home, []).extend(merged + members)
    return groups


def _section(name: str, runs: Sequence[Run], files: Path) -> dict[str, Any]:
    about, series = runs[0].about, [one for run in runs for one in run.series]
    tables = people_tables(runs) + tables_of(series)
    trials = (
        trial | {"run": one.run} | {k: _plain(trial[k]) for k in ("truth", "answer")}
        for one in series
        for trial in one.trials
    )
    optional = (*series[0].measures.FACTORS, *TRIAL_FIELDS)
    factors = [f for f in optional if any(f in one.trials[0] for one in series)]
    _write_rows(files / f"{name}.trials.csv", trials, TRIAL_COLUMNS + factors)
    return _saved(name, tables, PLATES[about.benchmark](series), files) | {
        "about": about,
        "series": len(series),
        "examples": {run.name: list(_examples(run)) for run in runs},
    }


def _found(findings: Findings, files: Path) -> dict[str, Any]:
    return findings._asdict() | _saved("findings", findings.tables, findings.plates, files)


def _saved(
    name: str, tables: Sequence[Table], plates: Iterable[Plate], files: Path
) -> dict[str, Any]:
    for table in tables:
        rows = [flat(row) for row in table.rows]
        columns = list(dict.fromkeys(column for row in rows for column in row))
        _write_rows(files / f"{name}.{table.name}.csv", rows, columns)
    figures = [(plate, plate.save(files / f"{name}.{plate.name}.pdf")) for plate in plates]
    return {"name": name, "tables": tables, "figures": figures}


def _write_rows(path: Path, rows: Iterable[dict[str, Any]], columns: Sequence[str]) -> None:
    write_csv(path, columns, (map(row.get, columns) for row in rows))


def _examples(run: Run) -> Iterator[dict[str, Any]]:
    for one in run.series:
        shown = filter(None, map(one.trials.get, run.thumbnails))
        for trial in sorted(shown, key=lambda trial: one.trials.place(trial["key"]) or 0):
            plain = {name: _plain(trial[name], 1) for name in ("truth", "answer")}
            url = run.thumbnails[trial["key"]]
            yield trial | plain | {"url": url, "setting": one.setting, "verdict": verdict(trial)}


def _plain(answer: Any, decimals: int = 6) -> Any:
    if isinstance(answer, dict | list):
        return json.dumps(answer, ensure_ascii=False)
    return round(answer, decimals) if isinstance(answer, float) else answer
