"""One condition's questions as the files that another harness reads."""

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
    """Returns a sentence on how to run them."""
    asked, (write, usage) = QuestionSet.of(options), WRITERS[format]
    name = _name(asked)
    # Each name has its own record, so that one folder can hold several tasks.
    folder = OutputFolder(out, f"{format}-{name}")
    folder.check(folder.names())
    with folder.replacing() as staged:
        name = write(asked, name, staged)
    usage = usage.format(out=shlex.quote(str(out)), name=name)
    return f"Wrote {counted(len(asked.questions), 'question')}; run {usage}"


def _name(asked: QuestionSet) -> str:
    """The subset, and whatever is not the default, as in trompe_slant_reasoned_2shot."""
    condition, [usual] = asked.only_condition(), QuestionOptions().conditions(asked.benchmark)
    parts = [
        f"{value}shot" if field == "shots" else str(value)
        for field, value, default in zip(condition._fields, condition, usual, strict=True)
        if value != default
    ]
    split = [asked.stimuli.split] * (asked.stimuli.split != "test")
    return re.sub(r"\W", "_", "_".join(["trompe", asked.stimuli.subset, *split, *parts]))
