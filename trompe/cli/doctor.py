"""The command that says what this machine can run."""

import argparse
from typing import Any

from trompe.errors import TrompeError


def add_to(commands: Any) -> None:
    parser = commands.add_parser("doctor", help="check what this machine can run")
    parser.add_argument(
        "--benchmark",
        action="store_true",
        help="also time slant and diffusion, and print a block to paste into an issue",
    )
    parser.set_defaults(run=_doctor)


def _doctor(options: argparse.Namespace) -> None:
    from trompe.doctor import examine
    from trompe.doctor.findings import line, shareable

    findings = []
    for subject, finding in examine(options.benchmark):
        print(line(subject, finding.status, finding.detail), flush=True)
        findings.append((subject, finding))
    if options.benchmark:
        print(f"\nTo paste into an issue:\n\n{shareable(findings)}")
    if broken := [subject for subject, finding in findings if finding.status == "broken"]:
        raise TrompeError(f"These are broken: {', '.join(broken)}. Each has its fix above.")
