"""Checks of packages, Ray, models and plug-ins."""

from collections.abc import Callable, Iterator, Sequence
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path

from packaging.requirements import Requirement

from trompe import registry
from trompe.doctor.findings import Finding, ok
from trompe.errors import TrompeError
from trompe.io.hardware import WorkerRequirements
from trompe.io.words import first_few
from trompe.ray_jobs.backlog import Job
from trompe.ray_jobs.executor import Executor

EXTRAS = ("illusion", "eval", "serve", "cluster", "inspect", "lmms-eval", "trl")


def extra(name: str) -> Finding:
    """Whether the packages of one of trompe's extras are installed, in versions that it accepts."""
    fix = f'In your clone of trompe, run `pip install ".[{name}]"`.'
    found = dict(_requirements("trompe", name))
    if not found:
        return Finding("missing", f"The installed trompe does not declare this extra. {fix}")
    if absent := [needed.name for needed, version in found.items() if not version]:
        return Finding("missing", f"Needs {first_few(sorted(set(absent)))}. {fix}", public=True)
    for needed, version in found.items():
        if not needed.specifier.contains(version, prereleases=True):
            wrong = f"{needed.name} is {version}, and must be {needed.specifier}."
            return Finding("broken", f"{wrong} {fix}", public=True)
    return ok("installed")


def _requirements(package: str, extra: str) -> Iterator[tuple[Requirement, str]]:
    """What an extra adds to a package, each with its installed version, or "" if there is none."""
    for needed in map(Requirement, (_version(package) and metadata.requires(package)) or ()):
        marker = needed.marker
        if marker and marker.evaluate({"extra": extra}) and not marker.evaluate({"extra": ""}):
            yield needed, _version(needed.name)
            for nested in needed.extras:
                yield from _requirements(needed.name, nested)


def _version(package: str) -> str:
    return next((found.version for found in metadata.distributions(name=package)), "")


def ray() -> Finding:
    """Starts the private Ray that a build would, and runs one task on an actor."""
    if not find_spec("ray"):
        return Finding(
            "missing", "Ray is not installed. Run `pip install ray`, or use --workers 0."
        )
    with Executor(workers=1).open() as runner:
        [result] = runner.run(Job(_adder, [1, 2], 2, WorkerRequirements("none", 2, 60)))
    if result != 3:
        raise TrompeError(f"An actor failed: {result}")
    return ok(f"{_version('ray')} runs an actor on loopback")


def _adder(rows: int, gpu: bool) -> Callable[[list[int]], int]:
    return sum


def models() -> Finding:
    """Whether the default models for illusions are in the Hub's cache."""
    from trompe.generators.abilities import LoadsModels
    from trompe.spec import read_subset

    generator = read_subset("IN", None, {}).generator
    assert isinstance(generator, LoadsModels)
    cached = generator.cached_models()
    if absent := [repo for repo, whole in cached.items() if not whole]:
        fix = "The first build downloads them, or you can run `trompe fetch IN` now."
        return Finding("missing", f"Not downloaded: {', '.join(absent)}. {fix}", public=True)
    return ok(", ".join(cached))


def hub_token() -> Finding:
    from huggingface_hub import get_token

    if get_token():
        return ok("present")
    return Finding("missing", "To push, or to use a gated model, run `hf auth login`.", public=True)


def plugins(files: Sequence[Path]) -> Finding:
    """Loads the installed plug-ins and these files, and lists what they register."""
    from trompe.generators.base import Generator

    try:
        list(Generator.registry)  # listing any registry loads every installed plug-in
    except TrompeError as error:
        return Finding("broken", str(error))
    for path in files:
        registry.load_plugin(path)
    families = registry.REGISTRIES.items()
    names = [f"{family} {kind}" for family, known in families for kind in known.plugins()]
    return Finding("ok", ", ".join(names) or "none")
