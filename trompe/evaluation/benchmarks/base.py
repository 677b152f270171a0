"""The base class of benchmarks. By default, one asks for a column's value and measures accuracy.

Prompts and parsers must stay quick to import, so whatever needs pandas, scikit-learn or matplotlib
is behind `measures` and `shortcuts`, which import it on first use.
"""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import cached_property
from random import Random
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, NamedTuple

from pydantic import BaseModel, BeforeValidator, ConfigDict

from trompe.dataset.columns import Row
from trompe.errors import InputError
from trompe.evaluation.scoring.names import name_reader
from trompe.evaluation.scoring.text import spelling
from trompe.evaluation.trials import PREFIX, TRIAL_FIELDS, Classes, Condition, Trial
from trompe.io.code import UserCode
from trompe.io.tables import as_typed
from trompe.registry import Registry, is_plugin

if TYPE_CHECKING:
    import pandas as pd
    from datasets import Features
    from PIL import Image

    from trompe.evaluation.benchmarks.briefing import Briefing
    from trompe.evaluation.questions.prompts import Prompts
    from trompe.evaluation.shortcuts import Shortcuts
    from trompe.evaluation.statistics.measures import Measures

BENCHMARKS: Registry[Benchmark] = Registry("benchmark", "evaluation/benchmarks/*")
MAX_CHOICES = 1000
"""A column with more values is not a list of classes."""
NOT_TASKS = ("version", "follow_up", "captions")
"""The other keys of a benchmark's `prompts`."""

Number = Annotated[float, BeforeValidator(as_typed)]
Tables = dict[str, Any]
"""The content of a TOML file."""
PickExamples = Callable[[Row, Condition, Random], list[Row] | None]
"""Gives the rows to show before a query, or None if the data has too few."""


class Labels(BaseModel):
    """The columns that a benchmark checks. Others reach a trial unchecked."""

    model_config = ConfigDict(coerce_numbers_to_str=True, allow_inf_nan=False)

    id: str


class Task(NamedTuple):
    """One kind of question. Its wording is in the benchmark's `prompts`."""

    blanks: tuple[str, ...] = ("options",)
    """The names in braces that its prompts may hold, which `Benchmark.blanks` fills."""
    is_choice: bool = True
    """Its answer is one of `Benchmark.options`, so an encoder can give it."""
    graded: bool = False
    """It asks for the weight of every reply."""
    lengthy: bool = False
    """It invites reasoning, and so gets more tokens."""
    prompts_of: str | None = None
    """Another task, whose wording it shares."""


class Baseline(NamedTuple):
    """An observer that replies from a trial's labels, and never sees its image."""

    title: str
    reply: Callable[[Trial, Random], object]
    in_reports: bool = True
    """Every report scores it beside the runs."""


class PixelBaseline(NamedTuple):
    """An observer that replies from the image alone. Raise `version` when its replies change."""

    title: str
    reply: Callable[[Image.Image], object]
    version: int = 1


class Correction(NamedTuple):
    """A run of an older release, without the labels that were not true of its pictures."""

    trials: list[Trial]
    classes: dict[str, Classes]
    left_out: Counter[str]
    """How many trials don't count, by condition."""
    warning: str


