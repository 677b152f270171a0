"""Checking, comparing, publishing and exporting a dataset."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from trompe.dataset.reader import Data, open_dataset
from trompe.errors import InputError, require
from trompe.evaluation import MODULES
from trompe.integrations import ASKING, FORMATS
from trompe.io.files import user_path
from trompe.io.tables import METADATA
from trompe.io.words import counted, unknown

if TYPE_CHECKING:
    from trompe.builders.push import Pushed
    from trompe.builders.verify import Verification
    from trompe.dataset.diff import DatasetDiff


def verify(data: Data, *, regenerate: int = 0, **settings: Any) -> "Verification":
    """Checks every file of a dataset against its manifest.

    Args:
        data: A dataset's folder, or "OWNER/NAME@VERSION" on the Hub.
        regenerate: How many rows to draw again and compare with the stored ones.
        **settings: Changes to the settings for `regenerate`, such as `model={"base": FOLDER}`.

    Returns:
        A result whose `ok` is true if every check passed. `problems` lists any damage, which raises
        no error. `redrawn` says for each subset how the redrawn rows compared.

    Example:
        >>> trompe.verify("lab/perception@1.0.0", regenerate=20).ok
        True
    """
    from trompe.builders.verify import verify

    return verify(open_dataset(data), regenerate, settings)


def diff(old: Data, new: Data) -> "DatasetDiff":
    """Finds what changed between two datasets. Their rows are matched by id.

    Args:
        old: A dataset's folder, or "OWNER/NAME@VERSION" on the Hub.
        new: The later dataset, in either form.

    Returns:
        A result that is true if anything changed. For each subset, `subsets[name]` has the changed
        `settings`, and the ids that were `added`, `removed`, `redrawn` and `relabelled`.

    Example:
        >>> trompe.diff("lab/perception@1.0.0", "data").subsets["slant"].removed
        ['7b5b1bc47163ebc64590']
    """
    from trompe.dataset.diff import diff

    return diff(open_dataset(old), open_dataset(new))


def push(
    folder: Data,
    repo: str,
    *subsets: str,
    version: str,
    public: bool = False,
    notes: str = "",
    dry_run: bool = False,
) -> "Pushed":
    """Publishes a dataset on the Hub as a version that never changes.

    If the upload fails, make the same call again to finish it.

    Args:
        folder: A folder that `trompe.build` made.
        repo: "OWNER/NAME". It is created if it doesn't exist.
        *subsets: Which subsets to push. By default, all.
        version: Three numbers, such as "1.0.0", which becomes the tag v1.0.0.
        public: Creates a public repo, or allows pushing to one.
        notes: A description of this version, for the table of versions on the dataset's card.
        dry_run: Finds out what would change, and writes nothing to the Hub.

    Returns:
        A result with the version's `tag` and `commit`. `changes` describes each subset that
        changed, `sent` has the size in bytes of each uploaded file, and `notes` lists any warnings.

    Example:
        >>> trompe.push("data", "lab/perception", version="1.0.0").tag
        'v1.0.0'
    """
    from trompe.builders.push import push

    return push(user_path(folder), repo, subsets, version, public, notes, dry_run)


def export(
    data: Data,
    subset: str | None = None,
    *,
    out: str | os.PathLike[str],
    format: str = "images",
    **options: Any,
) -> Path:
    """Writes one subset as PNG files and metadata.csv, or its questions for another harness.

    Args:
        data: A dataset's folder, or "OWNER/NAME@VERSION" on the Hub.
        subset: The subset to export, if the dataset has several.
        out: The folder to write. For images it must be new or empty, or hold the same export.
            For a harness, several exports can share one folder.
        format: "images", "lmms-eval" or "vlmevalkit".
        **options: For a harness: `split`, `benchmark`, `limit`, `task`, `style`, `shots`,
            `context`, `view`, `prompts` and `seed`, as `trompe.questions` takes them.

    Returns:
        The folder.

    Example:
        >>> trompe.export("data", "slant", out="pictures")
        >>> trompe.export("data", "slant", out="tasks", format="lmms-eval", task="reasoned")
    """
    folder = user_path(out)
    write_export(data, subset, folder, format, options)
    return folder


def write_export(
    data: Data, subset: str | None, out: Path, format: str, options: dict[str, Any]
) -> str:
    """Does the work of `export`, and returns a message that says what was written."""
    if format not in FORMATS:
        raise InputError(unknown("format", format, FORMATS))
    for name in options.keys() - {*ASKING}:
        raise InputError(unknown("argument", name, ASKING))
    if format == "images":
        from trompe.builders.export import export

        for name in options:
            raise InputError(
                f"An export of images has every row and asks no questions, so `{name}` would have "
                "no effect. Leave it out, or choose the format lmms-eval or vlmevalkit."
            )
        rows = export(open_dataset(data), subset, out)
        return f"Wrote {counted(rows, 'row')}; see {out / METADATA}"
    require("eval", *MODULES)
    from trompe.evaluation.options import Options
    from trompe.integrations.export import export_questions

    return export_questions(
        format, Options.checked({"data": data, "subset": subset, **options}), out
    )
