"""The command that looks for shortcuts in a dataset."""

import argparse
import os
import sys
from typing import Any

from trompe.cli.arguments import BUILT_DATA, add_command, add_data
from trompe.cli.scoring import add_benchmark
from trompe.errors import require
from trompe.io.files import user_path


def add_to(commands: Any) -> None:
    parser = add_command(
        commands,
        "audit",
        "check whether shortcuts give a dataset's answers away",
        details="A shortcut is a simple feature that should say nothing about the answer, such as "
        "mean brightness. The audit prints how well each one predicts the answer, and checks for "
        "imbalance, duplicates and leaks between splits. For a local dataset that has not been "
        "published, it also adds the table to the dataset's README.",
        example="data slant",
    )
    add_data(parser, BUILT_DATA)
    add_benchmark(parser)
    parser.set_defaults(run=_audit)


def _audit(options: argparse.Namespace) -> None:
    require("eval", "sklearn")
    from trompe.builders.folder import Folder
    from trompe.dataset.manifest import CARD
    from trompe.evaluation.audit import as_text, audit
    from trompe.evaluation.data.shards import is_built

    path = user_path(options.data)
    is_writable = is_built(path) and os.access(path, os.W_OK)
    folder = Folder(path) if is_writable else None
    name, findings = audit(options.data, options.subset, options.benchmark)
    print(as_text(findings))
    if folder and folder.note_audit(name, findings):
        print(f"Added the table to {path / CARD}", file=sys.stderr)
