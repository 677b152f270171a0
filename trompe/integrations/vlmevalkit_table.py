"""A table for VLMEvalKit, which collects the replies and leaves the scoring to `import:`."""

import base64
import csv
from pathlib import Path

from trompe.errors import InputError
from trompe.integrations.questions import QuestionSet
from trompe.integrations.scoring import text_of


def write(question_set: QuestionSet, name: str, folder: Path) -> str:
    """Writes the table into the folder, and returns the name that VLMEvalKit knows it by."""
    if question_set.only_condition().shots:
        raise InputError("A table for VLMEvalKit can't hold examples; leave out --shots.")
    # Without "openended", its models take the table for multiple choice. And it reuses the images
    # and replies of any earlier table of the same name, so the name changes with the content.
    name = f"{name}_openended_{question_set.digest[:8]}"
    with (folder / f"{name}.tsv").open("w", encoding="utf-8", newline="") as file:
        table = csv.writer(file, delimiter="\t")
        table.writerow(["index", "id", "image", "question", "answer", "scoring"])
        for index, row in enumerate(question_set.rows()):
            images = [base64.b64encode(image["bytes"]).decode() for image in row["images"]]
            image, question = images[0] if len(images) == 1 else images, text_of(row["prompt"])
            table.writerow([index, row["id"], image, question, row["answer"], row["scoring"]])
    return name
