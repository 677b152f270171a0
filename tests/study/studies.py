"""Small studies, and the files that people would send back."""

import json
import secrets
import shutil
from pathlib import Path

import datasets
import pyarrow.parquet as pq
from PIL import Image

from tests.evaluation.runs import SCENES, SHAPES, picture
from trompe.evaluation.folder import RunFolder
from trompe.evaluation.report.runs import Run
from trompe.study.assignment import StudyOptions
from trompe.study.collect import collect
from trompe.study.key import Key
from trompe.study.library import library_files
from trompe.study.site import make_study


def table(out, rows):
    """A dataset whose images are told apart by their colour."""
    rows = [
        {"id": f"row{index}", "image": {"bytes": picture(index), "path": None}, **row}
        for index, row in enumerate(rows)
    ]
    rows = datasets.Dataset.from_list(rows).cast_column("image", datasets.Image())
    rows.to_parquet(out / "test.parquet")
    return out


def hidden(out, shapes=SHAPES[:4]):
    return table(
        out, [{"shape": shape, "scene": scene} for shape in shapes for scene in SCENES[:2]]
    )


def folds(out, slants=(-40, 30), fov=10):
    return table(out, [{"fov": fov, "signed_slant": float(slant)} for slant in slants])


def pairs(out, differences, repeats=1):
    sides = ("left", "right") * repeats
    return table(
        out, [{"fov": 10, "difference": d, "steeper": side} for d in differences for side in sides]
    )


def released(place):
    """A copy of what 0.2.0 made. It is stored without jsPsych, whose version is still the same."""
    shutil.copytree(Path(__file__).parents[1] / "released/study-1", place, dirs_exist_ok=True)
    (place / "study/jspsych").mkdir()
    for name, content in library_files().items():
        (place / "study" / name).write_bytes(content)


def truth_of(row):
    return next(row[name] for name in ("shape", "signed_slant", "steeper") if name in row)


def opposite(answer):
    return {"left": "right", "right": "left"}[answer] if isinstance(answer, str) else -answer


class Made:
    def __init__(self, data, place, limit=400, trials=64, catches=2, consent=None, **design):
        design = {"practice": 0} | design
        self.data, self.place = data, place
        self.folder, self.key_file = place / "study", place / "study.key.json"
        design = StudyOptions(limit, trials, catches, **design)
        make_study(str(data), None, self.folder, self.key_file, design, consent=consent)
        self.key = Key.read(self.key_file)

    def truth(self, name):
        """Found from the pixels where it can be, so that it owes nothing to the key."""
        if name in self.key.catches:
            return self.key.catches[name]
        return truth_of(self.row(name))

    def row(self, name):
        red = Image.open(self.folder / "images" / f"{name}.png").getpixel((0, 0))[0]
        return pq.read_table(self.data / "test.parquet").to_pylist()[red]

    def sitting(self, slot=0, says=None, caught=lambda wanted: wanted, **viewing):
        """The record of someone who answers each row with `says`, or else rightly."""
        study, answers = self.key.study, []
        for name in study.lists[slot % len(study.lists)]:
            if row := self.key.rows.get(name):
                response = (says or truth_of)(row)
            else:
                response = caught(self.key.catches[name])
            answers.append({"image": name, "response": response, "ms": 900, **viewing})
        person = {"study": study.id, "participant": secrets.token_hex(16), "slot": slot}
        return person | {"answers": answers}

    def send(self, *sittings):
        (inbox := self.place / "inbox").mkdir(exist_ok=True)
        for sitting in sittings:
            (inbox / f"{secrets.token_hex(4)}.json").write_text(json.dumps(sitting))
        return inbox

    def collected(self, *paths, pass_mark=0.75, **options):
        run = self.place / "people"
        collect(self.key_file, paths, run, pass_mark=pass_mark, report=False, **options)
        return Run.read(RunFolder(run))
