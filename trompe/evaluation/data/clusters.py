"""Which rows show the same pattern or mask, and so are not independent of each other."""

import hashlib
from collections.abc import Callable, Iterable, Mapping

from trompe.dataset.columns import Row
from trompe.evaluation.benchmarks.base import Benchmark


class Clusters:
    """Masks with the same content are one cluster, which has the first of their names.

    Args:
        benchmark: It names each row's sources.
        rows: All rows of a split, in its order.
        mask_at: The control image of the row at a place, if the data has it.
        files: For each mask's name, what identifies its content, if a manifest says.
    """

    def __init__(
        self,
        benchmark: Benchmark,
        rows: Iterable[Row],
        mask_at: Callable[[int], bytes | None],
        files: Mapping[str, str],
    ) -> None:
        self._benchmark = benchmark
        self._first: dict[str, str] = {}
        self._contents: dict[bytes, str] = {}
        """Each content that was seen, with the name of a mask that has it."""
        for place, row in enumerate(rows):
            names = benchmark.sources(row)
            contents = [(name, files[name].encode()) for name in names if name in files]
            if benchmark.has_one_mask(row) and (mask := mask_at(place)):
                contents.append((names[0], mask))
            for name, content in contents:
                known = self._contents.setdefault(hashlib.sha256(content).digest()[:12], name)
                first, second = sorted([self._name(known), self._name(name)])
                if first != second:
                    self._first[second] = first

    def of(self, row: Row) -> list[str]:
        """The cluster of each of the row's sources."""
        return [self._name(name) for name in self._benchmark.sources(row)]

    def shared_with(self, other: "Clusters") -> set[str]:
        """The clusters whose content the other split has too, under whatever name."""
        shared = self._contents.keys() & other._contents.keys()
        return {self._name(self._contents[content]) for content in shared}

    def _name(self, name: str) -> str:
        while name in self._first:
            name = self._first[name]
        return name
