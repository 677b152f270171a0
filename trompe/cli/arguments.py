"""The arguments that several commands share, and the parsing of their values."""

import argparse
import json
import re
import tomllib
from collections.abc import Sequence
from datetime import date, time
from typing import Any

from trompe.errors import InputError

BUILT_DATA = "a dataset's folder, or OWNER/NAME[@VERSION] on the Hugging Face Hub"
ANY_DATA = f"{BUILT_DATA}; or a folder of images with a metadata.csv"
PYTHON_WORDS = {"True": "true", "False": "false"}


def add_command(
    commands: Any, name: str, summary: str, *, details: str, example: str
) -> argparse.ArgumentParser:
    """Adds a subcommand and its help.

    Args:
        commands: The result of `add_subparsers`.
        name: What the user types after `trompe`.
        summary: Its line in `trompe --help`, which also opens its own help.
        details: The sentences that follow the summary there.
        example: Arguments for a typical use.
    """
    parser: argparse.ArgumentParser = commands.add_parser(
        name,
        help=summary,
        description=f"{summary[0].upper()}{summary[1:]}. {details}",
        epilog=f"example: trompe {name} {example}",
    )
    return parser


def words(text: str) -> list[str]:
    return [word.strip() for word in text.split(",") if word.strip()]


def counts(text: str) -> list[int]:
    return [count(word, least=0) for word in words(text)]


def count(text: str, least: int = 1) -> int:
    if not text.isdecimal() or int(text) < least:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number of {least} or more")
    return int(text)


def add_data(parser: argparse.ArgumentParser, help: str = ANY_DATA) -> None:
    parser.add_argument("data", metavar="DATA", help=help)
    parser.add_argument(
        "subset", nargs="?", metavar="SUBSET", help="the subset to use, if DATA has several"
    )


def add_set(parser: Any, help: str) -> None:
    parser.add_argument(
        "--set", action="append", default=[], metavar="KEY=VALUE", help=f"{help} (repeatable)"
    )


def assigned(assignments: Sequence[str]) -> dict[str, Any]:
    """The settings that the arguments of `--set` give."""
    settings: dict[str, Any] = {}
    for assignment in assignments:
        key, _, text = (part.strip() for part in assignment.partition("="))
        if not key or not text:
            raise InputError(f"--set takes KEY=VALUE, as in size=512, not {assignment!r}.")
        settings.pop(key, None)  # so that they apply in the order given
        settings[key] = value_of(text)
    return settings


def value_of(text: str) -> Any:
    """Reads a TOML value, or else takes the text as a string. Also accepts .5 and True."""
    try:
        as_toml = re.sub(r"^-?(?=\.\d+$)", r"\g<0>0", PYTHON_WORDS.get(text, text))
        value = tomllib.loads(f"value = {as_toml}")["value"]
    except tomllib.TOMLDecodeError:
        if text.startswith(("[", "{")) and text.endswith(("]", "}")):
            raise InputError(
                f'The value {text} is not TOML. Write a list as [10, 20] or ["a", "b"], and a '
                "table as {min = 5, max = 60}. Put the whole KEY=VALUE in single quotes, or the "
                "shell removes the double ones."
            ) from None
        return text
    # No setting is a date, so a value that TOML reads as one stays a string.
    return text if isinstance(value, date | time) else json.loads(json.dumps(value, default=str))
