"""A dataset on the Hub at one commit, read a file at a time."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property, partial
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from huggingface_hub import HfApi, HfFileSystem, RepoFile
from tqdm import tqdm

from trompe.dataset.manifest import StoredFile
from trompe.dataset.reader import DamagedDataset, Data, Reader
from trompe.io.hub import NotOnHub, call_hub
from trompe.io.locations import Remote


class Snapshot(Reader):
    def __init__(self, remote: Remote) -> None:
        super().__init__(remote)
        info = call_hub(remote, lambda: HfApi().dataset_info(remote.repo, revision=remote.revision))
        self.commit, self.private = str(info.sha), bool(info.private)
        self._at = Remote(remote.repo, self.commit)

    @classmethod
    def find(cls, remote: Remote) -> "Snapshot | None":
        with suppress(NotOnHub):
            return cls(remote)
        return None

    def pinned(self) -> Data:
        return str(self._at)

    @contextmanager
    def fetched(self, name: str) -> Iterator[Path]:
        # Not into the Hub's cache, which would grow to the size of the dataset.
        with tempfile.TemporaryDirectory(prefix="trompe-") as scratch:
            if name in self.files:
                download = partial(
                    HfApi().hf_hub_download,
                    self._at.repo,
                    name,
                    repo_type="dataset",
                    revision=self.commit,
                    local_dir=scratch,
                    tqdm_class=_Silent,
                )
                call_hub(self._at, download)
            yield Path(scratch, name)

    def read_columns(self, shard: StoredFile, names: list[str]) -> pa.Table:
        """Downloads only those columns' parts of the file."""
        if not self.has(shard):
            raise DamagedDataset(self, f"{shard.path} is missing or has changed")

        def read() -> pa.Table:
            path = f"datasets/{self._at}/{shard.path}"
            with self._file_system.open(path, cache_type="none") as file:
                return pq.ParquetFile(file, pre_buffer=True).read(names, use_threads=False)

        return call_hub(self._at, read)

    @cached_property
    def _file_system(self) -> HfFileSystem:
        return HfFileSystem(skip_instance_cache=True)

    @cached_property
    def files(self) -> dict[str, RepoFile]:
        def listing() -> dict[str, RepoFile]:
            entries = HfApi().list_repo_tree(
                self._at.repo, recursive=True, revision=self.commit, repo_type="dataset"
            )
            return {entry.path: entry for entry in entries if isinstance(entry, RepoFile)}

        return call_hub(self._at, listing)

    def has(self, file: StoredFile) -> bool:
        """Whether the repo has this file. It is judged by name, size and listed digest."""
        entry = self.files.get(file.path)
        if entry is None or entry.size != file.bytes:
            return False
        return entry.lfs is None or entry.lfs.sha256 == file.sha256


class _Silent(tqdm):  # type: ignore[type-arg]
    """Callers show one bar for all the files."""

    def __init__(self, **_: object) -> None:
        super().__init__(disable=True)
