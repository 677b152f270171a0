"""The commands that ask people, and score what they answer."""

import argparse
from functools import partial
from pathlib import Path
from typing import Any

from trompe.cli.arguments import add_data, count
from trompe.cli.scoring import MODULES, add_benchmark
from trompe.errors import require
from trompe.io.files import user_path


def add_to(commands: Any) -> None:
    parser = commands.add_parser("study", help="make an experiment for people, as a web site")
    add_data(parser)
    add_benchmark(parser)
    parser.add_argument(
        "--out", type=user_path, required=True, metavar="DIR", help="the folder to host"
    )
    parser.add_argument(
        "--key",
        type=user_path,
        metavar="FILE",
        help="the answers; default: DIR's name + .key.json, here",
    )
    parser.add_argument(
        "--consent", type=user_path, metavar="FILE", help="your lab's text, in UTF-8"
    )
    parser.add_argument("--split", help="default: test")
    for flag, least, default, words in (
        ("--limit", 1, 400, "images in all, the same as those of `trompe eval --limit N`"),
        ("--trials", 1, 64, "the most images for one participant"),
        ("--catch", 0, 4, "catch trials for each participant, besides"),
        ("--practice", 0, 4, "practice pictures, which are never trials"),
    ):
        kind, words = partial(count, least=least), f"{words}; default: {default}"
        parser.add_argument(flag, type=kind, default=default, metavar="N", help=words)
    parser.add_argument(
        "--response", choices=("adjust", "number"), help="for slant; default: adjust a profile"
    )
    parser.add_argument(
        "--distance",
        type=float,
        metavar="CM",
        help="for slant, where the screen allows it; default: 57",
    )
    parser.add_argument(
        "--id-parameter", metavar="NAME", help="store this parameter of the link, as PROLIFIC_PID"
    )
    parser.add_argument(
        "--completion-url", metavar="URL", help="a link for those whose answers are saved"
    )
    parser.add_argument("--seed", type=int, default=0, help="deals and orders the images")
    parser.add_argument(
        "--overwrite", action="store_true", help="replace another study and its key"
    )
    parser.set_defaults(run=_study)

    parser = commands.add_parser("collect", help="score a study's participants, as a run")
    parser.add_argument(
        "key", type=user_path, metavar="KEY", help="the file that `trompe study` wrote"
    )
    parser.add_argument(
        "answers",
        nargs="+",
        type=user_path,
        metavar="ANSWERS",
        help="participants' files, or folders",
    )
    parser.add_argument(
        "--out", type=user_path, required=True, metavar="RUN", help="the run's folder"
    )
    parser.add_argument(
        "--pass-mark",
        type=float,
        default=0.75,
        metavar="SHARE",
        help="of the catch trials, to be kept; default: 0.75",
    )
    parser.add_argument("--keep-unfinished", action="store_true", help="keep those who left early")
    parser.add_argument(
        "--keep-reversed", action="store_true", help="keep those whose signs or sides are reversed"
    )
    parser.set_defaults(run=_collect)


def _study(options: argparse.Namespace) -> None:
    from trompe.study.assignment import StudyOptions
    from trompe.study.site import make_study

    make_study(
        options.data,
        options.subset,
        options.out,
        # Not beside the folder, whose parent may be a web server's.
        options.key or Path(f"{options.out.resolve().name}.key.json"),
        StudyOptions(
            limit=options.limit,
            trials=options.trials,
            catches=options.catch,
            response=options.response,
            distance_cm=options.distance,
            seed=options.seed,
            practice=options.practice,
            id_parameter=options.id_parameter,
            completion_url=options.completion_url,
        ),
        split=options.split,
        benchmark=options.benchmark,
        consent=options.consent,
        overwrite=options.overwrite,
    )


def _collect(options: argparse.Namespace) -> None:
    require("eval", *MODULES)
    from trompe.study.collect import collect

    collect(
        options.key,
        options.answers,
        options.out,
        pass_mark=options.pass_mark,
        keep_unfinished=options.keep_unfinished,
        keep_reversed=options.keep_reversed,
    )
