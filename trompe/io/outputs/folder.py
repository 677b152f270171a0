"""An output folder: its lock, and the record of which of its files are ours."""

import hashlib
import json
import os
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from pydantic import TypeAdapter, ValidationError

from trompe.errors import InputError
from trompe.io.files import put_in_place, sha256_of, write_whole
from trompe.io.locks import LOCK, lock_or_refuse
from trompe.io.outputs.refusals import in_the_way, refuse_public

SCRATCH = ".trompe-scratch"
# A folder that holds only these counts as empty. A killed export of trompe 0.2 left the last one.
LITTER = {
    ".git",
    "Thumbs.db",
    "desktop.ini",
    "lost+found",
    ".ipynb_checkpoints",
    SCRATCH,
    ".trompe-export",
}
ANY = "any"
"""In place of a digest, marks a file that users may edit, since we read it before rewriting it."""

Digests = dict[str, list[str]]
"""The digests of our files, by path. A file that is being replaced has its old and its new one."""


class OutputFolder:
    """A folder that a command writes to.

    Every change is recorded before it is made, so even after a kill the record has all our files.
    """

    def __init__(
        self,
        path: Path,
        kind: str,
        listed: Callable[[], Mapping[str, str]] = dict,
        public: bool = False,
    ) -> None:
        """Doesn't read or write anything yet.

        Args:
            path: The folder, which need not exist.
            kind: The kind of output, such as "dataset". Each kind keeps a separate record.
            listed: Gives the digests of our files, by path, while the folder has no record.
            public: Whether it is a study's folder. No other output may be written inside one.
        """
        self.path, self.record, self._listed = path, path / f".trompe-{kind}.json", listed
        self.scratch = path / SCRATCH
        """For unfinished files. It is emptied at the start and at the end of each claim."""
        self._public = public
        self._claimed: Digests | None = None

    def check_place(self) -> None:
        """Raises InputError if the path is a file, or is inside a study."""
        if self.path.exists() and not self.path.is_dir():
            raise InputError(f"{self.path} is a file, and trompe needs a folder of that name.")
        refuse_public(self.path.resolve().parent if self._public else self.path)

    def is_free(self) -> bool:
        """Whether the folder is new, is empty but for hidden files, or has our record."""
        return self.record.is_file() or all(
            entry.name in LITTER or (entry.name.startswith(".") and entry.is_file())
            for entry in self.path.glob("*")
        )

    def names(self, under: str = "") -> set[str]:
        """The paths of our files that start with `under`."""
        return {name for name in self._digests() if name.startswith(under)}

    def as_they_are(self, names: Iterable[str]) -> dict[str, str]:
        """The current digests of those files that exist, for a folder from an old release."""
        return {name: sha256_of(self.path / name) for name in names if (self.path / name).is_file()}

    def check(self, names: Iterable[str]) -> None:
        """Raises InputError unless each file is ours and unchanged, or is absent or empty."""
        self.check_place()
        digests = self._digests()
        for name in sorted(names):
            self._check(name, digests.get(name, []))

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """Holds the folder's lock, which every change needs. Calls can be nested."""
        if self._claimed is not None:
            yield
            return
        self.check_place()
        self.path.mkdir(parents=True, exist_ok=True)
        refusal = f"Another trompe is at work in {self.path}; wait for it."
        with lock_or_refuse(self.path / LOCK, refusal):
            shutil.rmtree(self.scratch, ignore_errors=True)
            self.scratch.mkdir()
            self._claimed = self._digests()
            try:
                yield
            finally:
                self._claimed = None
                shutil.rmtree(self.scratch, ignore_errors=True)

    @contextmanager
    def changing(self, new: Mapping[str, str]) -> Iterator[None]:
        """Records that the block will write files with these digests. Checks each path first."""
        with self.claimed():
            digests = self._digests()
            for name, digest in new.items():
                self._check(name, digests.get(name, []), digest)
            self._save(digests | {n: sorted({*digests.get(n, []), d}) for n, d in new.items()})
            yield
            self._save(self._digests() | {name: [digest] for name, digest in new.items()})

    def write(self, name: str, content: bytes, editable: bool = False) -> None:
        """Writes one file whole. `editable` says that `content` was made from the old file."""
        with self.changing({name: ANY if editable else hashlib.sha256(content).hexdigest()}):
            write_whole(self.path / name, content, self.scratch / "file")

    @contextmanager
    def writing(self, name: str, editable: bool = False) -> Iterator[BinaryIO]:
        """As `write`, for content that is too large for memory."""
        with self.claimed():
            with (staged := self.scratch / Path(name).name).open("wb") as file:
                yield file
            with self.changing({name: ANY if editable else sha256_of(staged)}):
                put_in_place(staged, self.path / name)

    @contextmanager
    def replacing(self, under: str = "") -> Iterator[Path]:
        """Gives an empty folder, whose files then replace all of ours that start with `under`."""
        with self.claimed():
            (staged := self.scratch / "folder").mkdir()
            yield staged
            # Deepest first, so that a table or a page appears after the files that it names.
            paths = sorted(
                filter(Path.is_file, staged.rglob("*")), key=lambda p: (-len(p.parts), p)
            )
            files = {under + path.relative_to(staged).as_posix(): path for path in paths}
            self.check(stale := self.names(under) - files.keys())
            with self.changing({name: sha256_of(path) for name, path in files.items()}):
                for name, path in files.items():
                    (self.path / name).parent.mkdir(parents=True, exist_ok=True)
                    path.replace(self.path / name)
            self.remove(stale)
            shutil.rmtree(staged)

    def remove(self, names: Iterable[str]) -> None:
        """Deletes those of the files that are ours."""
        if not (gone := self.names().intersection(names)):
            return
        with self.claimed():
            self.check(gone)
            for name in gone:
                (self.path / name).unlink(missing_ok=True)
            self.release(gone)

    def release(self, names: Iterable[str]) -> None:
        """Removes files from the record, so that they count as the user's from now on."""
        with self.claimed():
            given = set(names)
            self._save(
                {name: known for name, known in self._digests().items() if name not in given}
            )

    def drop_record(self) -> None:
        """Deletes the record, which is not needed once `listed` gives all of our files."""
        self.record.unlink(missing_ok=True)

    def _check(self, name: str, known: list[str], new: str | None = None) -> None:
        path = self.path / name
        for parent in Path(name).parents:
            if (self.path / parent).is_file():
                raise in_the_way(self.path / parent, edited=False)
        if not os.path.lexists(path):
            return
        if not path.is_file():
            raise in_the_way(path, edited=False)
        if ANY not in known and path.stat().st_size and sha256_of(path) not in (*known, new):
            raise in_the_way(path, edited=bool(known))

    def _digests(self) -> Digests:
        if self._claimed is not None:
            return self._claimed
        digests = None
        with suppress(FileNotFoundError, NotADirectoryError, ValidationError):
            digests = TypeAdapter(Digests).validate_json(self.record.read_bytes())
        if digests is None:
            digests = {name: [digest] for name, digest in self._listed().items()}
        # The folder may come from a stranger, whose record must not reach outside it.
        return {name: known for name, known in digests.items() if _is_inside(Path(name))}

    def _save(self, digests: Digests) -> None:
        if digests != self._claimed or not self.record.exists():
            text = json.dumps(digests, indent=0, sort_keys=True) + "\n"
            write_whole(self.record, text.encode(), self.scratch / "record")
        self._claimed = digests


def _is_inside(name: Path) -> bool:
    return not name.anchor and ".." not in name.parts
