"""Our `datasets` builder: a thin layer over the resumable shards."""

import shutil
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import datasets
import pyarrow.parquet as pq
from datasets.builder import Key

from trompe.dataset.manifest import MANIFEST, Manifest
from trompe.dataset.parquet import features
from trompe.generators.subset import Subset
from trompe.io.hashing import digest

SHARDS = "trompe_shards"


class Builder(datasets.ArrowBasedBuilder):  # type: ignore[misc]
    """Caches one subset under a hash of its recipe. `fill` builds that subset into a folder."""

    def __init__(self, subset: Subset, fill: Callable[[Path], object], cache: Path | None) -> None:
        self._subset, self._fill = subset, fill
        recipe = digest(subset.provenance().model_dump())
        super().__init__(
            cache_dir=cache and str(cache),
            dataset_name="trompe",
            config_name=subset.name,
            hash=recipe,
        )
        # Outside the builder's own folder, which `datasets` deletes after a crash.
        self._shards = Path(self._cache_dir_root) / SHARDS / f"{subset.name}-{recipe}"

    def load(self) -> Any:
        self.download_and_prepare()
        shutil.rmtree(self._shards, ignore_errors=True)
        return self.as_dataset()

    def _info(self) -> Any:
        return datasets.DatasetInfo(features=features(self._subset.generator.columns()))

    def _split_generators(self, dl_manager: Any) -> list[Any]:
        self._fill(self._shards)
        record = Manifest.read(self._shards / MANIFEST).subsets[self._subset.name]
        return [
            datasets.SplitGenerator(split, {"paths": [self._shards / s.path for s in shards]})
            for split, shards in record.splits.items()
        ]

    def _generate_tables(self, paths: list[Path]) -> Iterator[tuple[Any, Any]]:
        for number, path in enumerate(paths):
            with pq.ParquetFile(path) as file:
                for part in range(file.num_row_groups):
                    yield Key(number, part), file.read_row_group(part)
