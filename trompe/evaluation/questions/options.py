"""Which conditions a run has, and how replies are drawn."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field

from trompe.errors import InputError
from trompe.evaluation.benchmarks.base import Benchmark
from trompe.evaluation.pictures import View
from trompe.evaluation.questions.prompts import PromptFile, Prompts
from trompe.evaluation.trials import Condition
from trompe.io.words import unknown


@dataclass(frozen=True)
class QuestionOptions:
    """Every combination of the lists is a condition. An empty list takes the default."""

    tasks: Sequence[str] = ()
    styles: Sequence[str] = ()
    shots: Sequence[int] = ()
    contexts: Sequence[str] = ()
    views: Sequence[str] = ()
    prompts: PromptFile = field(default_factory=PromptFile)
    limit: int | None = None
    seed: int = 0
    """Orders the options and picks the examples."""
    samples: int | None = None
    temperature: float | None = None
    max_tokens: int | None = None

    def conditions(self, benchmark: Benchmark) -> list[Condition]:
        prompts, default = Prompts(benchmark, self.prompts), benchmark.default_style
        styles = self.styles or ([default] if default else [])
        tasks = _known("--task", f"{benchmark.kind} task", self.tasks, list(benchmark.tasks))
        if self.contexts and not benchmark.contexts:
            raise InputError(
                f"The {benchmark.kind} benchmark has no contexts; leave --context out."
            )
        if self.contexts and not any(self.shots):
            raise InputError("--context picks examples, and needs --shots 1 or more.")
        if self.samples and not any(benchmark.tasks[task].graded for task in tasks):
            raise InputError("--samples is for --task graded; add that task, or leave it out.")
        contexts = _known("--context", "context", self.contexts, benchmark.contexts or ["none"])
        examples = [(n, c) for n in self.shots or [0] for c in (contexts if n else ["none"])]
        views = [str(View.named(view)) for view in self.views or ["plain"]]
        conditions = [
            Condition(task, style, shots, context, view)
            for task in tasks
            for style in _known("--style", f"{task} style", styles, prompts.styles(task))
            for (shots, context), view in itertools.product(examples, views)
        ]
        return list(dict.fromkeys(conditions))


def _known(flag: str, what: str, names: Sequence[str], known: Sequence[str]) -> list[str]:
    for name in names:
        if name not in known:
            raise InputError(f"{flag}: {unknown(what, name, known)}")
    return list(names or known[:1])
