"""Which conditions a run has, and how replies are drawn."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field

from trompe.errors import InputError
from trompe.evaluation.data.pictures import View
from trompe.evaluation.questions.prompts import Prompts
from trompe.evaluation.trials import Condition
from trompe.io.words import unknown

TASKS = {
    "slant": ("slant", "reasoned", "staged", "graded"),
    "illusion": ("shape", "scene", "both"),
    "shapes": ("shapes",),
}
CONTEXTS = ("icl1", "icl2", "icl3", "icl4")
SAMPLES = 10


@dataclass(frozen=True)
class Design:
    """Every combination of the lists is a condition. An empty list takes the default."""

    tasks: Sequence[str] = ()
    styles: Sequence[str] = ()
    shots: Sequence[int] = ()
    contexts: Sequence[str] = ()
    views: Sequence[str] = ()
    prompts: Prompts = field(default_factory=Prompts.read)
    limit: int | None = None
    seed: int = 0
    """Orders the options and picks the examples."""
    samples: int | None = None
    temperature: float | None = None
    max_tokens: int | None = None

    def conditions(self, benchmark: str, style: str | None = None) -> list[Condition]:
        """`style` takes the place of the default one."""
        if benchmark == "shapes" and any(self.shots):
            raise InputError("Images with several shapes are asked without examples; drop --shots.")
        styles = self.styles or ([style] if style else [])
        if self.contexts and (benchmark == "slant" or not any(self.shots)):
            raise InputError("--context picks examples for illusions, and needs --shots 1 or more.")
        if self.samples and "graded" not in self.tasks:
            raise InputError("--samples is for --task graded; add that task, or leave it out.")
        contexts = ["none"]
        if benchmark == "illusion":
            contexts = _known("--context", "context", self.contexts, CONTEXTS)
        examples = [(n, c) for n in self.shots or [0] for c in (contexts if n else ["none"])]
        views = [str(View.named(view)) for view in self.views or ["plain"]]
        conditions = [
            Condition(task, style, shots, context, view)
            for task in _known("--task", f"{benchmark} task", self.tasks, TASKS[benchmark])
            for style in _known("--style", f"{task} style", styles, self.prompts.styles(task))
            for (shots, context), view in itertools.product(examples, views)
        ]
        return list(dict.fromkeys(conditions))


def _known(flag: str, what: str, names: Sequence[str], known: Sequence[str]) -> list[str]:
    for name in names:
        if name not in known:
            raise InputError(f"{flag}: {unknown(what, name, known)}")
    return list(names or known[:1])
