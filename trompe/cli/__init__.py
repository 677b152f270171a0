"""The `trompe` command. Each subcommand imports what it needs when it runs."""

import argparse
import atexit
import gc
import io
import signal
import sys
from collections.abc import Sequence

from trompe import __version__
from trompe.cli import (
    auditing,
    building,
    doctor,
    experimenting,
    publishing,
    scoring,
    serving,
    studying,
)
from trompe.errors import TrompeError
from trompe.io.files import user_path
from trompe.registry import load_plugin


def command_line() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="trompe",
        description="Generate, publish and score perception benchmarks for vision-language models.",
        epilog="Start with `trompe build slant`, and then `trompe eval`. `trompe COMMAND --help` "
        "gives a command's options and an example.",
    )
    parser.add_argument("--version", action="version", version=f"trompe {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    building.add_to(commands)
    publishing.add_to(commands)
    serving.add_to(commands)
    auditing.add_to(commands)
    scoring.add_to(commands)
    experimenting.add_to(commands)
    studying.add_to(commands)
    doctor.add_to(commands)
    for command in commands.choices.values():
        command.add_argument(
            "--plugin",
            action="append",
            default=[],
            metavar="FILE",
            help="load a Python file that adds your own texture, recipe, generator, benchmark or "
            "kind of model (repeatable)",
        )
    return parser


def main(arguments: Sequence[str] | None = None) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # as stderr does, where a locale lacks ° or ×
        sys.stdout.reconfigure(errors="backslashreplace")
    # With its defaults, Python would spend a third of a short command on looking for garbage.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    parser = command_line()
    options = parser.parse_args(arguments)
    stopped_by = signal.SIGINT

    def interrupt(number: int, _: object) -> None:
        nonlocal stopped_by
        stopped_by = signal.Signals(number)
        raise KeyboardInterrupt  # the one exception that Ray lets out of a wait

    signal.signal(signal.SIGTERM, interrupt)
    try:
        for path in vars(options).pop("plugin"):
            load_plugin(user_path(path))
        options.run(options)
    except (TrompeError, OSError) as error:
        parser.exit(getattr(error, "exit_status", 1), f"trompe: {error}\n")
    except KeyboardInterrupt:
        parser.exit(128 + stopped_by, "trompe: interrupted. Run the same command to resume.\n")
