"""The story of `trompe study`: data → lists → a private key and a public folder."""

import math
import sys
from pathlib import Path

from trompe import progress
from trompe.errors import InputError
from trompe.evaluation.data.pictures import encoded
from trompe.evaluation.data.sources import load_split
from trompe.evaluation.data.stimuli import Stimuli
from trompe.evaluation.study import catches
from trompe.evaluation.study.design import Design, askable, planned
from trompe.evaluation.study.key import Key
from trompe.evaluation.study.library import PACKAGES, library_files
from trompe.evaluation.study.records import MANIFEST, Study, image_path
from trompe.files import read_text, write_whole
from trompe.words import counted

PAGES = {path.name: path for path in Path(__file__).with_name("pages").iterdir()}


def make_study(
    data: str,
    subset: str | None,
    out: Path,
    key_file: Path,
    design: Design,
    *,
    split: str | None = None,
    consent: Path | None = None,
    overwrite: bool = False,
) -> None:
    if key_file.resolve().is_relative_to(out.resolve()):
        raise InputError(f"{key_file} holds the answers and {out} is public; give another --key.")
    text = read_text(consent).strip() if consent else ""
    old = Study.read(out) if _occupied(out) else None
    old_key = Key.read(key_file).study if key_file.exists() else None
    stimuli = askable(load_split(data, subset, split))
    key = planned(stimuli, design, text)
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
    files = library_files() | {name: path.read_bytes() for name, path in PAGES.items()}
    write_whole(key_file, key.model_dump_json(indent=1).encode())
    for stale in public_files(old) if old else ():
        (out / stale).unlink(missing_ok=True)
    # The manifest comes first, so that the same command knows a half-written folder for its own.
    for name, content in ({MANIFEST: key.study.model_dump_json().encode()} | files).items():
        _put(out / name, content)
    _write_images(key, stimuli, out)
    print(*_summary(key, out, key_file), sep="\n", file=sys.stderr)


def public_files(study: Study) -> set[str]:
    images = (image_path(name) for names in study.lists for name in names)
    return {*PAGES, *(path for package in PACKAGES for path in package.files), *images}


def _occupied(out: Path) -> bool:
    if not out.exists() or (out.is_dir() and not any(out.iterdir())):
        return False
    if not (out / MANIFEST).is_file():
        raise InputError(f"{out} holds something other than a study; choose another --out.")
    return True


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
