"""The scenes that shapes hide in: prompts for a diffusion model, or photographs."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

from pydantic import Field

from trompe.generators.illusion import photographs
from trompe.generators.illusion.photographs import Photograph
from trompe.generators.images import is_picture, refuse_twins
from trompe.generators.settings import Settings, as_list, path_of
from trompe.io.files import MAX_TEXT_BYTES, read_text
from trompe.io.tables import read_table
from trompe.io.words import tidied

# The scenes of IllusionBench. Each name is also the whole prompt.
SIMPLE = ("Ocean", "Origami", "Forest", "Cloud", "Sand_dune")
COMPLEX = ("Medieval_Village", "City", "Underwater_ruins", "Museum", "Bazaar_market", "Time_square")
NAMED = {
    **{f"preset:{name}": SIMPLE + COMPLEX for name in ("IN", "LOGO", "ICON")},
    "preset:simple": SIMPLE,
    "preset:complex": COMPLEX,
    **{name: (name,) for name in SIMPLE + COMPLEX},
}
MAX_SCENES = 10_000


class Scene(Settings):
    name: str = Field(min_length=1, max_length=1000)
    prompt: str | None = Field(None, min_length=1, max_length=1000)
    group: Literal["simple", "complex", "custom"] = "custom"
    photos: list[Photograph] | None = Field(None, min_length=1)


def gather_scenes(sources: object) -> list[dict[str, Any]]:
    """A table for each scene that the sources hold, in order of name."""
    by_name: dict[str, dict[str, Any]] = {}
    for table in (table for source in as_list(sources) for table in _tables(source)):
        known = by_name.setdefault(name := str(table.get("name")), table)
        if known is not table and "photos" in known and "photos" in table:
            by_name[name] = known | {"photos": as_list(known["photos"]) + as_list(table["photos"])}
        elif known != table:
            raise ValueError(f"two different scenes are named {name!r}; rename one")
    if len(by_name) > MAX_SCENES:
        raise ValueError(f"there are {len(by_name):,} scenes, and the limit is {MAX_SCENES:,}")
    refuse_twins((name for name, table in by_name.items() if "photos" in table), "scenes")
    return photographs.read_all([by_name[name] for name in sorted(by_name)])


def _tables(source: object) -> list[dict[str, Any]]:
    if isinstance(source, dict) and "photos" in source:
        return [source]
    if isinstance(source, dict):
        table = {"name": source.get("prompt"), "prompt": source.get("name")} | source
        return [{"group": _group(table["prompt"])} | table]
    if isinstance(source, str) and source in NAMED:
        return [_scene(name) for name in NAMED[source]]
    if isinstance(source, str) and f"{source}/".startswith(f"{photographs.PRESET}/"):
        return photographs.shipped(source)
    path = path_of(source)
    if path.is_dir() or is_picture(path):
        return photographs.in_folder(path)
    if not path.is_file():
        raise ValueError(
            f"{str(source)!r} is not a file or folder, nor one of "
            f"{', '.join([photographs.PRESET, *NAMED])}; "
            'for a prompt of your own, write {prompt = "…"}'
        )
    if path.suffix.lower() in (".csv", ".tsv"):
        return list(_listed(path))
    if "\0" in (text := read_text(path)):
        raise ValueError(f"{path} is not UTF-8 text; save it as UTF-8")
    lines = map(tidied, text.splitlines())
    if prompts := [line for line in lines if line and not line.startswith("#")]:
        return [_scene(prompt) for prompt in prompts]
    raise ValueError(f"{path} is empty; write one prompt on each line")


def _listed(path: Path) -> Iterator[dict[str, Any]]:
    for line, row in read_table(path, ["prompt"], MAX_TEXT_BYTES):
        if not (prompt := tidied(row["prompt"])):
            raise ValueError(f"{path}, line {line}, has no prompt; write one, or delete the line")
        yield _scene(prompt, tidied(row.get("name", "")))


def _scene(prompt: str, name: str = "") -> dict[str, Any]:
    return {"name": name or prompt, "prompt": prompt, "group": _group(prompt)}


def _group(prompt: object) -> str:
    return "simple" if prompt in SIMPLE else "complex" if prompt in COMPLEX else "custom"
