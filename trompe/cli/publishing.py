"""The commands that check datasets and hand them on."""

import argparse
import sys
from contextlib import nullcontext
from typing import Any

from trompe.cli.arguments import add_set, assigned, count
from trompe.cli.scoring import add_benchmark, add_conditions
from trompe.errors import TrompeError
from trompe.integrations import ASKING, FORMATS
from trompe.io.files import user_path

DATA = "a folder, or REPO[@VERSION] on the Hub"


def add_to(commands: Any) -> None:
    parser = commands.add_parser("verify", help="check a dataset against its manifest")
    parser.add_argument("data", metavar="DATA", help=DATA)
    parser.add_argument(
        "--regenerate", type=int, default=0, metavar="N", help="also redraw N rows and compare"
    )
    add_set(parser, "a setting for the redrawing, as in model.base=FOLDER")
    parser.set_defaults(run=_verify)

    parser = commands.add_parser("diff", help="tell what changed between two datasets or versions")
    parser.add_argument("old", metavar="DATA", help=DATA)
    parser.add_argument("new", metavar="DATA", help="the later one")
    parser.add_argument("--ids", action="store_true", help="list every changed row's id")
    parser.set_defaults(run=_diff)

    parser = commands.add_parser("push", help="publish a dataset on the Hub as a version")
    parser.add_argument("folder", type=user_path, metavar="DIR")
    parser.add_argument("repo", metavar="REPO", help="OWNER/NAME")
    parser.add_argument("subsets", nargs="*", default=[], metavar="SUBSET", help="default: all")
    parser.add_argument("--version", required=True, metavar="X.Y.Z", help="becomes the tag vX.Y.Z")
    parser.add_argument("--public", action="store_true", help="make, or push to, a public repo")
    parser.add_argument("--notes", default="", metavar="TEXT", help="for the history on the card")
    parser.add_argument("--dry-run", action="store_true", help="say what would change, and stop")
    parser.set_defaults(run=_push)

    parser = commands.add_parser(
        "export", help="write a subset as PNG files, or for another harness"
    )
    parser.add_argument("data", metavar="DATA", help=DATA)
    parser.add_argument("subset", nargs="?", metavar="SUBSET", help="needed if there are several")
    parser.add_argument("--out", type=user_path, required=True, metavar="DIR")
    parser.add_argument("--format", choices=FORMATS, default="images", help="default: images")
    asking = parser.add_argument_group("the questions for a harness (one value each)")
    asking.add_argument("--split", help="default: test")
    asking.add_argument("--limit", type=count, metavar="N", help="N rows, over all conditions")
    add_benchmark(asking)
    add_conditions(asking)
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
            "The redrawn rows differ from the stored ones; use the software that drew them."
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

    asking = {name: value for name in ASKING if (value := getattr(options, name))}
    wrote = write_export(options.data, options.subset, options.out, options.format, asking)
    print(wrote, file=sys.stderr)
