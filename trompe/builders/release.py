"""What a version makes of a repo: its manifest, its card, and the files that come and go."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import takewhile

import jinja2

from trompe.cards.card import card, edited
from trompe.cards.readme import backup_name, data_files
from trompe.dataset.manifest import CARD, MANIFEST, Manifest, Published, Record, Version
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
    return snapshot.manifest if snapshot and MANIFEST in snapshot.files else Manifest()


@dataclass(frozen=True)
class Release:
    repo: str
    version: str
    records: Mapping[str, Record]

    @property
    def title(self) -> str:
        return f"Version {self.version}"

    def is_in(self, snapshot: Snapshot) -> bool:
        held = manifest_of(snapshot).subsets
        return all(held.get(name) == record for name, record in self.records.items())

    def texts(self, head: Snapshot) -> dict[str, bytes]:
        """The files whose commit switches the repo over to this version."""
        manifest = self._laid_over(head)
        try:
            content = card(manifest).encode()
        except (jinja2.TemplateError, LookupError, TypeError, ValueError):
            raise InputError(
                f"This release can't write a card for every subset of {self.repo}; upgrade trompe."
            ) from None
        return {MANIFEST: manifest.text().encode(), CARD: content, **self.readme_backup(head)}

    def readme_backup(self, head: Snapshot) -> dict[str, bytes]:
        """The repo's README under another name, if it has words that aren't ours."""
        content = head.card()
        if not content or content == PLACEHOLDER or not edited(content):
            return {}
        ours = {*manifest_of(head).subsets, *self.records}
        if others := sorted(data_files(content).keys() - ours):
            raise InputError(
                f"{self.repo} has configs that trompe didn't make ({', '.join(others)}), and a "
                "new card would hide them; push to another repo."
            )
        return {backup_name(content): content}

    def stale(self, head: Snapshot) -> list[str]:
        """The files of the pushed subsets that the repo's manifest lists, and ours doesn't."""
        listed = {file.path for record in self.records.values() for file in record.files()}
        replaced = (old for name, old in manifest_of(head).subsets.items() if name in self.records)
        files = (file for record in replaced for file in record.files())
        return [file.path for file in files if head.has(file) and file.path not in listed]

    def _laid_over(self, head: Snapshot) -> Manifest:
        old = manifest_of(head)
        pushed = {name.lower(): name for name in self.records}
        for name in old.subsets.keys() - self.records.keys():
            if twin := pushed.get(name.lower()):
                raise InputError(f"{self.repo} has a subset {name}; {twin} needs another name.")
            if not all(map(head.has, old.subsets[name].files())):
                raise InputError(f"{self.repo} has lost files of {name}; push that subset too.")
        subsets = dict(sorted({**old.subsets, **self.records}.items()))
        # A push that was killed before its tag has listed a version that nobody can load.
        tagged = [v for v in old.versions() if Snapshot.find(Remote(self.repo, tag_of(v.number)))]
        changed = {name for name in subsets if subsets[name] != old.subsets.get(name)}
        for untagged in takewhile(lambda v: v not in tagged, reversed(old.versions())):
            changed.update(untagged.changed)
        version = Version(
            number=self.version,
            rows={name: record.rows() for name, record in subsets.items()},
            changed=sorted(changed),
        )
        history = Published(repo=self.repo, versions=[*tagged, version])
        return Manifest(subsets=subsets, published=history)
