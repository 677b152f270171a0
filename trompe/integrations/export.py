"""Writes one condition's questions as the files that another harness reads."""

import re
import shlex
from pathlib import Path

from trompe.evaluation.options import Options
from trompe.evaluation.questions.options import QuestionOptions
from trompe.integrations import lmms_task, vlmevalkit_table
from trompe.integrations.questions import QuestionSet
from trompe.io.outputs.folder import OutputFolder
from trompe.io.words import counted

WRITERS = {
    "lmms-eval": (lmms_task.write, "lmms-eval with --include_path {out} --tasks {name}"),
    "vlmevalkit": (vlmevalkit_table.write, "VLMEvalKit with LMUData={out} and --data {name}"),
}


def export_questions(format: str, options: Options, out: Path) -> str:
    """Writes the questions into `out`, and returns a sentence that says how to run them."""
    question_set, (write, usage) = QuestionSet.of(options), WRITERS[format]
    name = _name(question_set)
    # Each name has its own record, so that one folder can hold several tasks.
    folder = OutputFolder(out, f"{format}-{name}")
    folder.check(folder.names())
    with folder.replacing() as staged:
        name = write(question_set, name, staged)
    usage = usage.format(out=shlex.quote(str(out)), name=name)
    return f"Wrote {counted(len(question_set.questions), 'question')}; run {usage}"


def _name(question_set: QuestionSet) -> str:
    """A name from the subset and every option that is not the default, as trompe_slant_2shot."""
    condition = question_set.only_condition()
    [usual] = QuestionOptions().conditions(question_set.benchmark)
    parts = [
        f"{value}shot" if field == "shots" else str(value)
        for field, value, default in zip(condition._fields, condition, usual, strict=True)
        if value != default
    ]
    split = [question_set.stimuli.split] * (question_set.stimuli.split != "test")
    return re.sub(r"\W", "_", "_".join(["trompe", question_set.stimuli.subset, *split, *parts]))
