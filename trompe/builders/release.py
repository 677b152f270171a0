"""What a new version changes in a repo: its manifest, its card, and which files it has."""

from collections.abc import Mapping
from dataclasses import dataclass

import jinja2

from trompe.cards.card import card, edited
from trompe.cards.readme import backup_name, data_files
from trompe.dataset.diff import diff_subset
from trompe.dataset.manifest import (
    CARD,
    MANIFEST,
    Manifest,
    Published,
    StoredFile,
    SubsetRecord,
    Version,
)
from trompe.dataset.reader import Reader
from trompe.dataset.snapshot import Snapshot
from trompe.errors import InputError
from trompe.io.locations import Remote, tag_of

# With no card, `load_dataset` would serve whichever shards have arrived.
PLACEHOLDER = b"""---
viewer: false
configs:
- config_name: unfinished
  data_files: upload-in-progress.parquet
---

The first version of this dataset is still being uploaded.
"""


def manifest_of(snapshot: Snapshot | None) -> Manifest:
    """The repo's manifest, or an empty one if the repo or its manifest doesn't exist."""
    return snapshot.manifest if snapshot and MANIFEST in snapshot.files else Manifest()


@dataclass(frozen=True)
class Release:
    """A folder's subsets as a new version of a repo.

    In each method, `head` is the repo's main branch, or None if the repo doesn't exist yet.
    """

    folder: Reader
    records: Mapping[str, SubsetRecord]
    repo: str
    version: str
    notes: str

    @property
    def title(self) -> str:
        return f"Version {self.version}"

    def files(self) -> list[StoredFile]:
        return [file for record in self.records.values() for file in record.files()]

    def is_in(self, snapshot: Snapshot) -> bool:
        subsets = manifest_of(snapshot).subsets
        return all(subsets.get(name) == record for name, record in self.records.items())

    def manifest(self, head: Snapshot | None) -> Manifest:
        """The repo's manifest, with these subsets and one more version in its history."""
        old = manifest_of(head)
        pushed = {name.lower(): name for name in self.records}
        for name in old.subsets.keys() - self.records.keys():
            if twin := pushed.get(name.lower()):
                raise InputError(
                    f"{self.repo} has a subset {name}, which differs from {twin} only in case; "
                    f"{twin} needs another name."
                )
            if head and not all(map(head.has, old.subsets[name].files())):
                raise InputError(f"{self.repo} has lost files of {name}; push that subset too.")
        subsets = dict(sorted({**old.subsets, **self.records}.items()))
        # A push that was killed before its tag has listed a version that nobody can load.
        history, previous = [], None if old.versions() else head
        for version in old.versions():
            if tagged := Snapshot.find(Remote(self.repo, tag_of(version.number))):
                history.append(version)
                previous = tagged
        before = manifest_of(previous).subsets
        changed = [name for name in subsets if subsets[name] != before.get(name)]
        version = Version(
            number=self.version,
            rows={name: record.rows() for name, record in subsets.items()},
            changed=changed,
            changes={name: self._changes(name, previous, head) for name in changed},
            notes=self.notes,
        )
        published = Published(repo=self.repo, versions=[*history, version])
        return Manifest(subsets=subsets, published=published)

    def texts(self, manifest: Manifest, head: Snapshot | None) -> dict[str, bytes]:
        """The new manifest and card, by path. Committing them switches the repo to this version."""
        try:
            content = card(manifest).encode()
        except (jinja2.TemplateError, LookupError, TypeError, ValueError):
            raise InputError(
                f"This release can't write a card for every subset of {self.repo}; upgrade trompe."
            ) from None
        return {MANIFEST: manifest.text().encode(), CARD: content, **self.readme_backup(head)}

    def readme_backup(self, head: Snapshot | None) -> dict[str, bytes]:
        """A backup of the repo's README, by path, if someone else wrote or edited it."""
        content = head.card() if head else None
        if not content or content == PLACEHOLDER or not edited(content):
            return {}
        ours = {*manifest_of(head).subsets, *self.records}
        if others := sorted(data_files(content).keys() - ours):
            raise InputError(
                f"{self.repo} has configs that trompe didn't make ({', '.join(others)}), and a "
                "new card would hide them; push to another repo."
            )
        return {backup_name(content): content}

    def outdated_files(self, head: Snapshot) -> list[str]:
        """The files of the pushed subsets that the repo's manifest lists, and ours doesn't."""
        listed = {file.path for file in self.files()}
        replaced = (old for name, old in manifest_of(head).subsets.items() if name in self.records)
        files = (file for record in replaced for file in record.files())
        return [file.path for file in files if head.has(file) and file.path not in listed]

    def _changes(self, name: str, previous: Snapshot | None, head: Snapshot | None) -> str:
        """A subset's changes in words, for the card. No image is downloaded or compared."""
        old = manifest_of(previous).subsets.get(name)
        new = self.folder if name in self.records else head
        if not (previous and old and new):
            return "new"
        if not all(map(previous.has, old.shards())):
            return "replaced"
        summary = diff_subset(previous, new, name, read_images=False).summary()
        if old.drawn_by != new.manifest.subsets[name].drawn_by:
            summary += "; other software or devices drew some rows, so pixels may differ"
        return summary
