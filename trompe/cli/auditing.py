"""The command that looks for shortcuts in a dataset."""

import argparse
import os
import sys
from typing import Any

from trompe.cli.arguments import add_data
from trompe.errors import require
from trompe.io.files import user_path


def add_to(commands: Any) -> None:
    parser = commands.add_parser("audit", help="measure what a shortcut can score on a dataset")
    add_data(parser, "a dataset, or REPO[@VERSION]")
    parser.set_defaults(run=_audit)


def _audit(options: argparse.Namespace) -> None:
    require("eval", "sklearn")
    from trompe.builders.folder import Folder
    from trompe.dataset.manifest import CARD, AuditLine
    from trompe.evaluation.audit import audit
    from trompe.evaluation.audit.findings import table
    from trompe.evaluation.data.shards import built_subsets

    path = user_path(options.data)
    ours = path.is_dir() and built_subsets(path) and os.access(path, os.W_OK)
    folder = Folder(path) if ours else None
    name, findings = audit(options.data, options.subset)
    print(table(findings))
    if folder and folder.note_audit(name, [AuditLine(**f._asdict()) for f in findings]):
        print(f"The table is on the card, {path / CARD}", file=sys.stderr)
