"""Which rows show the same pattern or mask, and so are not independent of each other."""

import hashlib
from collections.abc import Callable, Iterable, Mapping

from trompe.dataset.columns import Row
from trompe.evaluation.data.labels import hidden_in, is_control

SEPARATOR = " + "
"""Between the names of an image's masks."""


class Clusters:
    """Masks with the same content are one cluster, which has the first of their names.

    Args:
        rows: All rows of a split, in its order.
        mask_at: The control image of the row at a place, if the data has it.
        files: For each mask's name, what identifies its content, if a manifest says.
    """

    def __init__(
        self, rows: Iterable[Row], mask_at: Callable[[int], bytes | None], files: Mapping[str, str]
    ) -> None:
        self._first: dict[str, str] = {}
        self._contents: dict[bytes, str] = {}
        """Each content that was seen, with the name of a mask that has it."""
        for place, row in enumerate(rows):
            names = _names(row)
            contents = [(name, files[name].encode()) for name in names if name in files]
            if len(hidden_in(row)) == 1 and (mask := mask_at(place)):
                contents.append((names[0], mask))
            for name, content in contents:
                known = self._contents.setdefault(hashlib.sha256(content).digest()[:12], name)
                first, second = sorted([self._name(known), self._name(name)])
                if first != second:
                    self._first[second] = first

    def assigned(self, row: Row) -> Row:
        """The row with its `cluster`."""
        names = [self._name(name) for name in _names(row)]
        several = {"masks": names, "count": len(row["shapes"])} if "shapes" in row else {}
        # The first mask is the one that the design is built around.
        return row | {"cluster": names[0]} | several

    def shared_with(self, other: "Clusters") -> set[str]:
        """The clusters whose content the other split has too, under whatever name."""
        shared = self._contents.keys() & other._contents.keys()
        return {self._name(self._contents[content]) for content in shared}

    def _name(self, name: str) -> str:
        while name in self._first:
            name = self._first[name]
        return name


def _names(row: Row) -> list[str]:
    # Where masks are not named, any two images of a class may share one.
    named = row.get("pattern_id") if "signed_slant" in row else row.get("mask_id", row.get("shape"))
    name = named if named and not is_control(row) else row["id"]
    return name.split(SEPARATOR) if "shapes" in row else [name]
