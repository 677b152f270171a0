"""The command that looks for shortcuts in a dataset."""

import argparse
import os
import sys
from typing import Any

from trompe.cli.arguments import add_data
from trompe.cli.scoring import add_benchmark
from trompe.errors import require
from trompe.io.files import user_path


def add_to(commands: Any) -> None:
    parser = commands.add_parser("audit", help="measure what a shortcut can score on a dataset")
    add_data(parser, "a dataset, or REPO[@VERSION]")
    add_benchmark(parser)
    parser.set_defaults(run=_audit)


def _audit(options: argparse.Namespace) -> None:
    require("eval", "sklearn")
    from trompe.builders.folder import Folder
    from trompe.dataset.manifest import CARD
    from trompe.evaluation.audit import as_text, audit
    from trompe.evaluation.data.shards import is_built

    path = user_path(options.data)
    ours = is_built(path) and os.access(path, os.W_OK)
    folder = Folder(path) if ours else None
    name, findings = audit(options.data, options.subset, options.benchmark)
    print(as_text(findings))
    if folder and folder.note_audit(name, findings):
        print(f"The table is on the card, {path / CARD}", file=sys.stderr)
