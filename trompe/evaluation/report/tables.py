"""Rows of measures, as text for the page and as numbers for CSV and JSON."""

import math
import re
from collections import ChainMap
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from trompe.evaluation.benchmarks.base import BENCHMARKS, Baseline, Benchmark, Tables
from trompe.evaluation.statistics.comparisons import comparisons
from trompe.evaluation.statistics.intervals import Estimate
from trompe.evaluation.statistics.series import Rows, Series
from trompe.io.files import read_toml
from trompe.registry import is_plugin

GLOSSARY = read_toml(Path(__file__).with_name("glossary.toml"))
COUNTS = ("followed_up", "unparsed", "truncated", "errors")
_FORMATS = {"degrees": "{:.1f}°", "share": "{:.1%}", "ratio": "{:.3f}", "number": "{:.2f}"}


def glossary_of(benchmarks: Iterable[Benchmark | type[Benchmark]]) -> Tables:
    """The entries of these benchmarks, over the shared ones."""
    layers = [*(benchmark.glossary for benchmark in benchmarks), GLOSSARY]
    return {part: dict(ChainMap(*(one.get(part, {}) for one in layers))) for part in GLOSSARY}


def our_glossary() -> Tables:
    return glossary_of(cls for cls in BENCHMARKS.values() if not is_plugin(cls))


@dataclass(frozen=True)
class Table:
    kind: str
    rows: Rows
    task: str = ""
    benchmark: Benchmark | None = None
    """The benchmark whose glossary defines the table. By default, all of trompe's own are used."""

    @cached_property
    def glossary(self) -> Tables:
        return glossary_of([self.benchmark]) if self.benchmark else our_glossary()

    @property
    def name(self) -> str:
        return f"{self.kind}-{self.task}" if self.task else self.kind

    @property
    def title(self) -> str:
        title = self.glossary["tables"][self.kind]["title"]
        return f"{title}: {self.task} task" if self.task else str(title)

    @property
    def note(self) -> str:
        return str(self.glossary["tables"][self.kind]["note"])

    @property
    def is_prominent(self) -> bool:
        """It comes before the figures, and can't be folded away."""
        return bool(self.glossary["tables"][self.kind].get("prominent"))

    @property
    def is_before_figures(self) -> bool:
        """It follows the prominent tables, and is folded away if it is long."""
        return bool(self.glossary["tables"][self.kind].get("before_figures"))

    @property
    def columns(self) -> list[str]:
        known = self.glossary["columns"]
        names = dict.fromkeys(name for row in self.rows for name in row if name in known)
        return sorted(names, key=lambda name: name in COUNTS)

    @property
    def terms(self) -> list[str]:
        """The glossary's entries that it uses, as columns or as the measures that rows name."""
        return [*self.columns, *(row["outcome"] for row in self.rows if "outcome" in row)]


def tables_of(series: Sequence[Series]) -> list[Table]:
    """The tables of results, details and comparisons, for series on the same images."""
    benchmark = series[0].benchmark
    tasks: dict[str, list[Series]] = {}
    details: dict[str, Rows] = {}
    for one in series:
        task = one.condition.task if benchmark.measures.table_for_each_task else ""
        tasks.setdefault(task, []).append(one)
        for kind, rows in one.details.items():
            details.setdefault(kind, []).extend(named(one) | row for row in rows)
    tables = []
    for task, members in tasks.items():
        rows = [named(one) | one.headline for one in members]
        largest = max(members, key=lambda one: one.replies)
        for baseline in largest.benchmark.baselines().values() if largest.replies else ():
            if isinstance(baseline, Baseline) and baseline.in_reports:
                measured = largest.baseline(baseline)
                rows.append({"run": baseline.title, "condition": "baseline", **measured})
        tables.append(Table("headline", rows, task, benchmark))
    details["comparisons"] = comparisons(series)
    kinds = [*benchmark.glossary.get("tables", ()), *GLOSSARY["tables"]]
    return tables + [
        Table(kind, details[kind], "", benchmark) for kind in kinds if details.get(kind)
    ]


def named(series: Series) -> dict[str, Any]:
    """The cells that begin each of its rows."""
    return {"run": series.run, "condition": series.setting}


def cell(row: Mapping[str, Any], column: str, glossary: Tables) -> tuple[str, str]:
    """A value, and its interval if it has one. An interval with one end and no value is a bound."""
    columns = glossary["columns"]
    value, unit = row.get(column, ""), columns[column].get("unit")
    if column == "outcome":
        return columns[value]["title"], ""
    if unit == "outcome":
        unit = columns[row["outcome"]]["unit"]
    if not isinstance(value, Estimate):
        return text_of(value, unit), ""
    if math.isnan(value.value) and math.isnan(value.low) != math.isnan(value.high):
        sign, bound = ("<", value.high) if math.isnan(value.low) else (">", value.low)
        return f"{sign} {text_of(bound, unit)}", ""
    low, high = (text_of(end, unit).rstrip("%°") for end in (value.low, value.high))
    return text_of(value.value, unit), f"[{low}, {high}]" if value.df else ""


def text_of(value: Any, unit: str | None) -> str:
    """A value as the page shows it."""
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
