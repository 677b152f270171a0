"""A dataset's folder: what it holds, what waits in it, and how a subset takes its place."""

import hashlib
import json
import shutil
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from trompe.builders.hashed import hashed_files, intact
from trompe.builders.manifest import CARD, MANIFEST, AuditLine, Manifest, Recipe, Record, Stored
from trompe.builders.shards import Sealed
from trompe.builders.stock import Stock
from trompe.cards.card import card, edited
from trompe.cards.readme import name_aside
from trompe.cards.sheet import contact_sheet
from trompe.errors import InputError, TrompeError
from trompe.files import put_in_place, write_whole
from trompe.generators.subset import Subset
from trompe.locks import lock_or_refuse

WORK = ".trompe"
PENDING = "pending.json"
# Each of thousands of masks waits for the disk.
FLUSHES_AT_ONCE = 8
LITTER = {".DS_Store", "Thumbs.db", "desktop.ini", "lost+found"}


class Folder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._work = path / WORK
        if path.exists() and not path.is_dir():
            raise InputError(f"{path} is a file; give --out a folder.")
        ours = (path / MANIFEST).exists() or self._work.is_dir() or not path.exists()
        if not ours and any(entry.name not in LITTER for entry in path.iterdir()):
            raise InputError(f"{path} has files that trompe didn't make; give --out a new folder.")
        self.manifest = self._read_manifest()

    @contextmanager
    def claimed(self) -> Iterator[None]:
        self._work.mkdir(parents=True, exist_ok=True)
        with lock_or_refuse(
            self._work / "lock", f"Another trompe is at work in {self.path}; wait for it."
        ):
            self.manifest = self._read_manifest()
            try:
                for scratch in self._work.glob("*.partial"):
                    scratch.unlink()
                yield
            except OSError as error:
                raise TrompeError(
                    f"Could not work in {self.path} ({error}). Finished rows are kept, and the "
                    "same command goes on from them."
                ) from error

    def admit(self, name: str) -> None:
        for other in self.manifest.subsets:
            if other != name and other.lower() == name.lower():
                raise InputError(f"{self.path} has a subset {other}; {name} needs another name.")
        if (self.path / name / MANIFEST).exists() or (self.path / name / WORK).exists():
            raise InputError(f"{self.path / name} is a dataset of its own; move it away.")
        for path in (self.path / name, self.path / name / "inputs", self._work):
            if path.is_symlink() or path.is_file():
                raise InputError(f"{path} must be a plain folder; move it away.")

    def work(self, subset: Subset) -> Path:
        path = self._waiting(subset.name)
        path.mkdir(parents=True, exist_ok=True)
        return path

    def begin(self, subsets: Sequence[Subset]) -> None:
        """Notes the choices that a resumption must repeat: a random seed, and the weights."""
        choices = {
            subset.name: {
                "random_seed": subset.seed if subset.random_seed else None,
                "models": subset.generator.models(),
            }
            for subset in subsets
        }
        self._write(self._work / PENDING, json.dumps(self._pending() | choices).encode())

    def end(self, subsets: Sequence[Subset]) -> None:
        done = {subset.name for subset in subsets}
        if left := {name: noted for name, noted in self._pending().items() if name not in done}:
            self._write(self._work / PENDING, json.dumps(left).encode())
        else:
            (self._work / PENDING).unlink()

    def unfinished_seed(self) -> int | None:
        """The seed that an unfinished build drew at random."""
        return next(
            filter(None, (noted["random_seed"] for noted in self._pending().values())), None
        )

    def models_of(self, name: str) -> list[dict[str, str]]:
        """The weights behind a subset's waiting rows, and behind its finished ones."""
        record = self.manifest.subsets.get(name)
        return [
            self._pending().get(name, {}).get("models", {}),
            record.recipe.models if record else {},
        ]

    def is_finished(self, subset: Subset) -> bool:
        record = self.manifest.subsets.get(subset.name)
        return (
            record is not None
            and record.recipe == Recipe.of(subset)
            and all(intact(self.path / file.path) for file in record.files())
            and not self._waiting(subset.name).exists()
        )

    def stock(self, subset: Subset) -> Stock:
        installed, waiting = (
            [path for path in hashed_files(folder) if path.suffix == ".parquet"]
            for folder in (self.path / subset.name, self._waiting(subset.name))
        )
        others = [
            self.path / shard.path
            for name, record in self.manifest.subsets.items()
            if name != subset.name
            and (record.recipe.generator, record.recipe.seed)
            == (subset.generator.kind, subset.seed)
            for shard in record.shards()
        ]
        return Stock(installed, waiting, others, subset.generator)

    def install(self, subset: Subset, sealed: Sealed) -> None:
        """Puts the new files beside the old ones, then switches over to them."""
        for shards in sealed.splits.values():
            for shard in shards:
                put_in_place(self.work(subset) / Path(shard.path).name, self.path / shard.path)
        assets = {f"{subset.name}/{a.name}": a.content for a in subset.generator.expanded()[1]}
        with ThreadPoolExecutor(FLUSHES_AT_ONCE) as threads:
            inputs = list(threads.map(self._store, assets, assets.values()))
        sheet = contact_sheet(sealed.shown)
        sheet_name = f"sheet-{hashlib.sha256(sheet).hexdigest()[:16]}.png"
        self.manifest.published = None
        self.manifest.subsets[subset.name] = Record(
            preset=subset.preset,
            departures=list(subset.departures),
            recipe=Recipe.of(subset),
            drawn_by=sealed.notes.drawn_by,
            splits=sealed.splits,
            dropped={entry["id"]: entry["reason"] for entry in sealed.notes.dropped.values()},
            tallies=dict(sorted(sealed.tallies.items())),
            inputs=inputs,
            sheet=self._store(f"{subset.name}/{sheet_name}", sheet),
        )
        self.publish(subset)

    def note_audit(self, name: str, lines: list[AuditLine]) -> bool:
        """Declines for a published version, or rows that have changed since this was opened."""
        audited = self.manifest.subsets.get(name)
        if not audited or self.manifest.published:
            return False
        with self.claimed():
            if self.manifest.subsets.get(name) != audited:
                return False
            self.manifest.subsets[name].audit = lines
            self._describe()
        return True

    def publish(self, subset: Subset) -> None:
        """Renames the manifest and the card into place, and only then deletes what they omit."""
        self._describe()
        listed = {self.path / file.path for file in self.manifest.files()}
        for path in set(hashed_files(self.path / subset.name)) - listed:
            path.unlink()
        shutil.rmtree(self._waiting(subset.name), ignore_errors=True)

    def _describe(self) -> None:
        self._write(self.path / MANIFEST, self.manifest.text().encode())
        readme = self.path / CARD
        if readme.exists() and edited(old := readme.read_bytes()):
            self._write(self.path / name_aside(old), old)
        self._write(readme, card(self.manifest).encode())

    def _pending(self) -> dict[str, dict[str, Any]]:
        path = self._work / PENDING
        return json.loads(path.read_bytes()) if path.exists() else {}

    def _waiting(self, name: str) -> Path:
        return self._work / "subsets" / name

    def _store(self, name: str, content: bytes) -> Stored:
        self._write(self.path / name, content)
        return Stored(path=name, bytes=len(content), sha256=hashlib.sha256(content).hexdigest())

    def _write(self, path: Path, content: bytes) -> None:
        write_whole(path, content, self._work / f"{path.name}.partial")

    def _read_manifest(self) -> Manifest:
        path = self.path / MANIFEST
        return Manifest.read(path) if path.exists() else Manifest()
