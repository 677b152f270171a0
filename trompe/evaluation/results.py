"""What `trompe.evaluate` does around a run, and the DataFrames that it returns."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import cast

import pandas as pd

from trompe.errors import InputError, TrompeError
from trompe.evaluation.data.columns import private_columns
from trompe.evaluation.data.labels import names_in_trials
from trompe.evaluation.data.stimuli import Stimuli
from trompe.evaluation.folder import RunFolder
from trompe.evaluation.options import Options, flag_of
from trompe.evaluation.report.command import print_headlines, print_warnings, summarise
from trompe.evaluation.report.names import Named
from trompe.evaluation.report.runs import Run
from trompe.evaluation.run import MissingReplies
from trompe.evaluation.trials import Condition
from trompe.io.files import user_path

FIRST_COLUMNS = (
    *("id", *Condition._fields, "status", "truth", "answer"),
    *("prompt", "reply", "follow_up", "error"),
)
HASHES = ("key", "image", "observer")
"""Fields that only serve to resume a run. A dataset has its own `key` and `image`."""


@dataclass(frozen=True, eq=False)
class Result:
    """A run as it was when `trompe.evaluate` returned. Later calls don't change it.

    Attributes:
        trials: A row for each trial, with the columns of the dataset except its images.
        metrics: A row for each condition. An estimate `x` comes with `x_low` and `x_high`.
        warnings: The warnings at the top of its report, such as a failed digit check.
        path: Its folder, or None if it has none.
    """

    trials: pd.DataFrame = field(default_factory=pd.DataFrame)
    metrics: pd.DataFrame = field(default_factory=pd.DataFrame)
    warnings: tuple[str, ...] = ()
    path: Path | None = None
    measured: Run | None = None
    """What a report needs of it. A dry run has none."""

    def __repr__(self) -> str:
        if not self.measured:
            return "<a dry run>"
        about = self.measured.about
        return f"<a run of {about.model} on {about.subset}; trials: {len(self.trials):,}>"


def result_of(options: Options) -> Result:
    """Runs what `trompe eval` runs, and says how to go on if that stops early."""
    result = Result()

    def conclude(folder: RunFolder) -> None:
        nonlocal result
        if options.out:
            run = summarise(folder)
        else:  # the folder is temporary, so nobody could open a report in it
            run = Run.read(folder, options.observer.name.removeprefix("python:"))
            print_headlines(run)
            print_warnings([run])
        trials, metrics = _trials(run, options.stimuli), pd.DataFrame(run.headlines())
        result = Result(trials, metrics, tuple(run.warnings()), options.out, run)

    try:
        options.run(conclude)
    except MissingReplies as error:
        error.run = result
        error.args = (f"{error.summary}. This error's `run` has the rest. {_next_step(options)}",)
        raise
    except KeyboardInterrupt as interrupt:
        interrupt.add_note(_next_step(options))
        raise
    return result


def sources_of(runs: object) -> list[Named]:
    """What `trompe.report` was given, as folders and as runs that have been read."""
    is_several = isinstance(runs, Iterable) and not isinstance(runs, str | pd.DataFrame)
    if isinstance(runs, Mapping):
        sources = [Named(_source_of(run), str(name)) for name, run in runs.items()]
    else:
        several = cast(Iterable[object], runs) if is_several else [runs]
        sources = [Named(_source_of(run)) for run in several]
    if not sources:
        raise InputError("There are no runs to report; give at least one.")
    return sources


def _source_of(run: object) -> Path | Run:
    if isinstance(run, str | os.PathLike):
        return user_path(run)
    if not isinstance(run, Result):
        raise InputError(
            f"A run is of type {type(run).__name__}; give what trompe.evaluate returned, or the "
            "run's folder."
        )
    if not run.measured:
        raise InputError("A dry run has no trials to report; evaluate without dry_run.")
    return run.measured


@contextmanager
def flags_as_keywords() -> Iterator[None]:
    """Rewords our errors, which are written for the command line, for a caller in Python."""
    keywords = {flag_of(name): f"`{name}`" for name in Options.model_fields}
    try:
        yield
    except TrompeError as error:
        text = re.sub(r"(?<!\S)--[a-z-]+", lambda flag: keywords.get(flag[0], flag[0]), str(error))
        error.args = (re.sub(r"(the same|repeat the) command", r"\1 call", text),)
        raise


def _next_step(options: Options) -> str:
    if not options.out:
        return "Give `out` a folder to be able to resume a run."
    if not options.version and (version := options.observer.users_version):
        return (
            f"Finished trials are kept in {options.out}. If the model is unchanged, add "
            f"version={version!r} to ask only what is missing, and remove it again "
            "before you change the model."
        )
    return f"Finished trials are kept in {options.out}; the same call asks only what is missing."


def _trials(run: Run, stimuli: Stimuli) -> pd.DataFrame:
    """Columns that a run's files leave out, such as seeds, are taken from the data."""
    stored = pd.DataFrame([trial for one in run.series for trial in one.trials])
    trials, source = stored.drop(columns=list(HASHES)), stimuli.source
    if private := private_columns(source):
        places = [stimuli.place_of(id) for id in trials["id"]]
        table = source.select_columns(private).with_format("arrow")[:]
        trials = trials.join(table.take(places).to_pandas())
    # A trial has no field for an empty cell, and a column may hold nothing else.
    columns = [*FIRST_COLUMNS, *trials.columns, *names_in_trials(source, stimuli.benchmark)]
    return trials.reindex(columns=list(dict.fromkeys(columns)))
