"""Publishes a folder's subsets on the Hub as one immutable tag."""

import os
import re
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from huggingface_hub import CommitOperationAdd, CommitOperationDelete, HfApi, get_token

from trompe.builders.folder import Folder
from trompe.builders.release import PLACEHOLDER, Release, manifest_of
from trompe.builders.verify import problems_in
from trompe.cards.card import edited
from trompe.dataset.manifest import CARD, MANIFEST, StoredFile, bytes_of
from trompe.dataset.reader import DamagedDataset, Reader
from trompe.dataset.snapshot import Snapshot
from trompe.errors import InputError, TrompeError
from trompe.io import progress
from trompe.io.batches import batched
from trompe.io.hub import NotOnHub, call_hub
from trompe.io.locations import REPO, VERSION, Remote, tag_of
from trompe.io.words import counted, size_of, tidied

# The Hub times out on larger commits, and allows about 128 an hour.
FILES_PER_COMMIT = 100
FILES_PER_UPLOAD = 10


@dataclass
class Pushed:
    """What a push did, or in a dry run would do. Printing it gives a summary."""

    repo: str
    tag: str
    subsets: list[str]
    dry_run: bool = False
    commit: str = ""
    private: bool = True
    new: bool = False
    """False if the repo had this version already."""
    sent: dict[str, int] = field(default_factory=dict)
    """The size in bytes of each file that was uploaded, by path."""
    changes: dict[str, str] = field(default_factory=dict)
    """A summary of the changes to each subset, as the card's table of versions has it."""
    notes: list[str] = field(default_factory=list)
    """Anything else that the user should know."""

    def __str__(self) -> str:
        where = f"{self.repo}@{self.tag} ({'private' if self.private else 'public'})"
        sent = f"{counted(len(self.sent), 'new file')}, {size_of(sum(self.sent.values()))}"
        summary = f"{'Would push' if self.dry_run else 'Pushed'} {where}: {sent}."
        changes = (f"  {name}: {change}" for name, change in self.changes.items())
        return "\n".join(
            [summary if self.new else f"{where} is there already.", *changes, *self.notes]
        )


def push(
    folder: Path,
    repo: str,
    names: Sequence[str],
    version: str,
    public: bool,
    notes: str = "",
    dry_run: bool = False,
) -> Pushed:
    """Publishes the subsets in `names`, or all if it is empty. `trompe.push` has the details."""
    if not re.fullmatch(REPO, repo, re.ASCII):
        raise InputError(
            f"{repo!r} is not a repo's name; write OWNER/NAME, and give the version in --version."
        )
    if not re.fullmatch(f"v?{VERSION}", version, re.ASCII):
        raise InputError(f"{version!r} is not a version; write three numbers, as in 1.0.0.")
    if not folder.is_dir():
        raise InputError(f"There is no folder {folder}; push takes one that `trompe build` made.")
    Reader(folder).records(names)  # first, so that we put no lock file in another kind of folder
    if not get_token():
        raise InputError("A push needs a Hub token; run `hf auth login`, or set HF_TOKEN.")
    # A read-only folder needs no lock, since each file's name holds the digest of its content.
    with Folder(folder).claimed() if os.access(folder, os.W_OK) else nullcontext():
        reader = Reader(folder)
        if (content := reader.card()) and edited(content):
            raise InputError(
                f"{folder / CARD} has edits, which the pushed card would lose. Rename the file, "
                "push, and then make the edits on the Hub."
            )
        number = version.removeprefix("v")
        release = Release(reader, reader.records(names), repo, number, tidied(notes))
        return _Push(folder, release, public).run(dry_run)


