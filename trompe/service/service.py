"""What the routes share: the two queues, the uploads, the studies and the open galleries."""

import secrets
import threading
from functools import lru_cache
from pathlib import Path

from trompe.dataset.manifest import MANIFEST
from trompe.dataset.reader import Reader
from trompe.errors import InputError
from trompe.service.config import Config
from trompe.service.errors import HttpError
from trompe.service.gallery import Gallery
from trompe.service.job_queue import JobQueue
from trompe.service.jobs import Build, Destination, Progress, Push
from trompe.service.previews import summary_of
from trompe.service.studies import hosted_studies
from trompe.service.uploads import Uploads
from trompe.service.validation import Spec, SpecValidator, id_of

OPEN_GALLERIES = 8


class Service:
    def __init__(self, config: Config) -> None:
        self.config = config
        self.uploads, self.validator = Uploads(config), SpecValidator(config)
        self.studies = hosted_studies(config)
        # A build takes every GPU, and a push takes none.
        self.builds, self.pushes = JobQueue(Build, config), JobQueue(Push, config)
        self._galleries = lru_cache(OPEN_GALLERIES)(self._open_gallery)
        self._opening = threading.Lock()

    def submit(self, spec: Spec) -> Build:
        # Drawn here and kept, so that "random" is a new build each time and the same on resuming.
        random = secrets.randbits(63)
        subsets = self.validator.read(spec, random)
        for stray in (id for subset in subsets for id in subset.unknown_ids()):
            raise InputError(f"The spec names {stray!r:.40}, which is the id of no row; check it.")
        build = Build(
            id=id_of(subsets),
            subsets=[summary_of(subset) for subset in subsets],
            progress=Progress(total=sum(subset.size() for subset in subsets)),
        )
        order = {"id": build.id, "spec": spec, "random": random}
        return self.builds.submit(build, order, redo=self._is_gone(build.id))

    def resume(self, id: str) -> Build:
        return self.builds.resume(id, redo=self._is_gone(self.builds[id].id))

    def push(self, id: str, to: Destination) -> Push:
        self.dataset(id)
        push = self.pushes.submit(Push(id=id, to=to), {"id": id, **to.model_dump()}, redo=True)
        if push.to != to:
            raise HttpError(409, f"This build is being pushed to {push.to.repo}; wait for that.")
        return push

    def dataset(self, id: str) -> Path:
        """The folder of a build that is done."""
        if (state := self.builds[id].state) != "done":
            raise HttpError(409, f"This build has no dataset yet; its state is {state}.")
        if self._is_gone(id):
            raise HttpError(410, "This build's folder was deleted; resume it to draw it again.")
        return self.config.root / id

    def gallery(self, id: str, subset: str) -> Gallery:
        folder = self.dataset(id)
        if subset not in [summary.name for summary in self.builds[id].subsets]:
            raise HttpError(404, f"This build has no subset {subset:.64}.")
        with self._opening:  # or a page's many requests would each read the shards
            return self._galleries(folder, subset, (folder / MANIFEST).stat().st_mtime_ns)

    def _open_gallery(self, folder: Path, subset: str, _unchanged_since: int) -> Gallery:
        return Gallery(folder, Reader(folder).manifest.subsets[subset])

    def _is_gone(self, id: str) -> bool:
        return not (self.config.root / id / MANIFEST).exists()
