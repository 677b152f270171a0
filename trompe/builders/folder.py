"""A dataset's folder: its finished subsets, its unfinished work, and how a subset is replaced."""

import hashlib
import itertools
import json
import shutil
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from pydantic import TypeAdapter, ValidationError

from trompe.builders.row_index import RowIndex
from trompe.builders.shards import WrittenShards
from trompe.cards.card import card, edited
from trompe.cards.readme import backup_name
from trompe.cards.sheet import contact_sheet
from trompe.dataset.hashed import hashed_shards, intact
from trompe.dataset.manifest import CARD, MANIFEST, AuditLine, Manifest, StoredFile, SubsetRecord
from trompe.errors import InputError, TrompeError
from trompe.generators.settings import Asset
from trompe.generators.subset import Subset
from trompe.io.files import put_in_place, write_whole
from trompe.io.outputs.folder import ANY, OutputFolder
from trompe.io.outputs.refusals import refuse_overlap

WORK = ".trompe"
PENDING = "pending.json"
# A subset may have thousands of masks, and each write waits for the disk.
PARALLEL_WRITES = 8


class Folder:
    """The manifest lists our files. While they are being replaced, a hidden record does too."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._work = path / WORK
        self._output = OutputFolder(path, "dataset", self._listed)
        self._output.check_place()
        self.manifest = self._read_manifest()

    @contextmanager
    def claimed(self) -> Iterator[None]:
        with self._output.claimed():
            self.manifest = self._read_manifest()
            try:
                yield
            except OSError as error:
                raise TrompeError(
                    f"Could not work in {self.path} ({error}). Finished rows are kept, and the "
                    "same command goes on from them."
                ) from error

    def refuse_overlap(self, name: str, inputs: Sequence[Path]) -> None:
        """Refuses to build a subset where that would change what it is built from."""
        refuse_overlap(self.path / name / Asset.FOLDER, inputs)
        ours = {(self.path / file).resolve() for file in self._output.names(f"{name}/")}
        refuse_overlap(self.path / name, [path for path in inputs if path.resolve() in ours])

    def check_subset(self, name: str) -> None:
        """Refuses a subset that can't be built here without harm to other files."""
        for other in self.manifest.subsets:
            if other != name and other.lower() == name.lower():
                raise InputError(f"{self.path} has a subset {other}; {name} needs another name.")
        if (self.path / name / MANIFEST).exists() or (self.path / name / WORK).exists():
            raise InputError(f"{self.path / name} is a dataset of its own; move it away.")
        for path in (self.path / name, self.path / name / "inputs", self._work):
            if path.is_symlink() or path.is_file():
                raise InputError(f"{path} must be a plain folder; move it away.")
        self._output.check(self._output.names(f"{name}/"))

    def work(self, subset: Subset) -> Path:
        path = self._work_of(subset.name)
        path.mkdir(parents=True, exist_ok=True)
        return path

    def begin(self, subsets: Sequence[Subset]) -> None:
        """Records the choices that a resumed build must repeat: a random seed, and the weights."""
        choices = {
            subset.name: {
                "random_seed": subset.seed if subset.random_seed else None,
                "models": subset.models(),
            }
            for subset in subsets
        }
        self._write(self._work / PENDING, json.dumps(self._pending() | choices).encode())

    def end(self, subsets: Sequence[Subset]) -> None:
        """Forgets what `begin` recorded for these subsets."""
        done = {subset.name for subset in subsets}
        if left := {name: noted for name, noted in self._pending().items() if name not in done}:
            self._write(self._work / PENDING, json.dumps(left).encode())
        else:
            (self._work / PENDING).unlink()

    def unfinished_seed(self) -> int | None:
        """The seed that an unfinished build drew at random."""
        return next(
            filter(None, (noted.get("random_seed") for noted in self._pending().values())), None
        )

    def models_of(self, name: str) -> list[dict[str, str]]:
        """The weights that drew a subset's unfinished build, and its finished one."""
        record = self.manifest.subsets.get(name)
        return [
            self._pending().get(name, {}).get("models", {}),
            record.recipe.models if record else {},
        ]

    def is_finished(self, subset: Subset) -> bool:
        record = self.manifest.subsets.get(subset.name)
        return (
            record is not None
            and record.recipe == subset.provenance()
            and all(intact(self.path / file.path) for file in record.files())
            and not self._work_of(subset.name).exists()
        )

    def row_index(self, subset: Subset) -> RowIndex:
        ours = {self.path / name for name in self._output.names(f"{subset.name}/")}
        found = hashed_shards(self.path / subset.name)
        installed = [path for path in found if path in ours]
        # Unlisted shards, as a killed build of an older release leaves, can be copied from.
        others = [path for path in found if path not in ours]
        others += subset.source_shards if subset.curates_source else ()
        others += [
            self.path / shard.path
            for name, record in self.manifest.subsets.items()
            if name != subset.name
            and (record.recipe.generator, record.recipe.seed)
            == (subset.generator.kind, subset.seed)
            for shard in record.shards()
        ]
        return RowIndex(
            installed, hashed_shards(self._work_of(subset.name)), others, subset.retry_policy()
        )

    def install(self, subset: Subset, written: WrittenShards) -> None:
        """Puts the new files beside the old ones, then switches over to them."""
        shards = [shard for shards in written.splits.values() for shard in shards]
        contents = {f"{subset.name}/{a.name}": a.content for a in subset.generator.expanded()[1]}
        picture = contact_sheet(written.tiles)
        contents[f"{subset.name}/sheet-{hashlib.sha256(picture).hexdigest()[:16]}.png"] = picture
        *inputs, sheet = map(_stored, contents, contents.values())
        with self._output.changing({file.path: file.sha256 for file in (*shards, *inputs, sheet)}):
            for shard in shards:
                put_in_place(self.work(subset) / Path(shard.path).name, self.path / shard.path)
            with ThreadPoolExecutor(PARALLEL_WRITES) as threads:
                list(threads.map(self._write, map(self.path.joinpath, contents), contents.values()))
        self.manifest.published = None
        self.manifest.subsets[subset.name] = SubsetRecord(
            preset=subset.preset,
            departures=list(subset.departures),
            recipe=subset.provenance(),
            drawn_by=written.footer.drawn_by,
            splits=written.splits,
            dropped={entry["id"]: entry["reason"] for entry in written.footer.dropped.values()},
            excluded=subset.excluded_rows(),
            tallies=dict(sorted(written.tallies.items())),
            inputs=inputs,
            sheet=sheet,
        )
        self.commit(subset)

    def note_audit(self, name: str, lines: list[AuditLine]) -> bool:
        """Puts an audit's results on the card, and returns whether it did.

        It doesn't for a published version, or if the rows have changed since this was opened.
        """
        audited = self.manifest.subsets.get(name)
        if not audited or self.manifest.published:
            return False
        with self.claimed():
            if self.manifest.subsets.get(name) != audited:
                return False
            self.manifest.subsets[name].audit = lines
            self._write_manifest_and_card()
        return True

    def commit(self, subset: Subset) -> None:
        """Renames the manifest and the card into place, and only then deletes what they omit."""
        self._write_manifest_and_card()
        listed = {file.path for file in self.manifest.files()}
        self._output.remove(self._output.names(f"{subset.name}/") - listed)
        if self._output.names() <= listed:
            self._output.drop_record()
        shutil.rmtree(self._work_of(subset.name), ignore_errors=True)

    def _write_manifest_and_card(self) -> None:
        self._write(self.path / MANIFEST, self.manifest.text().encode())
        readme = self.path / CARD
        if readme.exists() and edited(old := readme.read_bytes()):
            # An earlier backup of the same text may itself have been edited since.
            places = (self.path / backup_name(old, copy) for copy in itertools.count(1))
            self._write(next(p for p in places if not p.exists() or p.read_bytes() == old), old)
        self._write(readme, card(self.manifest).encode())

    def _pending(self) -> dict[str, dict[str, Any]]:
        """What `begin` recorded. If that is lost, a build still refuses to delete any row."""
        try:
            content = (self._work / PENDING).read_bytes()
            return TypeAdapter(dict[str, dict[str, Any]]).validate_json(content)
        except (FileNotFoundError, NotADirectoryError, ValidationError):
            return {}

    def _work_of(self, name: str) -> Path:
        return self._work / "subsets" / name

    def _write(self, path: Path, content: bytes) -> None:
        write_whole(path, content, self._output.scratch / path.name)

    def _read_manifest(self) -> Manifest:
        if (path := self.path / MANIFEST).exists():
            return Manifest.read(path)
        if not (self._work.is_dir() or self._output.is_free()):
            raise InputError(
                f"{self.path} has files that trompe didn't make; give --out a new folder."
            )
        return Manifest()

    def _listed(self) -> dict[str, str]:
        return {
            file.path: ANY if _is_repairable(self.path / file.path, file) else file.sha256
            for file in self._read_manifest().files()
        }


def _stored(name: str, content: bytes) -> StoredFile:
    return StoredFile(path=name, bytes=len(content), sha256=hashlib.sha256(content).hexdigest())


def _is_repairable(path: Path, listed: StoredFile) -> bool:
    """A changed shard counts as damaged, unless someone has saved another table in its place."""
    if path.suffix != ".parquet":
        return False
    try:
        return path.stat().st_size == listed.bytes or not pq.read_metadata(path)
    except (pa.ArrowException, OSError):
        return True
