"""The commands that verify, compare, publish and export datasets."""

import argparse
import sys
from contextlib import nullcontext
from typing import Any

from trompe.cli.arguments import BUILT_DATA, add_command, add_data, add_set, assigned
from trompe.cli.scoring import add_benchmark, add_conditions, add_limit, add_split
from trompe.errors import TrompeError
from trompe.integrations import ASKING, FORMATS
from trompe.io.files import user_path


def add_to(commands: Any) -> None:
    for add in (_add_verify, _add_diff, _add_push, _add_export):
        add(commands)


def _add_verify(commands: Any) -> None:
    parser = add_command(
        commands,
        "verify",
        "check that a dataset is complete and undamaged",
        details="Compares every file with the dataset's manifest.json. The exit status is 1 if a "
        "file is damaged, or if a redrawn row differs by more than rounding.",
        example="data --regenerate 20",
    )
    parser.add_argument("data", metavar="DATA", help=BUILT_DATA)
    parser.add_argument(
        "--regenerate",
        type=int,
        default=0,
        metavar="N",
        help="also draw N rows again, and compare them with the stored rows",
    )
    add_set(parser, "change a setting for --regenerate, as in model.base=FOLDER")
    parser.set_defaults(run=_verify)


def _add_diff(commands: Any) -> None:
    parser = add_command(
        commands,
        "diff",
        "show what changed between two datasets or versions",
        details="Lists the settings that changed, and the rows that were added, removed, redrawn "
        "or relabelled. Rows are matched by id.",
        example="lab/perception@1.0.0 data",
    )
    parser.add_argument("old", metavar="OLD", help=BUILT_DATA)
    parser.add_argument("new", metavar="NEW", help="the later dataset, in either form")
    parser.add_argument("--ids", action="store_true", help="list the id of every changed row")
    parser.set_defaults(run=_diff)


def _add_push(commands: Any) -> None:
    parser = add_command(
        commands,
        "push",
        "publish a version of a dataset on the Hugging Face Hub",
        details="Log in first, with `hf auth login`. A new repo is private unless you give "
        "--public. A published version never changes. If the upload fails, run the same command "
        "again to finish it.",
        example="data lab/perception --version 1.0.0",
    )
    parser.add_argument("folder", type=user_path, metavar="DIR", help="the dataset's folder")
    parser.add_argument("repo", metavar="REPO", help="OWNER/NAME; created if it doesn't exist")
    parser.add_argument(
        "subsets", nargs="*", default=[], metavar="SUBSET", help="subsets to push (default: all)"
    )
    parser.add_argument(
        "--version", required=True, metavar="X.Y.Z", help="the version, which is tagged vX.Y.Z"
    )
    parser.add_argument(
        "--public", action="store_true", help="create a public repo, or allow pushing to one"
    )
    parser.add_argument(
        "--notes", default="", metavar="TEXT", help="describe this version on the dataset's card"
    )
    parser.add_argument(
        "--dry-run", action="store_true", help="show what would change, and upload nothing"
    )
    parser.set_defaults(run=_push)


def _add_export(commands: Any) -> None:
    parser = add_command(
        commands,
        "export",
        "write a subset as PNG files, or for another evaluation harness",
        details="The format `images` writes every row as a PNG file, with the labels in "
        "metadata.csv. The other formats write the questions that `trompe eval` would ask.",
        example="data slant --out pictures",
    )
    add_data(parser, BUILT_DATA)
    parser.add_argument(
        "--out", type=user_path, required=True, metavar="DIR", help="the folder to write"
    )
    parser.add_argument(
        "--format", choices=FORMATS, default="images", help="what to write (default: %(default)s)"
    )
    questions = parser.add_argument_group(
        "questions", "Only for lmms-eval and vlmevalkit. Each option takes one value."
    )
    add_split(questions)
    add_limit(questions)
    add_benchmark(questions)
    add_conditions(questions)
    parser.set_defaults(run=_export)


def _verify(options: argparse.Namespace) -> None:
    from trompe.builders.verify import verify
    from trompe.dataset.reader import open_dataset

    result = verify(open_dataset(options.data), options.regenerate, assigned(options.set))
    print(result)
    if result.problems:
        raise TrompeError(f"{options.data} is damaged; build or download it again.")
    if not result.ok:
        raise TrompeError(
            "The files are intact, but the redrawn rows differ from the stored ones. To reproduce "
            "them, use the software that manifest.json lists under drawn_by."
        )


def _diff(options: argparse.Namespace) -> None:
    from trompe.api.publishing import diff

    print(*diff(options.old, options.new).lines(options.ids), sep="\n")


def _push(options: argparse.Namespace) -> None:
    from huggingface_hub.utils import disable_progress_bars  # type: ignore[attr-defined]

    from trompe.builders.push import push

    # The client's bar for each file would flood a log.
    with nullcontext() if sys.stderr.isatty() else disable_progress_bars():
        pushed = push(
            options.folder,
            options.repo,
            options.subsets,
            options.version,
            options.public,
            options.notes,
            options.dry_run,
        )
    if options.dry_run:
        print(pushed)
        return
    print(pushed, file=sys.stderr)
    for name in pushed.subsets:
        call = f"load_dataset({pushed.repo!r}, {name!r}, revision={pushed.tag!r})"
        print(f"Ready: {call}", file=sys.stderr)


def _export(options: argparse.Namespace) -> None:
    from trompe.api.publishing import write_export

    question_options = {name: value for name in ASKING if (value := getattr(options, name))}
    wrote = write_export(
        options.data, options.subset, options.out, options.format, question_options
    )
    print(wrote, file=sys.stderr)
