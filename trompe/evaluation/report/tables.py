"""Rows of measures, as text for the page and as numbers for CSV and JSON."""

import math
import re
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from trompe.evaluation.observers.baselines import rules_for
from trompe.evaluation.statistics.comparisons import comparisons
from trompe.evaluation.statistics.intervals import Estimate
from trompe.evaluation.statistics.series import Rows, Series

GLOSSARY = tomllib.loads(Path(__file__).with_name("glossary.toml").read_text(encoding="utf-8"))
COLUMNS = GLOSSARY["columns"]
BASELINES = {
    "slant": ("zero", "sign", "random"),
    "illusion": ("random", "scene", "list"),
    "shapes": ("random", "none", "list"),
}
COUNTS = ("followed_up", "unparsed", "truncated", "errors")
_FORMATS = {"degrees": "{:.1f}°", "share": "{:.1%}", "ratio": "{:.3f}", "number": "{:.2f}"}


@dataclass(frozen=True)
class Table:
    kind: str
    rows: Rows
    task: str = ""

    @property
    def name(self) -> str:
        return f"{self.kind}-{self.task}" if self.task else self.kind

    @property
    def title(self) -> str:
        return GLOSSARY["tables"][self.kind]["title"] + (self.task and f": {self.task} task")  # type: ignore[no-any-return]

    @property
    def note(self) -> str:
        return str(GLOSSARY["tables"][self.kind]["note"])

    @property
    def columns(self) -> list[str]:
        names = dict.fromkeys(name for row in self.rows for name in row if name in COLUMNS)
        return sorted(names, key=lambda name: name in COUNTS)


def tables_of(series: Sequence[Series]) -> list[Table]:
    """The series are of one dataset."""
    benchmark = series[0].about.benchmark
    tasks: dict[str, list[Series]] = {}
    details: dict[str, Rows] = {}
    for one in series:
        tasks.setdefault("" if benchmark == "slant" else one.condition.task, []).append(one)
        for kind, rows in one.details.items():
            details.setdefault(kind, []).extend(_named(one) | row for row in rows)
    tables = []
    for task, members in tasks.items():
        rows = [_named(one) | one.headline for one in members]
        largest = max(members, key=lambda one: one.replies)
        rules = rules_for(benchmark, largest.about.classes) if largest.replies else {}
        for rule in (rules[name] for name in BASELINES[benchmark] if name in rules):
            rows.append({"run": rule.title, "condition": "baseline", **largest.baseline(rule)})
        tables.append(Table("headline", rows, task))
    details["comparisons"] = comparisons(series)
    return tables + [Table(kind, details[kind]) for kind in GLOSSARY["tables"] if details.get(kind)]


def _named(series: Series) -> dict[str, Any]:
    return {"run": series.run, "condition": series.setting}


def cell(row: Mapping[str, Any], column: str) -> tuple[str, str]:
    """A value, and its interval if it has one."""
    value, unit = row.get(column, ""), COLUMNS[column].get("unit")
    if column == "outcome":
        return COLUMNS[value]["title"], ""
    if unit == "outcome":
        unit = COLUMNS[row["outcome"]]["unit"]
    if not isinstance(value, Estimate):
        return _text(value, unit), ""
    low, high = (_text(end, unit).rstrip("%°") for end in (value.low, value.high))
    return _text(value.value, unit), f"[{low}, {high}]" if value.freedom else ""


def _text(value: Any, unit: str | None) -> str:
    if isinstance(value, str):
        return value
    if math.isnan(value):
        return "–"
    if unit == "p":
        return "< 0.001" if value < 0.001 else f"{value:.3f}"
    text = _FORMATS.get(unit or "", "{:,}").format(value)
    return text.replace("-", "−" if re.search("[1-9]", text) else "")


def flat(row: Mapping[str, Any]) -> dict[str, Any]:
    """An estimate `x` becomes `x`, `x_low` and `x_high`, and what is unknown becomes None."""

    def fields() -> Iterator[tuple[str, Any]]:
        for name, value in row.items():
            if isinstance(value, Estimate):
                yield from zip((name, f"{name}_low", f"{name}_high"), value[:3], strict=True)
            else:
                yield name, value

    return {name: None if value != value else value for name, value in fields()}
