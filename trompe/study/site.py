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
from trompe.study.assignment import StudyOptions, assign_images
from trompe.study.key import Key
from trompe.study.lessons import Pictures
from trompe.study.library import PACKAGES, library_files
from trompe.study.records import MANIFEST, Study, image_path

PAGES = {path.name: path for path in Path(__file__).with_name("pages").iterdir()}
FORMAT_1_PAGES = {
    "index.html": "4dbf2d021b0206ce8b59181d31a0e7716d8ccef4733c9726f5d6f008e746f1d0",
    "main.js": "e896b09e0f8c903d5883a4dac3c3c19b2e89e302972395b6685d0aa75c6d3fb4",
    "screen.js": "8d7cffc35e113ea7b302daccb7722f8ad061302e5546f40c54ddbfff7657d543",
    "sitting.js": "8b8523ab4a7b8b670c920172856a8cd63951699c84716a78b6f7b3c6690d12c3",
    "study.css": "bd60b4e6a2a346f7fa5156a78f4ad467b129487006575ebad9bb7291ff53731d",
    "trials.js": "7599a24c86743bbb7000dfd2182c37874a18da4b2c3405a69669bf82f21ce658",
    "viewing.js": "4c9a19f44cbc2d8d304d9d79485b05d719c024f8cbcbed0038b6572a85a78aa3",
}
"""The pages of release 0.2 with their SHA-256, since its studies don't list their files."""
FIXED_ONCE_SET = {
    "consent": ("consent text", "--consent"),
    "id_parameter": ("parameter for participant ids", "--id-parameter"),
    "completion_url": ("completion link", "--completion-url"),
}
"""Settings that a repeated command may add to a study, but not change or remove."""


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
    text = _consent_text(consent) if consent else ""
    folder: OutputFolder = OutputFolder(out, "study", lambda: _older_files(folder), public=True)
    private = StampedFile(key_file, json_field, is_older=lambda _: bool(Key.read(key_file)))
    private.check()
    old = _study_in(folder)
    old_key = Key.read(key_file).study if key_file.exists() else None
    stimuli = spare = Stimuli(rows := load_split(data, subset, split), benchmark)
    has_train = "train" in rows.among and rows.name != "train"
    if options.practice and has_train and stimuli.benchmark.examples_from_train:
        spare = Stimuli(load_split(data, subset, "train"), benchmark)
    key, pictures = assign_images(stimuli, spare, options, text)
    for path, found in ((key_file, old_key), (out, old)):
        if found and not overwrite:
            _check_same(path, found, key.study)
    files = _fixed_files() | {MANIFEST: key.study.model_dump_json().encode()}
    folder.check({*folder.names(), *public_files(key.study), MANIFEST})
    with folder.claimed(), private.claimed() as write_key:
        if _study_in(folder) != old:
            raise TrompeError(f"Another trompe has just written {out}; repeat the command.")
        with folder.replacing() as staged:
            for name, content in files.items():
                _put(staged / name, content)
            _write_images(stimuli.subset, pictures, staged)
            write_key(key.model_dump_json(indent=1).encode())
    print(*_summary(key, out, key_file), sep="\n", file=sys.stderr)


def public_files(study: Study) -> set[str]:
    pages = FORMAT_1_PAGES if study.format == 1 else PAGES
    library = (path for package in PACKAGES for path in package.files)
    return {*pages, *library, *map(image_path, study.image_names())}


def _consent_text(path: Path) -> str:
    if not (text := read_text(path).strip()):
        raise InputError(f"{path} is empty; write your consent text in it.")
    if text.startswith("{\\rtf"):  # what TextEdit and WordPad save by default
        raise InputError(f"{path} is rich text (RTF); save it as plain text in UTF-8.")
    return text


def _check_same(path: Path, old: Study, new: Study) -> None:
    for field, (what, flag) in FIXED_ONCE_SET.items():
        if getattr(old, field) and getattr(old, field) != getattr(new, field):
            raise InputError(
                f"{path} has a different {what}, which people may have seen; "
                f"give the same {flag}, or add --overwrite."
            )
    if old.id != new.id:
        raise InputError(
            f"{path} belongs to another study, which people may have answered; "
            "choose another name, or add --overwrite."
        )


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
    """Releases up to 0.2 kept no record, but their study.json names the images."""
    if not (study := _study_in(folder)):
        return {}
    fixed = {name: hashlib.sha256(content).hexdigest() for name, content in _fixed_files().items()}
    if study.format == 1:
        fixed = {name: fixed[name] for name in fixed.keys() - PAGES} | FORMAT_1_PAGES
    return folder.as_they_are([MANIFEST, *public_files(study)]) | fixed


def _write_images(title: str, pictures: Pictures, out: Path) -> None:
    # Sorted by name, because a web server shows file times, which would reveal the catch trials.
    with progress.bar(title, len(pictures), "image", brief=True) as bar:
        for name in sorted(pictures):
            _put(out / image_path(name), encoded(pictures[name]()))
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
    if study.widest:
        per_cm = 2 * math.tan(math.radians(study.widest / 2))
        lines.append(
            f"At {study.distance_cm:g} cm the widest image, {study.widest:.3g}°, is "
            f"{per_cm * study.distance_cm:.1f} cm a side. People with a smaller screen are asked "
            f"to sit nearer, and those with room for under {per_cm * study.nearest_cm:.1f} cm "
            "can't take part. A laptop's screen is about 19 cm high."
        )
    if study.id_parameter:
        lines.append(f"Each participant's {study.id_parameter} is stored with their answers.")
    if not study.consent:
        lines.append("Warning: the study has no consent text; give your lab's with --consent.")
    return [*lines, f"Host {out}, and keep {key_file} private: it holds the answers."]