class Benchmark:
    """What is asked about a dataset's rows, and how the replies are read and measured.

    A subclass needs `kind`, `truth_column` and `prompts`. The observer then chooses among the
    values of that column, and reports give its accuracy. Override `parse` to read replies in
    another way, `scores` and `glossary` to add measures, and `baselines` to add baselines.

    Args:
        classes: The possible answers in each subset, as a run stores them. For new data,
            `prepare` finds them.

    Example:
        >>> @trompe.register
        ... class Colours(trompe.Benchmark):
        ...     kind = "colours"
        ...     truth_column = "colour"
        ...     prompts = {"colour": {"closed": "Which colour is this: {options}?"}}
    """

    registry: ClassVar[Registry[Any]] = BENCHMARKS

    kind: ClassVar[str]
    truth_column: ClassVar[str]
    """The column that holds the right answer."""
    prompts: ClassVar[Tables]
    """The text of each style of each task, as in a --prompts file. The first is the default."""
    tasks: ClassVar[Mapping[str, Task]]
    """By default, a `Task()` for each table of `prompts`."""
    glossary: ClassVar[Tables] = {}
    """Under "columns", the `title`, `unit` and `means` of each measure. Under "tables", the
    `title` and `note` of each table that `measures` adds."""
    labels: ClassVar[type[Labels]] = Labels
    factors: ClassVar[tuple[str, ...]] = ("subset",)
    """The order of the factors in a report. Any other column follows them."""
    not_factors: ClassVar[tuple[str, ...]] = ()
    reserved: ClassVar[tuple[str, ...]] = ()
    """Names that it gives a meaning of its own. A column of such a name gets a prefix.
    By default, the names of its measures."""
    cluster_name: ClassVar[str] = "id"
    """What the rows of one cluster share."""
    contexts: ClassVar[tuple[str, ...]] = ()
    """The ways of picking examples, if there are several."""
    examples_from_train: ClassVar[bool] = True
    """Examples come from the split `train`. If false, they come from the query's own split."""
    study_responses: ClassVar[tuple[str, ...]] = ()
    """How people can answer it in `trompe study`. The first is the default."""
    probe_regions: ClassVar[tuple[tuple[float, float, float, float], ...]] = ((0, 0, 1, 1),)
    """The parts of an image that a probe encodes separately: left, top, right and bottom, from 0
    to 1. A mean over the whole image can't tell what is on which side."""
    parser_version: ClassVar[int] = 3
    """Raise it whenever a reply may be read differently. A plug-in's code is hashed instead."""

    def __init_subclass__(cls) -> None:
        if "prompts" in vars(cls) and "tasks" not in vars(cls):
            inherited = getattr(cls, "tasks", {})
            names = (name for name in cls.prompts if name not in NOT_TASKS)
            cls.tasks = {name: inherited.get(name, Task()) for name in names}

    def __init__(self, classes: Mapping[str, Classes] | None = None) -> None:
        self.classes = dict(classes or {})
        self.default_style: str | None = None
        """The style that this data needs, in place of the first."""

    @cached_property
    def version(self) -> int | str:
        """Stored with each trial, which is scored again once this differs."""
        return UserCode(type(self)).digest if is_plugin(type(self)) else self.parser_version

    # Rows

    @classmethod
    def claims(cls, columns: Collection[str]) -> bool:
        """Whether data with these columns is for this benchmark."""
        return cls.truth_column in columns

    def is_reserved(self, column: str, values: Callable[[], Iterable[Any]]) -> bool:
        """Whether an unchecked column, which has these distinct values, needs another name."""
        return column in (self.reserved or ("accuracy", *self.glossary.get("columns", ())))

    def read_row(self, cells: Row, others: Row) -> Row:
        """Makes a row. `cells` are the columns that `labels` checks, and `others` are the rest."""
        given = {name: value for name, value in cells.items() if value not in (None, "")}
        return self.labels.model_validate(given).model_dump(exclude_none=True) | others

    def prepare(self, rows: list[Row], features: Features) -> list[Row]:
        """Finds `classes` from all rows of a split, and returns the rows as they are asked."""
        for row in rows:
            if self._truth_field not in row:
                raise InputError(f"Row {row['id']} has no {self.truth_column}; add it.")
        names = {_as_text(row[self._truth_field]) for row in rows}
        if len(names) <= MAX_CHOICES:
            self.classes = {"": Classes(tuple(sorted(names)))}
        elif type(self).parse is Benchmark.parse:
            raise InputError(
                f"The column {self.truth_column} has {len(names):,} values, which are too many to "
                f"choose among; give the benchmark {self.kind!r} a `parse` of its own."
            )
        return rows

    def sources(self, row: Row) -> list[str]:
        """The names of what a row was drawn from. Rows that share the first are one cluster."""
        return [row["id"]]

    def has_one_mask(self, row: Row) -> bool:
        """Whether the row's control image shows its source, so that equal ones are one cluster."""
        return False

    def with_clusters(self, row: Row, sources: list[str]) -> Row:
        return row | {"cluster": sources[0]}

    def repeats(self, row: Row) -> object:
        """Rows with the same image and the same value here count once, unless that is None."""
        return None

    def is_control(self, row: Row) -> bool:
        """Whether the image is a control, which lacks the thing that is asked about."""
        return False

    def answer_labels(self, row: Row) -> Row:
        """The labels that decide a row's answers. Stored runs hash them, so keep them stable."""
        return {name: row[name] for name in self._answer_fields if name in row}

    def subject(self, trial: Trial) -> list[object]:
        """Identifies a trial's image and truth. Two datasets may give one id to different rows."""
        return [trial["id"], trial.get("image"), trial.get(self._truth_field)]

    def columns_in(self, fields: Iterable[str]) -> list[str]:
        """Those of a trial's fields that come from its row, with the known factors first."""
        found = {*fields} - TRIAL_FIELDS
        return [name for name in self.factors if name in found] + sorted(found - {*self.factors})

    def factors_in(self, fields: Collection[str]) -> list[str]:
        """The columns that say under which conditions an image was made."""
        skipped = ("id", "cluster", *self.not_factors)
        return [name for name in self.columns_in(fields) if name not in skipped]

    def limit_groups(self, rows: pd.DataFrame) -> pd.Series:
        """A number for each row. `--limit` takes rows of one number together."""
        return rows.index.to_series()

    def limit_factors(self, rows: pd.DataFrame, firsts: pd.DataFrame) -> list[pd.Series]:
        """What `--limit` balances over the first rows of the groups, the most important first."""
        return [firsts[name] for name in self.factors_in(rows.columns)]

    # Questions

    def wording(self) -> Tables:
        """`prompts`, as they suit this data."""
        return self.prompts

    def check(self, conditions: Sequence[Condition], prompts: Prompts, subset: str) -> None:
        """Raises InputError for a condition that can't be asked about this data."""

    def truth(self, row: Row, task: str) -> Any:
        """The right answer, as a JSON value."""
        return row[self._truth_field]

    def right_replies(self, row: Row, condition: Condition) -> Sequence[str]:
        """The right reply in each turn, for a row that is shown as an example or trained on."""
        return [self.as_reply(self.truth(row, condition.task))]

    def as_reply(self, answer: Any) -> str:
        """Text that `parse` reads as this answer."""
        return _as_text(answer)

    def blanks(self, row: Row, random: Random) -> dict[str, Any]:
        """The value of each name that a prompt may hold in braces."""
        names = self.choices()
        return {"options": ", ".join(random.sample(names, len(names)))}

    def choices(self) -> list[str]:
        """The possible answers, if they are few."""
        return sorted(name for classes in self.classes.values() for name in classes.shapes)

    def options(
        self, subset: str | None, condition: Condition, prompts: Prompts, for_encoder: bool
    ) -> dict[str, str]:
        """Each reply that a model could be made to choose, with its caption for an encoder."""
        return {name: prompts.caption("choice", name=name) for name in self.choices()}

    def examples(self, rows: Sequence[Row]) -> PickExamples:
        """Returns a function that picks a query's examples from these rows."""

        def pick(query: Row, condition: Condition, random: Random) -> list[Row] | None:
            drawn = random.sample(rows, min(len(rows), condition.shots + 1))
            others = [row for row in drawn if row != query][: condition.shots]
            return others if len(others) == condition.shots else None

        return pick

    def trial_fields(self, row: Row, task: str, examples: Sequence[Row], blanks: Row) -> Trial:
        """Extra fields to store in a trial. `blanks` are the values that its prompt holds."""
        return {}

    # Replies

    def parse(self, reply: str, trial: Trial) -> Any:
        """The answer that a reply commits to, as a JSON value, or None if it is unclear."""
        synonyms = tuple(trial.get("synonyms", {}).items())
        name = name_reader(self.classes[""], synonyms).one(reply, "shape")
        is_text = isinstance(trial.get(self._truth_field, ""), str)
        return name if name is None or is_text else json.loads(name)

    def parse_follow_up(self, reply: str, trial: Trial) -> Any:
        """Like `parse`, for the reply to a follow-up. The trial holds the earlier replies."""
        return self.parse(reply, trial)

    def parse_weights(self, weights: Mapping[str, float], trial: Trial) -> Trial:
        """A graded trial's `answer`, and any other fields, from the weight of each reply."""
        return {"answer": self.parse(max(weights, key=weights.__getitem__), trial)}

    def is_truth(self, cell: str, row: Row, task: str) -> bool:
        """Whether a cell of an imported table holds the row's right answer."""
        return spelling(cell) == spelling(str(self.truth(row, task)))

    def baselines(self) -> dict[str, Baseline | PixelBaseline]:
        """The observers `baseline:NAME` that suit this data, by name."""
        names = self.choices()
        guess = Baseline("a random class", lambda _, random: random.choice(names))
        return {
            **({"random": guess} if names else {}),
            "truth": Baseline("always right", lambda t, _: self.as_reply(t["truth"]), False),
        }

    def copier(self) -> Baseline:
        """A baseline that repeats one of the answers that `trial_fields` lists as `shown`."""

        def copy(trial: Trial, random: Random) -> str:
            return self.as_reply(random.choice(trial.get("shown", [""])))

        return Baseline("copies an example", copy, in_reports=False)

    # Measures

    def scores(self, answer: Any, truth: Any) -> dict[str, float | None]:
        """One trial's score in each measure, or None to leave it out. The first is the main one.

        The answer is None if the reply was unclear. `glossary` must define every new name.
        """
        return {"accuracy": _is_same(answer, truth)}

    def reward(self, answer: Any, truth: Any, reply: str) -> float:
        """The value of `trompe.reward`, from 0 to 1, for a reply that gives this clear answer."""
        return float(_is_same(answer, truth))

    def verdict(self, answer: Any, truth: Any) -> str:
        """What a report calls an example trial that has an answer."""
        return "right" if _is_same(answer, truth) else "wrong"

    @cached_property
    def measures(self) -> Measures:
        """Its statistics and figures. By default, the mean of each of `scores`."""
        from trompe.evaluation.statistics.measures import Measures

        return Measures(self)

    @cached_property
    def shortcuts(self) -> Shortcuts:
        """What `trompe audit` tries. By default, to tell the answer from the mean luminance."""
        from trompe.evaluation.shortcuts import Shortcuts

        return Shortcuts(self)

    def corrected(self, trials: list[Trial]) -> Correction | None:
        """Corrects the labels of a run from release 0.2 or older. None if they are right."""
        return None

    # Experiments

    def probe_targets(self, row: Row) -> Row:
        """What `trompe probe` learns to read from an image: floats, or the names of classes."""
        return {self.truth_column: self.as_reply(row[self._truth_field])}

    def probe_replies(self, predicted: Row) -> dict[str, str]:
        """The reply to each task that follows from the predicted `probe_targets`."""
        return {next(iter(self.tasks)): predicted[self.truth_column]}

    def domain(self, row: Row) -> str | None:
        """The kind of image that a row is, such as its scene, for `trompe generalize`."""
        return None

    # People

    @cached_property
    def briefing(self) -> Briefing:
        """The instructions, question and worked examples that people get."""
        from trompe.evaluation.benchmarks.briefing import Briefing

        return Briefing(self)

    def check_study(self, subset: str) -> None:
        """Raises InputError if people can't be asked about this data."""
        if not self.study_responses:
            raise InputError(
                f"{subset} is for the benchmark {self.kind!r}, which has no study for people."
            )

    def visual_angle(self, row: Row) -> float | None:
        """The degrees that the image must span on a person's screen, if that matters."""
        return None

    def stratum(self, row: Row) -> tuple[object, ...]:
        """The row's group in a study. Each participant gets equally many rows of each group."""
        return (row[self._truth_field],)

    @cached_property
    def _truth_field(self) -> str:
        return PREFIX * (self.truth_column in TRIAL_FIELDS) + self.truth_column

    @cached_property
    def _answer_fields(self) -> list[str]:
        names = [*self.labels.model_fields, self._truth_field, "cluster"]
        return [name for name in names if name not in ("mask_id", "pattern_id")]


