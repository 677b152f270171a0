"""A study that the service hosts, and the answers of its participants, who have no token."""

import itertools
import re
import secrets
import threading
from pathlib import Path

from trompe.errors import InputError
from trompe.io.files import write_whole
from trompe.service.config import STUDY_NAME, Config
from trompe.service.errors import HttpError
from trompe.study.records import Sitting, Study
from trompe.study.site import public_files


class HostedStudy:
    def __init__(self, folder: Path, config: Config) -> None:
        self.study = Study.read(folder)
        # Only what `trompe study` wrote, so that a key copied into the folder is not served.
        self.files = {name: folder / name for name in public_files(self.study)}
        if not all(path.is_file() for path in self.files.values()):
            raise InputError(
                f"The study {folder} lacks some of its files. To restore them, repeat the "
                "`trompe study` command that made it."
            )
        # With the id in the name, another study in the same folder starts with no answers.
        self.answers = config.root / "answers" / f"{folder.name}-{self.study.id[:8]}"
        self.answers.mkdir(parents=True, exist_ok=True)
        self._limit, self._lock = config.limits.participants, threading.Lock()

    def begin(self, external_id: str | None) -> Sitting:
        """Starts a participant in the first free slot. Deleting their file frees it again."""
        if self.study.id_parameter and not external_id:
            raise InputError("This study needs your participant id; open the link you were given.")
        with self._lock:
            taken = {path.name.partition("-")[0] for path in self.answers.glob("[0-9]*.json")}
            if len(taken) >= self._limit:
                raise HttpError(429, "This study is full; tell the researcher.")
            slot = next(slot for slot in itertools.count() if str(slot) not in taken)
            sitting = Sitting(
                study=self.study.id,
                participant=secrets.token_hex(16),
                slot=slot,
                external_id=external_id,
            )
            self.study.check(sitting)
            self._write(sitting)
        return sitting

    def save(self, sitting: Sitting) -> None:
        self.study.check(sitting)
        with self._lock:
            if not (path := self._path(sitting)).is_file():
                raise HttpError(
                    404, "The server has no record of this participant; download the answers."
                )
            self._write(Sitting.model_validate_json(path.read_bytes()).joined(sitting))

    def _path(self, sitting: Sitting) -> Path:
        return self.answers / f"{sitting.slot}-{sitting.participant}.json"

    def _write(self, sitting: Sitting) -> None:
        content = sitting.model_dump_json(exclude_none=True).encode()
        write_whole(self._path(sitting), content, self.answers / ".scratch")


def hosted_studies(config: Config) -> dict[str, HostedStudy]:
    studies: dict[str, HostedStudy] = {}
    for folder in config.studies:
        if folder.name in studies or not re.fullmatch(STUDY_NAME, folder.name):
            raise InputError(
                f"A study's URL has its folder's name, and {folder.name!r} can't be used. Give "
                "each study's folder a name of its own, in ASCII letters, digits, - and _."
            )
        studies[folder.name] = HostedStudy(folder, config)
    return studies
