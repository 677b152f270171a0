"""The command that starts the web service."""

import argparse
import os
from typing import Any, get_args

from trompe.cli.arguments import add_command
from trompe.errors import InputError, require
from trompe.io.files import user_path
from trompe.service.config import Config, Limits

LIMITS = {name: get_args(hint)[1] for name, hint in Limits.__annotations__.items()}


def add_to(commands: Any) -> None:
    parser = add_command(
        commands,
        "serve",
        "build and browse datasets in a web browser, or over HTTP",
        details="By default only this machine can connect. To let others in, set the environment "
        "variable TROMPE_TOKEN to a secret, which they then need to sign in, and give --host.",
        example="--root builds",
    )
    parser.add_argument(
        "--host", default="127.0.0.1", help="the address to listen on (default: %(default)s)"
    )
    parser.add_argument(
        "--port",
        type=int,
        default=8000,
        metavar="N",
        help="the port to listen on (default: %(default)s)",
    )
    parser.add_argument(
        "--root",
        type=user_path,
        default="builds",
        metavar="DIR",
        help="the folder for datasets, uploads and logs (default: %(default)s)",
    )
    parser.add_argument(
        "--workers", type=int, metavar="N", help="draw with N Ray workers; 0 draws without Ray"
    )
    parser.add_argument("--address", metavar="RAY", help="build on the Ray cluster at this address")
    for flag, metavar, meaning in (
        ("--model", "ID|DIR", "let specs use this model, besides those of the presets"),
        ("--allow-host", "NAME", "let clients reach the server under this host name too"),
        ("--study", "DIR", "host this folder from `trompe study`; participants need no token"),
    ):
        parser.add_argument(
            flag, action="append", default=[], metavar=metavar, help=f"{meaning} (repeatable)"
        )
    limits = parser.add_argument_group("limits")
    for name, unit in LIMITS.items():
        limits.add_argument(
            _flag(name),
            type=int,
            default=getattr(Limits, name),
            metavar="N",
            help=f"allow at most N {unit} (default: %(default)s)",
        )
    parser.set_defaults(run=_serve)


def _flag(limit: str) -> str:
    return f"--max-{limit.replace('_', '-')}"


def _serve(options: argparse.Namespace) -> None:
    require("serve", "fastapi", "fastapi_offline", "uvicorn")
    from trompe.service.app import serve
    from trompe.service.guard import Access

    # The token is not a flag, because other users could read a flag in the list of processes.
    access = Access(options.host, os.environ.get("TROMPE_TOKEN") or None, options.allow_host)
    limits = {name: getattr(options, f"max_{name}") for name in LIMITS}
    for name, value in limits.items():
        if value < 1:
            raise InputError(f"{_flag(name)} is {value}; give a number of 1 or more.")
    folders = {text: user_path(text).resolve() for text in options.model}
    models = tuple(str(found) if found.is_dir() else text for text, found in folders.items())
    root = options.root.resolve()
    studies = tuple(user_path(folder).resolve() for folder in options.study)
    config = Config(root, options.workers, options.address, models, Limits(**limits), studies)
    serve(config, access, options.port)
