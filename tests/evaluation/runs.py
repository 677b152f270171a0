"""Observers of known behaviour, and short ways to run them."""

import io
import json

from PIL import Image, PngImagePlugin

from trompe.evaluation.folder import RunFolder
from trompe.evaluation.observers import observer_named
from trompe.evaluation.observers.base import Observer
from trompe.evaluation.questions.options import QuestionOptions
from trompe.evaluation.report.runs import Run
from trompe.evaluation.run import evaluate
from trompe.evaluation.trials import Reply

SHAPES = ["bicycle", "car", "cat", "dog", "paper_clip", "teapot"]
SCENES = ["City", "Cloud", "Forest", "Ocean", "Sand_dune"]


def picture(red, blue=0, note=""):
    """A PNG of one colour, with a note in its metadata."""
    file, metadata = io.BytesIO(), PngImagePlugin.PngInfo()
    metadata.add_text("note", note)
    Image.new("RGB", (8, 8), (red, 0, blue)).save(file, "PNG", pnginfo=metadata)
    return file.getvalue()


class Simulated(Observer):
    """Replies with a function of the trial, truth and all."""

    reads = True

    def __init__(self, behaviour, name="simulated", version=1):
        self.behaviour, self.name, self.fingerprint = behaviour, name, f"{name}{version}"
        self.asked = []

    def answer(self, questions):
        for question in questions:
            self.asked.append(question)
            said = self.behaviour(question.trial)
            yield question, said if isinstance(said, Reply) else Reply(str(said))


def run(data, observer, out, subset=None, **design):
    """Evaluates without drawing a report, and returns the trials."""
    if isinstance(observer, str):
        observer = observer_named(observer)
    elif not isinstance(observer, Observer):
        observer = Simulated(observer)
    evaluate(str(data), subset, observer, out, QuestionOptions(**design))
    return trials(out)


def trials(out, name="trials.jsonl"):
    return [json.loads(line) for line in (out / name).read_text().splitlines()]


def measured(data, observer, out, **design):
    """The metrics of each condition."""
    run(data, observer, out, **design)
    return Run.read(RunFolder(out)).metrics()["conditions"]
