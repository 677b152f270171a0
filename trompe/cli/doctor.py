"""The command that says what this machine can run."""

import argparse
from typing import Any

from trompe.cli.arguments import add_command
from trompe.errors import TrompeError


def add_to(commands: Any) -> None:
    parser = add_command(
        commands,
        "doctor",
        "check what this machine can run",
        details="Checks GPUs, OpenGL, Ray, the optional packages and the cached models, and gives "
        "the fix for each problem. It doesn't use the network. The exit status is 1 if something "
        "is installed but broken.",
        example="--benchmark",
    )
    parser.add_argument(
        "--benchmark",
        action="store_true",
        help="also time slant and diffusion, and print a summary to paste into a bug report",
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
        raise TrompeError(f"These checks failed: {', '.join(broken)}. The fixes are given above.")
