"""Runs that releases up to 0.2 stored with scenes which are not in their pictures.

Their trials don't name the recipe, so it is told from labels that only these recipes give.
"""

from collections import Counter
from collections.abc import Iterable, Iterator

from trompe.evaluation.data.labels import hidden_in, without_scene
from trompe.evaluation.folder import About
from trompe.evaluation.trials import Condition, Trial, digest

TEXTURES = {
    *("blobs", "contours", "dots", "ellipses", "image", "lattice", "noise", "perlin", "plaid"),
    "voronoi",
}
"""The kinds that those releases had."""
PUBLISHED_DESIGN = {"scene", "scene_group", "difficulty", "scale", "visibility"}


def sceneless_recipe(about: About, trials: Iterable[Trial]) -> str | None:
    """The recipe, if this is such a run."""
    if about.labels > 1:
        return None
    visibilities = set()
    for trial in trials:
        if not trial.keys() >= PUBLISHED_DESIGN:
            return None
        visibilities |= {trial["visibility"]} if hidden_in(trial) else set()
    pairs = [scene.split("_on_") for classes in about.classes.values() for scene in classes.scenes]
    if all(len(pair) > 1 for pair in pairs) and any({*pair} <= TEXTURES for pair in pairs):
        return "textured"
    return "silhouette" if visibilities == {1} else None


def true_trials(trials: Iterable[Trial], recipe: str, left_out: Counter[str]) -> Iterator[Trial]:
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


def true_about(about: About, left_out: Counter[str]) -> About:
    classes = {name: one._replace(scenes=()) for name, one in about.classes.items()}
    planned = dict(Counter(about.planned) - left_out)
    return about.model_copy(update={"classes": classes, "planned": planned})
