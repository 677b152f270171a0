"""`trompe study`: writes a public web site, and a private key with the right answers."""

import hashlib
import math
import sys
from pathlib import Path

from trompe.errors import InputError, TrompeError
from trompe.evaluation.data.sources import load_split
from trompe.evaluation.data.stimuli import Stimuli
from trompe.evaluation.pictures import encoded
from trompe.io import progress
from trompe.io.files import read_text
from trompe.io.outputs.folder import OutputFolder
from trompe.io.outputs.stamped import StampedFile, json_field
from trompe.io.words import counted
from trompe.study import catches
from trompe.study.assignment import StudyOptions, assign_images
from trompe.study.key import Key
from trompe.study.library import PACKAGES, library_files
from trompe.study.records import MANIFEST, Study, image_path

PAGES = {path.name: path for path in Path(__file__).with_name("pages").iterdir()}
# People who are told to guess would raise an alarm on every control.
GUESS = b"If you can't see one, guess."
SAY_NONE = b'Some pictures hold no shape; for those, click "none".'


def make_study(
    data: str,
    subset: str | None,
    out: Path,
    key_file: Path,
    options: StudyOptions,
    *,
    split: str | None = None,
    benchmark: str | None = None,
    consent: Path | None = None,
    overwrite: bool = False,
) -> None:
    """Writes a study.

    Args:
        data: A dataset's folder, or `REPO[@VERSION]`.
        subset: Which subset, if the data has several.
        out: The folder to host.
        key_file: Where the answers go. It must be outside `out`.
        options: How many images people see, and how they answer.
        split: By default the only one, or else "test".
        benchmark: The kind of benchmark, if the data has the columns of several.
        consent: A text file that participants must agree to.
        overwrite: Replaces another study and its key.
    """
    if key_file.resolve().is_relative_to(out.resolve()):
        raise InputError(f"{key_file} holds the answers and {out} is public; give another --key.")
    text = read_text(consent).strip() if consent else ""
    folder: OutputFolder = OutputFolder(out, "study", lambda: _older_files(folder), public=True)
    private = StampedFile(key_file, json_field, is_older=lambda _: bool(Key.read(key_file)))
    private.check()
    old = _study_in(folder)
    old_key = Key.read(key_file).study if key_file.exists() else None
    stimuli = Stimuli(load_split(data, subset, split), benchmark)
    key = assign_images(stimuli, options, text)
    for path, found in ((key_file, old_key), (out, old)):
        if found and found.consent not in ("", text) and not overwrite:
            raise InputError(
                f"{path} has another consent text, which people may have agreed to; "
                "give the same --consent, or add --overwrite."
            )
        if found and found.id != key.study.id and not overwrite:
            raise InputError(
                f"{path} is of another study, which people may have answered; "
                "choose another name, or add --overwrite."
            )
    files = _fixed_files() | {MANIFEST: key.study.model_dump_json().encode()}
    if any("may_be_none" in row for row in key.rows.values()):
        files["index.html"] = files["index.html"].replace(GUESS, SAY_NONE)
    folder.check({*folder.names(), *public_files(key.study), MANIFEST})
    with folder.claimed(), private.claimed() as write_key:
        if _study_in(folder) != old:
            raise TrompeError(f"Another trompe has just written {out}; repeat the command.")
        with folder.replacing() as draft:
            for name, content in files.items():
                _put(draft / name, content)
            _write_images(key, stimuli, draft)
            write_key(key.model_dump_json(indent=1).encode())
    print(*_summary(key, out, key_file), sep="\n", file=sys.stderr)


def public_files(study: Study) -> set[str]:
    images = (image_path(name) for names in study.lists for name in names)
    return {*PAGES, *(path for package in PACKAGES for path in package.files), *images}


def _fixed_files() -> dict[str, bytes]:
    return library_files() | {name: path.read_bytes() for name, path in PAGES.items()}


def _study_in(folder: OutputFolder) -> Study | None:
    folder.check_place()
    if (folder.path / MANIFEST).exists():
        return Study.read(folder.path)
    if not folder.is_free():
        raise InputError(f"{folder.path} holds something other than a study; choose another --out.")
    return None


def _older_files(folder: OutputFolder) -> dict[str, str]:
    """Releases up to 0.2 kept no record, but named the images, and had the pages that we have."""
    if not (study := _study_in(folder)):
        return {}
    fixed = {name: hashlib.sha256(content).hexdigest() for name, content in _fixed_files().items()}
    return folder.as_they_are([MANIFEST, *public_files(study)]) | fixed


def _write_images(key: Key, stimuli: Stimuli, out: Path) -> None:
    size = stimuli.picture(next(iter(key.rows.values()))).open().size
    # In the order of their names, since a web server shows when each file was written.
    names = sorted([*key.rows, *key.catches])
    with progress.bar(stimuli.subset, len(names), "image", brief=True) as bar:
        for name in names:
            if name in key.catches:
                image = catches.picture(key.study.response, key.catches[name], size)
            else:
                image = stimuli.picture(key.rows[name]).open()
            _put(out / image_path(name), encoded(image))
            bar.update()


def _put(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)


def _summary(key: Key, out: Path, key_file: Path) -> list[str]:
    study, lists = key.study, len(key.study.lists)
    lines = [
        f"{key.about.subset} ({key.about.split}): {counted(len(key.rows), 'image')} in "
        f"{counted(lists, 'list')}. A participant answers up to "
        f"{math.ceil(len(key.rows) / lists):,}, and "
        f"{counted(len(key.catches) // lists, 'catch trial')}."
    ]
    if widest := max(angle or 0 for angles in study.lists for angle in angles.values()):
        width = 2 * study.distance_cm * math.tan(math.radians(widest / 2))
        lines.append(
            f"At {study.distance_cm:g} cm the widest image, {widest:.3g}°, is {width:.1f} cm "
            "a side. One that doesn't fit the screen is shrunk, and reported apart."
        )
    if not study.consent:
        lines.append("Warning: the study has no consent text; give your lab's with --consent.")
    return [*lines, f"Host {out}, and keep {key_file} private: it holds the answers."]
