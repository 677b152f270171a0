"""The commands that make datasets."""

import argparse
import sys
from typing import Any

from trompe import presets
from trompe.cli.arguments import add_set, assigned, count
from trompe.errors import InputError
from trompe.io.files import user_path
from trompe.io.locations import has_wildcards

SPEC = "a preset, a TOML file, or a dataset to regenerate"


def add_to(commands: Any) -> None:
    parser = commands.add_parser("build", help="draw a dataset, or what it lacks")
    parser.add_argument("specs", nargs="+", metavar="SPEC", help=SPEC)
    parser.add_argument(
        "--out", type=user_path, default="data", metavar="DIR", help="default: data"
    )
    parser.add_argument(
        "--limit", type=int, metavar="N", help="N rows a split, over all conditions"
    )
    _add_settings(parser)
    parser.add_argument("--workers", type=int, metavar="N", help="Ray actors; 0 uses no Ray")
    parser.add_argument("--address", metavar="RAY", help="join this Ray cluster")
    parser.add_argument("--dry-run", action="store_true", help="say what would be drawn, and where")
    parser.add_argument("--overwrite", action="store_true", help="allow deleting finished rows")
    parser.set_defaults(run=_build)

    parser = commands.add_parser("presets", help="list the presets, or print one as a spec to edit")
    parser.add_argument("name", nargs="?", metavar="NAME")
    parser.set_defaults(run=_presets)

    parser = commands.add_parser("preview", help="draw a labelled contact sheet")
    parser.add_argument("specs", nargs="+", metavar="SPEC", help=SPEC)
    parser.add_argument("--out", type=user_path, default="sheet.png", help="default: sheet.png")
    parser.add_argument("--limit", type=int, default=18, metavar="N", help="images; default: 18")
    parser.add_argument("--ids", action="store_true", help="show each row's id, for --exclude")
    parser.add_argument(
        "--page", type=count, metavar="N", help="the Nth sheet of all rows, instead of a sample"
    )
    _add_settings(parser)
    parser.set_defaults(run=_preview)

    parser = commands.add_parser("fetch", help="download a spec's models, to build offline later")
    parser.add_argument("specs", nargs="+", metavar="SPEC", help=SPEC)
    _add_settings(parser)
    parser.set_defaults(run=_fetch)


def _add_settings(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--seed", type=_seed, metavar="N", help="a number, or `random`")
    add_set(parser, "change a setting, as in size=512, 'fov=[10,20]' or slant.repeats.test=4")
    parser.add_argument(
        "--exclude", action="append", metavar="IDS", help="leave rows out: ids, or a file of them"
    )
    parser.add_argument(
        "--masks", action="append", metavar="DIR", help="your masks; add --masks preset:IN for ours"
    )
    parser.add_argument(
        "--scenes",
        action="append",
        metavar="PATH",
        help="a folder of photographs, or for ControlNet a file with a prompt a line",
    )


def _seed(text: str) -> int | str:
    return int(text) if text.isdecimal() else text


def _settings(options: argparse.Namespace) -> dict[str, Any]:
    settings = assigned(options.set)
    if options.exclude and "exclude" in settings:
        raise InputError("--exclude and --set exclude= are both given; give only one of them.")
    return {key: vars(options)[key] for key in ("seed", "masks", "scenes", "exclude")} | settings


def _build(options: argparse.Namespace) -> None:
    from trompe import pipeline
    from trompe.ray_jobs.executor import Executor

    names = pipeline.run(
        options.specs,
        {"limit": options.limit} | _settings(options),
        options.out,
        Executor(options.workers, options.address),
        overwrite=options.overwrite,
        dry_run=options.dry_run,
    )
    if options.dry_run:
        return
    for name in names:
        print(f"Ready: load_dataset({str(options.out)!r}, {name!r})", file=sys.stderr)
    if has_wildcards(options.out):
        print(
            f"First move it: load_dataset takes the [, * or ? in {options.out.resolve()} for a "
            "wildcard. trompe's own commands don't.",
            file=sys.stderr,
        )


def _presets(options: argparse.Namespace) -> None:
    if options.name:
        print(presets.as_spec(options.name), end="")
        return
    for name in presets.names():
        print(f"{name:<18}{presets.title(name)}")


def _preview(options: argparse.Namespace) -> None:
    from trompe.builders.preview import preview
    from trompe.generators.settings import paths_named
    from trompe.io.outputs.refusals import refuse_overlap
    from trompe.io.outputs.stamped import StampedFile, png_chunk
    from trompe.pipeline import pinned
    from trompe.spec import read_spec

    if options.out.suffix.lower() != ".png" or options.out.is_dir():
        raise InputError(f"--out is {options.out}; name a .png file.")
    if not 1 <= options.limit <= 600:
        raise InputError(f"--limit is {options.limit}; a sheet holds from 1 to 600 images.")
    with paths_named() as inputs:
        subsets = read_spec(options.specs, _settings(options))
    refuse_overlap(options.out, inputs)
    with StampedFile(options.out, png_chunk).claimed() as write:
        write(preview(pinned(subsets), options.limit, options.ids, options.page))
    print(f"Wrote {options.out}", file=sys.stderr)


def _fetch(options: argparse.Namespace) -> None:
    from trompe.pipeline import pinned
    from trompe.spec import read_spec

    for subset in pinned(read_spec(options.specs, _settings(options))):
        subset.fetch()
        print(f"{subset.name}: {', '.join(subset.models().values()) or 'needs no model'}")
