"""Writes the page, and beside it a folder of its tables and figures."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
import matplotlib

from trompe import __version__
from trompe.evaluation.figures import MAX_MATRICES, STYLE, CaptionedFigure
from trompe.evaluation.folder import About
from trompe.evaluation.report.examples import examples_of
from trompe.evaluation.report.groups import Groups, group_tables
from trompe.evaluation.report.latex import tabular
from trompe.evaluation.report.people import people_tables
from trompe.evaluation.report.runs import Run
from trompe.evaluation.report.sections import sections_of
from trompe.evaluation.report.summary import summary_of
from trompe.evaluation.report.tables import Table, cell, flat, tables_of
from trompe.evaluation.report_files import ReportFiles
from trompe.evaluation.trials import PEOPLE_FIELDS, Condition
from trompe.io.files import name_of
from trompe.io.tables import write_csv
from trompe.io.words import first_few

TRIAL_COLUMNS = [
    *("run", "id", *Condition._fields, "same_mask", "status", "truth", "answer"),
    *("earlier_reply", "reply", "follow_up", "prompt_tokens", "completion_tokens", "cluster"),
]


class Findings(NamedTuple):
    """What an experiment adds to a report, above its runs."""

    title: str
    summary: str
    tables: Sequence[Table]
    figures: Iterable[CaptionedFigure]
    """Give a generator, so that they are drawn while the page's style is active."""


def write_report(
    runs: Sequence[Run], page: Path, findings: Findings | None = None, groups: Groups | None = None
) -> None:
    report = ReportFiles(page)
    with report.replacing() as (files, write_page):
        html = _page(runs, findings, groups or {}, files, name_of(report.folder.path))
        write_page(html.encode(errors="replace"))


def _page(
    runs: Sequence[Run], findings: Findings | None, groups: Groups, files: Path, linked_as: str
) -> str:
    """Saves the tables and figures in `files`, and returns the page that links to them."""
    with matplotlib.rc_context(STYLE):
        sections = [
            _section(name, members, groups, files) | {"about": _heading(members, runs)}
            for name, members in sections_of(runs).items()
        ]
        found = [_found(findings, files)] if findings else []
    tables = [table for section in found + sections for table in section["tables"]]
    used = ((name, table.glossary["columns"][name]) for table in tables for name in table.terms)
    terms = dict.fromkeys((column["title"], name, column.get("means", "")) for name, column in used)
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return templates.get_template("page.html").render(
        runs=runs,
        sections=sections,
        findings=found,
        terms=[
            (title, name, means) for title, name, means in terms if means or title.lower() != name
        ],
        cell=cell,
        files=linked_as,
        always_drawn=MAX_MATRICES,
        version=__version__,
    )


def _heading(members: Sequence[Run], runs: Sequence[Run]) -> About:
    """The section's heading. It names the runs if another section's data has the same name."""
    about, names = members[0].about, [run.name for run in members]
    others = {(run.about.subset, run.about.split) for run in runs if run.name not in names}
    if (about.subset, about.split) not in others:
        return about
    return about.model_copy(update={"subset": f"{about.subset} as shown to {first_few(names)}"})


def _section(name: str, runs: Sequence[Run], groups: Groups, files: Path) -> dict[str, Any]:
    series = [one for run in runs for one in run.series]
    benchmark = series[0].benchmark
    tables = people_tables(runs) + tables_of(series) + group_tables(series, groups)
    trials = (
        trial | {"run": one.run} | {k: _plain(trial[k]) for k in ("truth", "answer")}
        for one in series
        for trial in one.trials
    )
    of_rows = benchmark.columns_in(column for one in series for column in one.columns)
    of_people = [field for field in PEOPLE_FIELDS if any(field in one.trials[0] for one in series)]
    columns = list(dict.fromkeys([*TRIAL_COLUMNS, *of_rows, *of_people]))
    _write_rows(files / f"{name}.trials.csv", trials, columns)
    return _saved(name, tables, benchmark.measures.figures(series), files) | {
        "series": len(series),
        "summary": summary_of(runs, tables),
        "examples": {run.name: list(examples_of(run)) for run in runs},
    }


def _found(findings: Findings, files: Path) -> dict[str, Any]:
    return findings._asdict() | _saved("findings", findings.tables, findings.figures, files)


def _saved(
    name: str, tables: Sequence[Table], figures: Iterable[CaptionedFigure], files: Path
) -> dict[str, Any]:
    for table in tables:
        rows = [flat(row) for row in table.rows]
        columns = list(dict.fromkeys(column for row in rows for column in row))
        _write_rows(files / f"{name}.{table.name}.csv", rows, columns)
        (files / f"{name}.{table.name}.tex").write_bytes(tabular(table).encode(errors="replace"))
    saved = [(one, one.save(files / f"{name}.{one.name}.pdf")) for one in figures]
    return {"name": name, "tables": tables, "figures": saved}


def _write_rows(path: Path, rows: Iterable[dict[str, Any]], columns: Sequence[str]) -> None:
    write_csv(path, columns, (map(row.get, columns) for row in rows))


def _plain(answer: Any) -> Any:
    return round(answer, 6) if isinstance(answer, float) else answer
