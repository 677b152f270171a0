"""The kinds of value that several commands take."""

import argparse
import json
import re
import tomllib
from collections.abc import Sequence
from datetime import date, time
from typing import Any

from trompe.errors import InputError

ANY_DATA = "a dataset, REPO[@VERSION], or images with a metadata.csv"
PYTHON_WORDS = {"True": "true", "False": "false"}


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
    parser.add_argument("subset", nargs="?", metavar="SUBSET")


def add_set(parser: argparse.ArgumentParser, help: str) -> None:
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help=help)


def assigned(assignments: Sequence[str]) -> dict[str, Any]:
    settings: dict[str, Any] = {}
    for assignment in assignments:
        key, _, text = (part.strip() for part in assignment.partition("="))
        if not key or not text:
            raise InputError(f"--set takes KEY=VALUE, as in size=512, not {assignment!r}.")
        settings.pop(key, None)  # so that they apply in the order given
        settings[key] = value_of(text)
    return settings


def value_of(text: str) -> Any:
    """A TOML value, or else a bare word. TOML would refuse .5 and True, which people type."""
    try:
        as_toml = re.sub(r"^-?(?=\.\d+$)", r"\g<0>0", PYTHON_WORDS.get(text, text))
        value = tomllib.loads(f"value = {as_toml}")["value"]
    except tomllib.TOMLDecodeError:
        if text.startswith(("[", "{")) and text.endswith(("]", "}")):
            raise InputError(f'{text} is not TOML; write ["a", "b"] or {{min = 5}}.') from None
        return text
    # No setting is a date, so what TOML takes for one stays text.
    return text if isinstance(value, date | time) else json.loads(json.dumps(value, default=str))
