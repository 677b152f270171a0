"""Which Parquet files in a folder hold which split, and whether they can be read."""

import glob
import re
import tempfile
from collections.abc import Iterable
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from datasets.data_files import DataFilesDict, get_data_patterns

from trompe.dataset.manifest import MANIFEST
from trompe.errors import InputError

LFS_POINTER = b"version https://git-lfs"
NAMED_BY_CONTENT = re.compile(r".+-\d{5}-[0-9a-f]{16}")

Files = dict[str, list[str]]
"""By split: patterns of paths, as `datasets` takes them."""


def is_built(folder: Path) -> bool:
    """Whether trompe built the folder. Other tools write a file of the manifest's name too."""
    return (folder / MANIFEST).is_file() and b'"trompe_format"' in (folder / MANIFEST).read_bytes()


def loose_shards(folder: Path) -> Files:
    """The splits that `datasets` would find if the folder held nothing but its Parquet files.

    It goes by the names of all files, so a run or a report in the folder would change them.
    """
    names = [path.relative_to(folder) for path in folder.rglob("*.parquet")]
    names = [name for name in names if not any(p.startswith((".", "__")) for p in name.parts)]
    if not names:
        raise InputError(f"{folder} has no finished subset; run its `trompe build` again.")
    if len({name.parent for name in names if NAMED_BY_CONTENT.fullmatch(name.stem)}) > 1:
        raise InputError(
            f"{folder} has several subsets, and no {MANIFEST} or README.md that lists their "
            "files; put those back, or name the folder of one subset."
        )
    with tempfile.TemporaryDirectory(prefix="trompe-") as scratch:
        mirror = Path(scratch).resolve()
        for name in names:
            (mirror / name).parent.mkdir(parents=True, exist_ok=True)
            (mirror / name).touch()
        base = mirror.as_posix()
        found = DataFilesDict.from_patterns(get_data_patterns(base), base)
    return {
        str(split): [glob.escape(Path(path).relative_to(mirror).as_posix()) for path in paths]
        for split, paths in found.items()
    }


def refuse_unreadable(patterns: Iterable[str]) -> None:
    matches = (glob.glob(one, recursive=True) or [one] for one in patterns)  # noqa: PTH207
    for path in (Path(name) for names in matches for name in names if name.endswith(".parquet")):
        try:
            pq.read_metadata(path)
        except FileNotFoundError:
            raise InputError(f"{path} is missing; build or download the dataset again.") from None
        except (pa.ArrowException, OSError):
            with path.open("rb") as file:
                is_pointer = file.read(len(LFS_POINTER)) == LFS_POINTER
            raise InputError(
                f"{path} is a Git LFS pointer, not the file itself; run `git lfs pull` there."
                if is_pointer
                else f"{path} is cut short or damaged; build or download the dataset again."
            ) from None
