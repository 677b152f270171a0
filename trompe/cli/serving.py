"""The command that offers builds over HTTP."""

import argparse
import os
from typing import Any, get_args

from trompe.errors import InputError, require
from trompe.io.files import user_path
from trompe.service.config import Config, Limits

LIMITS = {name: get_args(hint)[1] for name, hint in Limits.__annotations__.items()}


def add_to(commands: Any) -> None:
    parser = commands.add_parser("serve", help="build and browse datasets over HTTP")
    parser.add_argument(
        "--host", default="127.0.0.1", help="default: 127.0.0.1; others need TROMPE_TOKEN set"
    )
    parser.add_argument("--port", type=int, default=8000, metavar="N", help="default: 8000")
    parser.add_argument(
        "--root", type=user_path, default="builds", metavar="DIR", help="default: builds"
    )
    parser.add_argument("--workers", type=int, metavar="N", help="Ray actors; 0 uses no Ray")
    parser.add_argument("--address", metavar="RAY", help="build on this Ray cluster")
    for flag, metavar, words in (
        ("--model", "ID|DIR", "a model that specs may name, besides those of the presets"),
        ("--allow-host", "NAME", "another host name under which clients reach the server"),
        ("--study", "DIR", "a folder from `trompe study`, to host for people who have no token"),
    ):
        parser.add_argument(flag, action="append", default=[], metavar=metavar, help=words)
    for name, words in LIMITS.items():
        default = getattr(Limits, name)
        parser.add_argument(
            _flag(name), type=int, default=default, metavar="N", help=f"{words}; default: {default}"
        )
    parser.set_defaults(run=_serve)


def _flag(limit: str) -> str:
    return f"--max-{limit.replace('_', '-')}"


def _serve(options: argparse.Namespace) -> None:
    require("serve", "fastapi", "fastapi_offline", "uvicorn")
    from trompe.service.app import serve
    from trompe.service.guard import Access

    # Not a flag, which every user of the machine could read in the list of processes.
    access = Access(options.host, os.environ.get("TROMPE_TOKEN") or None, options.allow_host)
    limits = {name: getattr(options, f"max_{name}") for name in LIMITS}
    for name, value in limits.items():
        if value < 1:
            raise InputError(f"{_flag(name)} is {value}; give a number from 1 up.")
    folders = {text: user_path(text).resolve() for text in options.model}
    models = tuple(str(found) if found.is_dir() else text for text, found in folders.items())
    root = options.root.resolve()
    studies = tuple(user_path(folder).resolve() for folder in options.study)
    config = Config(root, options.workers, options.address, models, Limits(**limits), studies)
    serve(config, access, options.port)
