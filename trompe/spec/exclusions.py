"""The key `exclude`: ids of rows to leave out, as people type them or save them in a file."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from trompe.errors import InputError
from trompe.generators.settings import as_list, path_of
from trompe.generators.subset import Subset
from trompe.io.files import read_text
from trompe.io.tables import read_table
from trompe.io.words import first_few


def with_exclusions(subsets: Sequence[Subset], values: Sequence[list[Any]]) -> list[Subset]:
    """Gives each subset those of the named ids that it has, and refuses an id that none has.

    `values` lists each subset's values of `exclude`. Several subsets may share one value.
    """
    done = list(subsets)
    for value in {id(value): value for some in values for value in some}.values():
        sources = {row_id: source for entry in as_list(value) for row_id, source in _read(entry)}
        unknown = set(sources)
        takers = [at for at, some in enumerate(values) if any(value is other for other in some)]
        for at in takers:
            found = subsets[at].find_ids(sources)
            done[at] = replace(done[at], exclude=done[at].exclude | found)
            unknown -= found
        if unknown:
            raise _no_such_rows(unknown, sources, [subsets[at] for at in takers])
    for subset in done:
        for split, ids in subset.excluded.items():
            if len(ids) == len(subset.plans()[split]):
                raise InputError(
                    f"exclude names every row of the {split} split of {subset.name}. List only "
                    "the rows to leave out."
                )
    return done


def _read(entry: object) -> list[tuple[str, Path | None]]:
    """Each id, with the file that it came from."""
    if not isinstance(entry, str) or not entry.strip():
        raise InputError(f"exclude has {entry!r:.40}; give an id in quotes, or a file of ids.")
    try:
        path = path_of(entry)
    except ValueError as error:
        raise InputError(f"exclude: {error}.") from None
    if not os.path.exists(path):  # noqa: PTH110 (Path.exists raises for a long list of ids)
        return [(_id(word), None) for word in _words(entry) or [entry]]
    words = _words(re.sub(r"#.*", "", read_text(path)))
    if "id" in map(str.lower, words):
        words = [str(row.get("id", "")).strip() for _, row in read_table(path, ["id"])]
    if not words:
        raise InputError(f"{path} has no ids. Write one on each line, or leave exclude out.")
    return [(_id(word), path) for word in words]


def _words(text: str) -> list[str]:
    return re.findall(r"""[^\s,;"'\[\]{}]+""", text)


def _id(word: str) -> str:
    """An exported image is named for its row."""
    return re.sub(r"^(?:.*[/\\])?(.+)\.png$", r"\1", word)


def _no_such_rows(
    unknown: set[str], sources: dict[str, Path | None], subsets: list[Subset]
) -> InputError:
    ids = [row_id for row_id in sources if row_id in unknown]
    names = " or ".join(subset.name for subset in subsets)
    problem = f"no row of {names} has the id {first_few([repr(row_id) for row_id in ids])}"
    if file := sources[ids[0]]:
        problem += f" in {file}. Write an id on each line with any note after a #, or a table "
        problem += "with a column named id"
    else:
        problem += ", and there is no file of that name"
    return InputError(
        f"exclude: {problem}. Ids change with the seed and the design, so to curate a built "
        "dataset, give its folder as the SPEC."
    )
