"""Runs that releases up to 0.2 stored with scenes which are not in their pictures.

Their trials don't name the recipe, so it is told from labels that only these recipes give.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping

from trompe.evaluation.benchmarks.base import Correction
from trompe.evaluation.benchmarks.shapes.labels import hidden_in, without_scene
from trompe.evaluation.trials import Classes, Condition, Trial, digest
from trompe.io.words import counted

TEXTURES = {
    *("blobs", "contours", "dots", "ellipses", "image", "lattice", "noise", "perlin", "plaid"),
    "voronoi",
}
"""The kinds that those releases had."""
PUBLISHED_DESIGN = {"scene", "scene_group", "difficulty", "scale", "visibility"}


def without_false_scenes(trials: list[Trial], offered: Mapping[str, Classes]) -> Correction | None:
    if not (recipe := _sceneless_recipe(trials, offered)):
        return None
    left_out: Counter[str] = Counter()
    kept = list(_true_trials(trials, recipe, left_out))
    count = counted(left_out.total(), "trial")
    warning = "was stored with scenes that are not in its pictures. Those labels are left out"
    warning += f", as are {count} on a scene or a repeated picture." if left_out else "."
    if not kept:
        warning = (
            "asked only about scenes, which are not in its pictures; leave it out, or run "
            "`trompe eval` with --task shape."
        )
    elif "participant" not in kept[0]:
        warning += " Its prompts spoke of scenes, so run its `trompe eval` again."
    classes = {name: one._replace(scenes=()) for name, one in offered.items()}
    return Correction(kept, classes, left_out, warning)


def _sceneless_recipe(trials: list[Trial], offered: Mapping[str, Classes]) -> str | None:
    visibilities = set()
    for trial in trials:
        if not trial.keys() >= PUBLISHED_DESIGN:
            return None
        visibilities |= {trial["visibility"]} if hidden_in(trial) else set()
    pairs = [scene.split("_on_") for classes in offered.values() for scene in classes.scenes]
    if all(len(pair) > 1 for pair in pairs) and any({*pair} <= TEXTURES for pair in pairs):
        return "textured"
    return "silhouette" if visibilities == {1} else None


def _true_trials(trials: Iterable[Trial], recipe: str, left_out: Counter[str]) -> Iterator[Trial]:
    """Without questions about the scene, or repeats of a silhouette. `left_out` counts those."""
    seen = set()
    for trial in trials:
        condition = Condition.of(trial)
        shown = digest(condition, trial["image"], trial["truth"], trial.get("participant"))
        if condition.task in ("scene", "both") or (recipe == "silhouette" and shown in seen):
            left_out[str(condition)] += 1
            continue
        if trial["status"] != "error":
            seen.add(shown)
        yield without_scene(trial, recipe)
