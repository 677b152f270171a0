"""The observer baseline:NAME, a fixed strategy to compare a model's scores with."""

from collections.abc import Generator, Sequence
from random import Random

from trompe.errors import InputError
from trompe.evaluation.benchmarks.base import PixelBaseline
from trompe.evaluation.data.stimuli import Stimuli
from trompe.evaluation.observers.base import Observer
from trompe.evaluation.trials import Condition, Question, Reply, digest
from trompe.io.words import unknown
from trompe.registry import is_plugin, register


@register
class BaselineObserver(Observer):
    kind = "baseline"

    def __init__(self, rule: str) -> None:
        self._rule = rule
        self.name = f"baseline:{rule}"
        self.fingerprint = digest("baseline", rule)

    def check(self, stimuli: Stimuli, conditions: Sequence[Condition]) -> None:
        benchmark, baselines = stimuli.benchmark, stimuli.benchmark.baselines()
        if self._rule not in baselines:
            problem = unknown(f"{benchmark.kind} baseline", self._rule, baselines)
            raise InputError(f"--model, for {stimuli.subset}: {problem}")
        self._baseline = baseline = baselines[self._rule]
        if isinstance(baseline, PixelBaseline):
            source: object = baseline.version
        else:
            source = list(map(benchmark.answer_labels, stimuli.rows))
        code = [benchmark.version] if is_plugin(type(benchmark)) else []
        self.fingerprint = digest("baseline", self._rule, source, *code)

    def answer(self, questions: Sequence[Question]) -> Generator[tuple[Question, Reply]]:
        for question in questions:
            if isinstance(self._baseline, PixelBaseline):
                picture = question.request.turns[-1].picture
                assert picture
                said = self._baseline.reply(picture.open())
            else:
                said = self._baseline.reply(question.trial, Random(question.key))
            yield question, Reply(str(said))
