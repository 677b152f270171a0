"""The commands that make datasets."""

import argparse
import sys
from typing import Any

from trompe import presets
from trompe.cli.arguments import add_command, add_set, assigned, count
from trompe.errors import InputError
from trompe.io.files import user_path
from trompe.io.locations import has_wildcards

SPEC = "a preset's name (see `trompe presets`), a TOML spec file, or a dataset to regenerate"


def add_to(commands: Any) -> None:
    for add in (_add_build, _add_presets, _add_preview, _add_fetch):
        add(commands)


def _add_build(commands: Any) -> None:
    parser = add_command(
        commands,
        "build",
        "generate a dataset",
        details="Only the rows that --out doesn't have yet are drawn, so the same command resumes "
        "an interrupted build. The result opens with datasets.load_dataset.",
        example="slant --set size=512 --out data",
    )
    parser.add_argument("specs", nargs="+", metavar="SPEC", help=SPEC)
    parser.add_argument(
        "--out",
        type=user_path,
        default="data",
        metavar="DIR",
        help="the dataset's folder; other subsets in it are kept (default: %(default)s)",
    )
    parser.add_argument(
        "--limit", type=int, metavar="N", help="N rows in each split, balanced over the conditions"
    )
    _add_settings(parser)
    parser.add_argument(
        "--workers",
        type=int,
        metavar="N",
        help="draw with N Ray workers; 0 draws without Ray (default: chosen to suit the job)",
    )
    parser.add_argument("--address", metavar="RAY", help="draw on the Ray cluster at this address")
    parser.add_argument(
        "--dry-run",
        action="store_true",
        help="show how many rows would be drawn, and on what hardware, and draw nothing",
    )
    parser.add_argument(
        "--overwrite",
        action="store_true",
        help="allow deleting stored rows that the new settings don't produce",
    )
    parser.set_defaults(run=_build)


def _add_presets(commands: Any) -> None:
    parser = add_command(
        commands,
        "presets",
        "list the presets, or print one as a spec to edit",
        details="A preset is a ready-made design for a dataset. Save one as a .toml file, change "
        "it, and give the file to `trompe build`.",
        example="slant",
    )
    parser.add_argument("name", nargs="?", metavar="NAME", help="the preset to print")
    parser.set_defaults(run=_presets)


def _add_preview(commands: Any) -> None:
    parser = add_command(
        commands,
        "preview",
        "draw a sheet of sample images with their labels",
        details="Use it to check settings and masks before a long build. Given a dataset's folder, "
        "it shows the stored images.",
        example="IN_photo --limit 12 --out sheet.png",
    )
    parser.add_argument("specs", nargs="+", metavar="SPEC", help=SPEC)
    parser.add_argument(
        "--out",
        type=user_path,
        default="sheet.png",
        metavar="FILE",
        help="the PNG file to write (default: %(default)s)",
    )
    parser.add_argument(
        "--limit", type=int, default=18, metavar="N", help="show N images (default: %(default)s)"
    )
    parser.add_argument("--ids", action="store_true", help="show each row's id, for --exclude")
    parser.add_argument(
        "--page",
        type=count,
        metavar="N",
        help="instead of a sample, put all rows on sheets in order, and draw the Nth sheet",
    )
    _add_settings(parser)
    parser.set_defaults(run=_preview)


def _add_fetch(commands: Any) -> None:
    parser = add_command(
        commands,
        "fetch",
        "download the models that a spec needs, to build offline later",
        details="They go into Hugging Face's cache. Only the diffusion recipes need models.",
        example="IN",
    )
    parser.add_argument("specs", nargs="+", metavar="SPEC", help=SPEC)
    _add_settings(parser)
    parser.set_defaults(run=_fetch)


def _add_settings(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--seed",
        type=_seed,
        metavar="N",
        help="a whole number, or `random` for a private test set (default: the spec's, or 0)",
    )
    add_set(parser, "change a setting, as in size=512, 'fov=[10,20]' or slant.repeats.test=4")
    parser.add_argument(
        "--exclude",
        action="append",
        metavar="IDS",
        help="leave out these rows: ids with commas between them, or a file of ids (repeatable)",
    )
    parser.add_argument(
        "--masks",
        action="append",
        metavar="DIR",
        help="a folder of shapes to hide, in place of the preset's; add --masks preset:IN to use "
        "those too (repeatable)",
    )
    parser.add_argument(
        "--scenes",
        action="append",
        metavar="PATH",
        help="a folder of photographs, or for the diffusion recipes a text file with a prompt on "
        "each line (repeatable)",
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
            f"Move or rename the folder before you load it: load_dataset mistakes the [, * or ? in "
            f"{options.out.resolve()} for a wildcard. trompe's own commands can use it as it is.",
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
