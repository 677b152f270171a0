"""The user's groups of classes, such as digits and letters, and the scores within each."""

import json
import sys
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from trompe.errors import InputError
from trompe.evaluation.report.runs import Run
from trompe.evaluation.report.tables import Table, named
from trompe.evaluation.scoring.text import spelling
from trompe.evaluation.statistics.series import Series
from trompe.io.files import read_toml
from trompe.io.words import first_few, tidied

Groups = dict[str, set[str]]
"""The classes of each group. A class may be in several."""

REST = "(in no group)"
EXAMPLE = 'digits = ["0", "1", "2"]'


def read_groups(given: Path | Mapping[str, Any]) -> Groups:
    """Reads a TOML file or a mapping, which has a list of classes for each group."""
    table = read_toml(given) if isinstance(given, Path) else given
    where = given if isinstance(given, Path) else "`groups`"
    if not (table and isinstance(table, Mapping)):
        raise InputError(f"{where} has no groups; give each a name and a list, as in {EXAMPLE}.")
    for name, classes in table.items():
        is_list = isinstance(classes, Collection) and not isinstance(classes, str | Mapping)
        if not is_list or any(isinstance(one, list | dict) for one in classes):
            raise InputError(f"In {where}, {name} is not a list of classes; write it as {EXAMPLE}.")
    return {tidied(name): set(map(tidied, classes)) for name, classes in table.items()}


def matched_groups(groups: Groups, runs: Sequence[Run]) -> Groups:
    """The groups with their classes spelt as in the runs. Warns of any that no run has."""
    offered = (names for run in runs for classes in run.about.classes.values() for names in classes)
    known = {name for names in offered for name in names}
    if not known:
        raise InputError("These runs have no classes, so leave out the groups.")

    def meant(typed: str) -> set[str]:
        # Where "a" and "A" are two classes, each is only itself.
        exact = {name for name in known if tidied(name) == typed}
        return exact or {name for name in known if spelling(tidied(name)) == spelling(typed)}

    found = {typed: meant(typed) for classes in groups.values() for typed in classes}
    if not any(found.values()):
        raise InputError(
            f"The groups hold none of the runs' classes, which are {first_few(sorted(known))}."
        )
    if unknown := sorted(typed for typed, names in found.items() if not names):
        print(f"Warning: no run has these grouped classes: {first_few(unknown)}.", file=sys.stderr)
    return {group: set().union(*map(found.__getitem__, typed)) for group, typed in groups.items()}


def group_tables(series: Sequence[Series], groups: Groups) -> list[Table]:
    """The table of scores by group, or no table if no right answer is in any group."""
    scored = [one for one in series if groups and one.replies and not one.adaptive]
    rows = [row for one in scored for row in _rows(one, groups)]
    return [Table("groups", rows, "", series[0].benchmark)] if rows else []


def _rows(series: Series, groups: Groups) -> Iterator[dict[str, Any]]:
    frame, measures = series.frame, series.measures

    def is_in(classes: set[str], truth: Any) -> bool:
        if isinstance(truth, dict):  # such as a shape and a scene, either of which may be grouped
            return any(is_in(classes, part) for part in truth.values())
        if isinstance(truth, list):
            return bool(truth) and all(is_in(classes, part) for part in truth)
        return (truth if isinstance(truth, str) else json.dumps(truth)) in classes

    truths = [trial["truth"] for trial in series.replied()]
    members = {name: [is_in(classes, t) for t in truths] for name, classes in groups.items()}
    if not any(map(any, members.values())):
        return
    rest = [not any(flags) for flags in zip(*members.values(), strict=True)]
    for name, flags in [*members.items(), (REST, rest)]:
        if any(flags):
            measured = measures.measured(measures.broken_down, frame[flags])
            yield named(series) | {"class_group": name, "replies": sum(flags), **measured}
