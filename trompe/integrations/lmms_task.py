"""A task for lmms-eval: its files, and the functions that its YAML names."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any

import yaml

from trompe import __version__
from trompe.dataset.columns import Row
from trompe.errors import InputError
from trompe.evaluation.observers.harness_logs import reply_or_failure
from trompe.evaluation.trials import Reply
from trompe.integrations.questions import QuestionSet
from trompe.integrations.scoring import Scoring, text_of
from trompe.integrations.summary import summary
from trompe.registry import is_plugin, plugin_files

MAX_TOKENS = 4096
"""lmms-eval doesn't say when a reply was cut off, so few replies should reach this limit."""


LOADER = """\
from pathlib import Path

from {module} import doc_to_text
from trompe.registry import load_plugin

for file in {files!r}:
    load_plugin(Path(file))
"""
"""A module that loads the files of --plugin. lmms-eval runs it to find `doc_to_text`."""


class _Function(str):
    """The name of a function, in an installed module or in a file beside the YAML."""


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True


_Dumper.add_representer(_Function, lambda dumper, name: dumper.represent_scalar("!function", name))


def write(question_set: QuestionSet, name: str, folder: Path) -> str:
    """Writes the task `name` into the folder, and returns its name."""
    rows = question_set.dataset()
    right = zip(rows["scoring"], map(Reply, rows["answer"]), strict=True)
    measures = list(summary(list(right)))
    rows.add_column("measures", [measures] * len(rows)).to_parquet(folder / f"{name}.parquet")
    functions = (doc_to_messages, doc_to_visual, doc_to_text, process_results)
    modules = {function.__name__: __name__ for function in functions}
    if plugin_files and is_plugin(type(question_set.benchmark)):
        loader = LOADER.format(module=__name__, files=list(map(str, plugin_files)))
        (folder / f"{name}.py").write_text(loader, encoding="utf-8")
        modules["doc_to_text"] = name
    measured = {"aggregation": _Function(f"{__name__}.aggregate"), "higher_is_better": None}
    task = {
        "task": name,
        "dataset_path": "parquet",
        "dataset_kwargs": {"data_files": {"test": f"{name}.parquet"}},
        "test_split": "test",
        "output_type": "generate_until",
        **{key: _Function(f"{module}.{key}") for key, module in modules.items()},
        "doc_to_target": "answer",
        # By default a reply would end at its first blank line, and lose the tags of its thoughts.
        "generation_kwargs": {
            "until": [],
            "max_new_tokens": MAX_TOKENS,
            "temperature": 0,
            "do_sample": False,
        },
        "reasoning_tags": "none",
        "metric_list": [{"metric": measure, **measured} for measure in measures],
        "metadata": {"version": __version__},
    }
    text = yaml.dump(task, Dumper=_Dumper, sort_keys=False)
    (folder / f"{name}.yaml").write_text(text, encoding="utf-8")
    return name


def doc_to_messages(doc: Row) -> list[Row]:
    images = iter(doc["images"])

    def filled(part: Row) -> Row:
        return part | {"url": next(images)} if part["type"] == "image" else part

    return [one | {"content": list(map(filled, one["content"]))} for one in doc["prompt"]]


def doc_to_visual(doc: Row) -> list[Any]:
    """The images. lmms-eval calls this only for models that are not chat models."""
    if len(doc["prompt"]) > 1:
        raise InputError("This task has examples, so it needs one of lmms-eval's chat models.")
    return list(doc["images"])


def doc_to_text(doc: Row) -> str:
    Scoring.from_json(doc["scoring"])  # so that a missing plug-in is found before any request
    return text_of(doc["prompt"])


@dataclass(frozen=True)
class Contribution:
    """One reply, as `aggregate` receives it for one measure. The log shows only its `repr`."""

    measure: str
    scoring: str = field(repr=False)
    reply: str = field(repr=False)


def process_results(doc: Row, results: Sequence[str]) -> dict[str, Any]:
    """One value for each measure. It adds `scoring` and `reply` to the log, for `import:`.

    lmms-eval shows a measure named `x_stderr` as the standard error of `x`, if it comes after `x`.
    """
    given = {"scoring": doc["scoring"], "reply": results[0]}
    return given | {measure: Contribution(measure, **given) for measure in doc["measures"]}


def aggregate(contributions: Sequence[Contribution]) -> float:
    found = _summary(tuple((one.scoring, one.reply) for one in contributions))
    return found.get(contributions[0].measure, math.nan)


@lru_cache(1)
def _summary(replies: tuple[tuple[str, str], ...]) -> dict[str, float]:
    return summary([(scoring, reply_or_failure(text)) for scoring, text in replies])
