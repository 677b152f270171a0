"""The options of `trompe eval` and of `trompe.evaluate`, checked in one place."""

import os
from collections.abc import Callable, Iterable
from contextlib import nullcontext
from functools import cached_property
from numbers import Integral, Real
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, Field, ValidationError

from trompe.errors import InputError
from trompe.evaluation.benchmarks.base import BENCHMARKS
from trompe.evaluation.data.sources import load_split
from trompe.evaluation.data.stimuli import Stimuli
from trompe.evaluation.folder import RunFolder
from trompe.evaluation.observers import observer_named
from trompe.evaluation.observers.base import Observer
from trompe.evaluation.observers.function import Function
from trompe.evaluation.questions.options import QuestionOptions
from trompe.evaluation.questions.prompts import PromptFile
from trompe.evaluation.run import evaluate
from trompe.io.files import user_path


def _listed(given: Any) -> Any:
    """One value, several values, or text with commas."""
    if isinstance(given, str):
        return [word.strip() for word in given.split(",") if word.strip()]
    return [] if given is None else list(given) if isinstance(given, Iterable) else [given]


def _number(given: Any) -> Any:
    """Accepts NumPy's numbers. Refuses True and False, which pydantic would read as 1 and 0."""
    if isinstance(given, bool):
        raise ValueError("input should be a number")
    return int(given) if isinstance(given, Integral) else given


def _version(given: Any) -> Any:
    """Accepts a number, such as a training step, as a version."""
    return str(_number(given)) if isinstance(given, Real) else given


def _path(given: Any) -> Path:
    if not isinstance(given, str | os.PathLike) or not os.fspath(given):
        raise ValueError("input should be a path")
    return user_path(given)


Whole = Annotated[int, BeforeValidator(_number)]
Count = Annotated[Whole, Field(ge=1)]
Text = Annotated[str, Field(min_length=1)]
Words = Annotated[list[str], BeforeValidator(_listed)]
UserPath = Annotated[Path, BeforeValidator(_path)]


class Options(BaseModel):
    """Each field is documented as an argument of `trompe.evaluate`."""

    data: Any
    subset: str | None = None
    model: Any = None
    out: UserPath | None = None
    split: str | None = None
    benchmark: str | None = None
    limit: Count | None = None
    dry_run: bool = False
    task: Words = []
    style: Words = []
    shots: Annotated[list[Annotated[Whole, Field(ge=0)]], BeforeValidator(_listed)] = []
    context: Words = []
    view: Words = []
    prompts: UserPath | None = None
    seed: Whole = 0
    base_url: str | None = None
    adapter: UserPath | None = None
    batch: Count | None = None
    samples: Count | None = None
    temperature: Annotated[float, BeforeValidator(_number)] | None = None
    max_tokens: Count | None = None
    set: dict[str, Any] | None = None
    name: Text | None = None
    version: Annotated[Text, BeforeValidator(_version)] | None = None
    batched: bool = False
    budget: Count | None = None

    @classmethod
    def checked(cls, given: dict[str, Any]) -> Self:
        """Takes the fields from `given`, and ignores its other keys."""
        try:
            return cls.model_validate(given)
        except ValidationError as error:
            first = error.errors()[0]
            name, problem = str(first["loc"][0]), first["msg"].removeprefix("Value error, ")
            raise InputError(f"{flag_of(name)} is {given[name]!r}; {problem.lower()}.") from None

    def run(self, conclude: Callable[[RunFolder], object]) -> None:
        """Evaluates, in a temporary folder if there is no `out`, and hands that to `conclude`."""
        design, observer, stimuli = self.design(), self.observer, self.stimuli
        with nullcontext(self.out) if self.out else TemporaryDirectory(prefix="trompe-") as out:
            evaluate(
                self.data,
                self.subset,
                observer,
                Path(out),
                design,
                budget=self.budget,
                dry_run=self.dry_run,
                conclude=conclude,
                stimuli=stimuli,
            )

    @cached_property
    def stimuli(self) -> Stimuli:
        kind = self.benchmark
        if not kind and self.out and (folder := RunFolder(self.out)).trials.path.exists():
            kind = folder.benchmark().kind if folder.is_run() else None
        split = load_split(self.data, self.subset, self.split)
        # If the run's benchmark doesn't fit this data, the folder will say that it is another run.
        fits = kind and (self.benchmark or BENCHMARKS[kind].claims(split.rows.column_names))
        return Stimuli(split, kind if fits else None)

    def design(self) -> QuestionOptions:
        if self.budget:
            self._refuse(
                "can't be used for a threshold, which chooses its own rows within --budget", "limit"
            )
        if not 0 <= (self.temperature or 0) <= 10:
            raise InputError(f"--temperature is {self.temperature:g}; give one from 0 to 10.")
        return QuestionOptions(
            tasks=self.task,
            styles=self.style,
            shots=self.shots,
            contexts=[context.lower() for context in self.context],
            views=self.view,
            prompts=PromptFile.read(self.prompts),
            limit=self.limit,
            seed=self.seed,
            samples=self.samples,
            temperature=self.temperature,
            max_tokens=self.max_tokens,
        )

    @cached_property
    def observer(self) -> Observer:
        if callable(self.model):
            return self._function()
        if not isinstance(self.model, str):
            raise InputError(
                f"--model is of type {type(self.model).__name__}; give a function of a prompt "
                "and a list of images, or a name such as 'hf:ID'."
            )
        observer = observer_named(self.model, self.base_url, self.batch, self.set, self.adapter)
        self._refuse(f"is for a function, and not {observer.name}", "name", "version", "batched")
        if not observer.reads:
            reason = f"is for a chat model, and not {observer.name}"
            self._refuse(reason, "samples", "temperature", "max_tokens")
        return observer

    def _function(self) -> Function:
        reason = "can't reach a function, which is given only prompts and images"
        self._refuse(reason, "base_url", "adapter", "temperature", "max_tokens", "set")
        if not self.batched:
            self._refuse("is for a function that takes lists, with batched=True", "batch")
        if not self.out:
            self._refuse("says which replies in --out to reuse, and there is no --out", "version")
        return Function(self.model, self.name, self.version, self.batched, self.batch)

    def _refuse(self, reason: str, *names: str) -> None:
        """Refuses those of these options that are given, since they would have no effect."""
        for name in names:
            value = getattr(self, name)
            if value is not None and value is not False and value != {}:
                raise InputError(f"{flag_of(name)} {reason}; leave it out.")


def flag_of(name: str) -> str:
    """How messages name an option. `trompe.evaluate` turns flags back into its keywords."""
    return f"--{name.replace('_', '-')}"
