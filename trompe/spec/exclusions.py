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
    """Returns the subsets, each with the ids that it should leave out.

    Args:
        subsets: Validated subsets.
        values: For each subset, the values that were given for `exclude`. If several subsets share
            one value, each of its ids needs to be in only one of them.

    Raises:
        InputError: An id matches no row, or every row of a split would be left out.
    """
    done = list(subsets)
    for value in {id(value): value for some in values for value in some}.values():
        sources = {row_id: source for entry in as_list(value) for row_id, source in _read(entry)}
        unknown = set(sources)
        targets = [at for at, some in enumerate(values) if any(value is other for other in some)]
        for at in targets:
            found = subsets[at].find_ids(sources)
            done[at] = replace(done[at], exclude=done[at].exclude | found)
            unknown -= found
        if unknown:
            raise _no_such_rows(unknown, sources, [subsets[at] for at in targets])
    for subset in done:
        for split, ids in subset.excluded.items():
            if len(ids) == len(subset.plans()[split]):
                raise InputError(
                    f"exclude names every row of the {split} split of {subset.name}. List only "
                    "the rows to leave out."
                )
    return done


def _read(entry: object) -> list[tuple[str, Path | None]]:
    """The ids in one entry of `exclude`, each with its file, or None if it was typed directly."""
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
    """The id itself, or the id in an exported image's path, such as image/ID.png."""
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
        f"exclude: {problem}. Ids depend on the seed and the design. To leave rows out of a built "
        "dataset, give its folder as the SPEC."
    )