class _Push:
    """One push. Each step first reads the repo's current state, so it is safe to repeat."""

    def __init__(self, folder: Path, release: Release, public: bool) -> None:
        self._folder, self._release, self._public = folder, release, public
        self._api, self._main = HfApi(), Remote(release.repo, None)
        self._files = release.files()
        self._uploaded: dict[str, CommitOperationAdd] = {}
        self._pushed = Pushed(release.repo, tag_of(release.version), list(release.records))

    def run(self, dry_run: bool) -> Pushed:
        head, release = Snapshot.find(self._main), self._release
        self._base = manifest_of(head)
        existing = self._existing_version(head) if head else None
        for problem in problems_in(release.folder, release.records):
            raise DamagedDataset(release.folder, problem)
        self._manifest = manifest_of(existing) if existing else release.manifest(head)
        self._describe(head, existing)
        if dry_run:
            self._pushed.dry_run = True
            return self._pushed
        if not head:
            self._create()
        with progress.bar("upload", sum(self._pushed.sent.values()), "B", brief=True) as self._bar:
            for _ in range(len(self._files) // FILES_PER_COMMIT + 4):
                if call_hub(self._main, self._step):
                    return self._pushed
        raise TrompeError(f"{self._main} keeps losing the files sent to it; try again later.")

    def _describe(self, head: Snapshot | None, existing: Snapshot | None) -> None:
        """Fills in the result, and raises any remaining errors before anything is written."""
        pushed, release = self._pushed, self._release
        pushed.private = head.private if head else not self._public
        pushed.new = not existing or existing.location != Remote(pushed.repo, pushed.tag)
        if pushed.private and self._public:
            pushed.notes.append(
                "The repo was private and stays so; you can change that on the Hub."
            )
        if existing:
            recorded = [version.notes for version in self._manifest.versions()[-1:]]
            if release.notes and recorded != [release.notes]:
                pushed.notes.append("These notes were not added, because a version never changes.")
            return
        pushed.sent = {f.path: f.bytes for f in self._files if not (head and head.has(f))}
        pushed.changes = self._manifest.versions()[-1].changes
        for name in release.texts(self._manifest, head).keys() - {MANIFEST, CARD}:
            pushed.notes.append(f"The repo's own {CARD} is kept as {name}; copy what you need.")

    def _create(self) -> None:
        repo = self._release.repo
        create = partial(self._api.create_repo, repo, repo_type="dataset", exist_ok=True)
        try:
            call_hub(self._main, partial(create, private=not self._public))
        except NotOnHub:
            raise InputError(
                f"{repo} can't be made; check the owner's name and your token."
            ) from None

    def _step(self) -> bool:
        """Makes the next commit or tag, and returns whether the push is complete."""
        head, pushed = Snapshot(self._main), self._pushed
        if existing := self._existing_version(head):
            if not all(map(existing.has, self._files)):
                raise TrompeError(f"{pushed.repo} lacks files of {pushed.tag}; push a new version.")
            if existing.location != Remote(pushed.repo, pushed.tag):
                self._api.create_tag(
                    pushed.repo, tag=pushed.tag, revision=existing.commit, repo_type="dataset"
                )
            pushed.commit = existing.commit
            return True
        if manifest_of(head) != self._base:
            raise TrompeError(
                f"Someone else has just pushed to {pushed.repo}; look at their version, and run "
                "the same command again to put yours on top."
            )
        lacking = [file for file in self._files if not head.has(file)]
        if len(lacking) <= FILES_PER_COMMIT:
            texts = self._release.texts(self._manifest, head)
            self._commit(
                head, self._release.title, lacking, texts, self._release.outdated_files(head)
            )
        else:
            # No card lists these files yet, so no reader sees them.
            texts = (
                {}
                if self._base.subsets
                else {CARD: PLACEHOLDER, **self._release.readme_backup(head)}
            )
            self._commit(head, f"Files for {pushed.tag}", lacking[:FILES_PER_COMMIT], texts, [])
        return False

    def _existing_version(self, head: Snapshot) -> Snapshot | None:
        """This version's commit, even if untagged. Raises InputError if its content differs."""
        release, repo = self._release, self._release.repo
        if not head.private and not self._public:
            raise InputError(
                f"{repo} is public; add --public to publish there, or name a new repo."
            )
        existing = Snapshot.find(Remote(repo, self._pushed.tag))
        if not existing and release.version in [v.number for v in manifest_of(head).versions()]:
            log = call_hub(
                self._main, partial(self._api.list_repo_commits, repo, repo_type="dataset")
            )
            commit = next((c.commit_id for c in log if c.title == release.title), head.commit)
            existing = Snapshot(Remote(repo, commit))
        if existing and not release.is_in(existing):
            raise InputError(
                f"{repo} has a version {release.version} with other content, and a version never "
                "changes; give a new --version."
            )
        return existing

    def _commit(
        self,
        head: Snapshot,
        title: str,
        files: list[StoredFile],
        texts: dict[str, bytes],
        deleted: list[str],
    ) -> None:
        self._upload([file for file in files if file.path not in self._uploaded])
        self._api.create_commit(
            self._release.repo,
            [
                *(self._uploaded[file.path] for file in files),
                *self._preupload(texts).values(),
                *(CommitOperationDelete(path, is_folder=False) for path in deleted),
            ],
            commit_message=title,
            repo_type="dataset",
            parent_commit=head.commit,
        )
        for file in files:
            del self._uploaded[file.path]  # an operation can be committed only once

    def _upload(self, files: list[StoredFile]) -> None:
        """Uploads in small groups, so that a failure retries only a few files."""
        for group in batched(files, FILES_PER_UPLOAD):
            self._uploaded |= self._preupload({f.path: self._folder / f.path for f in group})
            self._bar.update(bytes_of(group))

    def _preupload(self, files: Mapping[str, Path | bytes]) -> dict[str, CommitOperationAdd]:
        additions = {path: CommitOperationAdd(path, content) for path, content in files.items()}
        upload = partial(
            self._api.preupload_lfs_files,
            self._release.repo,
            list(additions.values()),
            repo_type="dataset",
            free_memory=False,
            # With the repo's own .gitignore, a commit would silently leave files out.
            gitignore_content="# nothing",
        )
        call_hub(self._main, upload)
        return additions