def benchmark_for(columns: Collection[str], subset: str, kind: str | None = None) -> Benchmark:
    """The only benchmark that claims data with these columns, or else the one of that `kind`."""
    candidates = [BENCHMARKS.find(kind)] if kind else list(BENCHMARKS.values())
    for cls in candidates:
        for name in ("truth_column", "prompts"):
            if not hasattr(cls, name):
                raise InputError(f"The benchmark {cls.__name__} must define {name}.")
    claiming = [cls for cls in candidates if "image" in columns and cls.claims(columns)]
    if not claiming:
        raise InputError(
            f"{subset} needs images, and a column "
            f"{' or '.join(cls.truth_column for cls in candidates)}; it has "
            f"{', '.join(sorted(columns)) or 'no rows'}. For a benchmark of your own, give "
            "--plugin FILE."
        )
    if len(claiming) > 1:
        found = " and ".join(f"{cls.kind} (column {cls.truth_column})" for cls in claiming)
        raise InputError(
            f"{subset} fits the benchmarks {found}; choose one with --benchmark or rename the "
            "column that is not the answer."
        )
    return claiming[0]()


def _as_text(answer: Any) -> str:
    return answer if isinstance(answer, str) else json.dumps(answer)


def _is_same(answer: Any, truth: Any) -> bool:
    """A parser may give "3" for 3."""
    return answer is not None and (answer == truth or _as_text(answer) == _as_text(truth))
