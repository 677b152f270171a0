"""The commands that make a study for people and score their answers."""

import argparse
from functools import partial
from pathlib import Path
from typing import Any

from trompe.cli.arguments import add_command, add_data, count
from trompe.cli.scoring import add_benchmark, add_run_folder, add_split
from trompe.errors import require
from trompe.evaluation import MODULES
from trompe.io.files import user_path


def add_to(commands: Any) -> None:
    _add_study(commands)
    _add_collect(commands)


def _add_study(commands: Any) -> None:
    parser = add_command(
        commands,
        "study",
        "make a web site that tests people on a dataset",
        details="Writes a public folder, which `trompe serve --study` or any web server can host, "
        "and a private key file with the right answers, which `trompe collect` needs.",
        example="data IN --out study --consent consent.txt",
    )
    add_data(parser)
    parser.add_argument(
        "--out", type=user_path, required=True, metavar="DIR", help="the folder for the web site"
    )
    parser.add_argument(
        "--key",
        type=user_path,
        metavar="FILE",
        help="the key file to write (default: NAME.key.json in the working folder, where NAME is "
        "the last part of --out)",
    )
    parser.add_argument(
        "--consent", type=user_path, metavar="FILE", help="a text file with your consent form"
    )
    add_split(parser)
    add_benchmark(parser)
    for flag, least, default, meaning in (
        ("--limit", 1, 400, "use N images in all, the same as `trompe eval --limit N` uses"),
        ("--trials", 1, 64, "show each participant at most N of them"),
        ("--catch", 0, 4, "add N catch trials for each participant, to check attention"),
        ("--practice", 0, 4, "start with N practice images, which are not recorded"),
    ):
        parser.add_argument(
            flag,
            type=partial(count, least=least),
            default=default,
            metavar="N",
            help=f"{meaning} (default: %(default)s)",
        )
    parser.add_argument(
        "--response",
        choices=("adjust", "number"),
        help="how people report a slant: by adjusting a drawing (default) or typing a number",
    )
    parser.add_argument(
        "--distance",
        type=float,
        metavar="CM",
        help="for slant, ask people to sit this far from the screen, or nearer if the images "
        "would not fit (default: 57)",
    )
    parser.add_argument(
        "--id-parameter",
        metavar="NAME",
        help="store this parameter of the study's URL as the participant's id, as in PROLIFIC_PID",
    )
    parser.add_argument(
        "--completion-url", metavar="URL", help="a link to show once a person's answers are saved"
    )
    parser.add_argument(
        "--seed",
        type=int,
        default=0,
        metavar="N",
        help="the seed for who sees which images, and in what order (default: %(default)s)",
    )
    parser.add_argument(
        "--overwrite", action="store_true", help="allow replacing a different study and its key"
    )
    parser.set_defaults(run=_study)


def _add_collect(commands: Any) -> None:
    parser = add_command(
        commands,
        "collect",
        "score the answers that people gave in a study",
        details="Writes a run, which `trompe report` can compare with the runs of models. The "
        "run's participants.jsonl says who was excluded, and why.",
        example="study.key.json answers --out runs/people",
    )
    parser.add_argument(
        "key", type=user_path, metavar="KEY", help="the key file that `trompe study` wrote"
    )
    parser.add_argument(
        "answers",
        nargs="+",
        type=user_path,
        metavar="ANSWERS",
        help="participants' answer files, or folders of them",
    )
    add_run_folder(parser)
    parser.add_argument(
        "--pass-mark",
        type=float,
        default=0.75,
        metavar="SHARE",
        help="exclude people who passed less than this share of their catch trials "
        "(default: %(default)s)",
    )
    parser.add_argument("--keep-unfinished", action="store_true", help="keep people who left early")
    parser.add_argument(
        "--keep-reversed",
        action="store_true",
        help="keep people who chose the wrong sign or side more often than guessing explains",
    )
    parser.set_defaults(run=_collect)


def _study(options: argparse.Namespace) -> None:
    from trompe.study.assignment import StudyOptions
    from trompe.study.site import make_study

    make_study(
        options.data,
        options.subset,
        options.out,
        # The key doesn't go beside the folder, since a web server may publish its parent too.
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
