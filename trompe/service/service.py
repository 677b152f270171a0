"""What the routes share: the two queues, the uploads, the studies and the open galleries."""

import secrets
import threading
from functools import lru_cache
from pathlib import Path
from typing import Any

from trompe.dataset.manifest import MANIFEST
from trompe.dataset.reader import Reader
from trompe.errors import InputError
from trompe.generators.settings import as_list
from trompe.service.config import Config
from trompe.service.errors import HttpError
from trompe.service.gallery import Gallery
from trompe.service.job_queue import JobQueue
from trompe.service.jobs import Build, Destination, Progress, Push
from trompe.service.stored import count_rows, is_complete
from trompe.service.studies import hosted_studies
from trompe.service.summaries import summaries
from trompe.service.uploads import Uploads
from trompe.service.validation import Spec, SpecValidator, id_of

OPEN_GALLERIES = 8
FILES_MISSING = "Files of this build were deleted; resume it to draw them again."


class Service:
    def __init__(self, config: Config) -> None:
        self.config = config
        self.uploads, self.validator = Uploads(config), SpecValidator(config)
        self.studies = hosted_studies(config)
        # A build takes every GPU, and a push takes none.
        self.builds, self.pushes = JobQueue(Build, config), JobQueue(Push, config)
        self._galleries = lru_cache(OPEN_GALLERIES)(self._open_gallery)
        self._opening = threading.Lock()

    def build(self, id: str) -> Build:
        """The build. Its folder gives the state and row count, unless rows are being drawn."""
        build, folder = self.builds[id], self.config.root / id
        is_drawing = build.state == "running" and build.progress.seconds_left is not None
        if is_drawing or (build.state == "done" and is_complete(folder)):
            return build
        rows = count_rows(folder, [subset.name for subset in build.subsets])
        progress = Progress(done=rows, total=build.progress.total)
        state = "missing" if build.state == "done" else build.state
        return build.model_copy(update={"state": state, "progress": progress})

    def submit(self, spec: Spec) -> Build:
        # The seed for "random" is stored with the job, so that resuming uses the same one.
        return self._submit({"spec": spec, "random": secrets.randbits(63)})

    def exclude(self, id: str, ids: dict[str, list[str]]) -> Build:
        """Submits a finished build without some rows of its subsets, and copies the others."""
        self.dataset(id)
        order = self.builds.order(id)
        for name, more in ids.items():
            self._check_subset(id, name)
            table = order["spec"]["subsets"][name]
            table["exclude"] = [*as_list(table.get("exclude") or []), *more]
        return self._submit(order | {"copy_from": id})

    def spec(self, id: str) -> Spec:
        """A spec for the same rows, with the top-level keys moved into each subset's table."""
        order = self.builds.order(id)
        spec, tables = order["spec"], {}
        for subset_spec in self.validator.subset_specs(spec):
            table = {
                key: value for key, value in subset_spec.table.items() if key in subset_spec.given
            }
            if table.get("seed") == "random":
                table["seed"] = order["random"]
            if subset_spec.exclude:
                table["exclude"] = as_list(subset_spec.exclude[-1])
            tables[subset_spec.name] = {"preset": subset_spec.preset} | table
        if spec.get("exclude"):  # each of these ids may belong to only some of the subsets
            for subset in self.validator.read(spec, order["random"]):
                tables[subset.name]["exclude"] = sorted(subset.exclude)
        return {"subsets": tables}

    def resume(self, id: str) -> Build:
        self.builds.resume(id, redo=self.build(id).state == "missing")
        return self.build(id)

    def push(self, id: str, to: Destination) -> Push:
        self.dataset(id)
        push = self.pushes.submit(Push(id=id, to=to), {"id": id, **to.model_dump()}, redo=True)
        if push.to != to:
            raise HttpError(409, f"This build is being pushed to {push.to.repo}; wait for that.")
        return push

    def dataset(self, id: str) -> Path:
        """The folder of a build that is done."""
        if not is_complete(folder := self._folder_when_done(id)):
            raise HttpError(410, FILES_MISSING)
        return folder

    def gallery(self, id: str, subset: str) -> Gallery:
        folder = self._folder_when_done(id)
        self._check_subset(id, subset)
        with self._opening:  # so that a page's parallel requests read the shards only once
            return self._galleries(folder, subset, (folder / MANIFEST).stat().st_mtime_ns)

    def _submit(self, order: dict[str, Any]) -> Build:
        subsets = self.validator.read(order["spec"], order["random"])
        for unknown in (id for subset in subsets for id in subset.unknown_ids()):
            raise InputError(f"The spec names the id {unknown!r:.40}, but no row has that id.")
        id = id_of(subsets)
        build = Build(
            id=id,
            subsets=summaries(subsets, self.validator.subset_specs(order["spec"]), self.uploads),
            progress=Progress(total=sum(subset.size() for subset in subsets)),
        )
        self.builds.submit(build, order | {"id": id}, redo=not is_complete(self.config.root / id))
        return self.build(id)

    def _folder_when_done(self, id: str) -> Path:
        if (state := self.builds[id].state) != "done":
            raise HttpError(409, f"This build has no dataset yet; its state is {state}.")
        return self.config.root / id

    def _check_subset(self, id: str, name: str) -> None:
        if name not in [summary.name for summary in self.builds[id].subsets]:
            raise HttpError(404, f"This build has no subset {name:.64}.")

    def _open_gallery(self, folder: Path, subset: str, _unchanged_since: int) -> Gallery:
        return Gallery(folder, Reader(folder).manifest.subsets[subset])
