"""An imported table is scored only on replies, and only on the images that they were to."""

import openpyxl
import pytest

from tests.evaluation.runs import run
from tests.small import build_slant
from trompe import export
from trompe.errors import InputError
from trompe.io.tables import read_table, write_csv


def imported(data, tmp_path, text):
    (tmp_path / "a.csv").write_text(text)
    return [
        trial["answer"] for trial in run(data, f"import:{tmp_path / 'a.csv'}", tmp_path / "run")
    ]


@pytest.mark.parametrize("column", ["prediction", "Response", "model_output", "Model answer"])
def test_a_prediction_is_the_reply_where_answer_is_the_truth(illusions, tmp_path, column):
    text = f"id,question,answer,{column}\nrow0,Which?,bicycle,Forest\nrow1,Which?,bicycle,cat"
    assert imported(illusions, tmp_path, text) == ["Forest", "cat"]


def test_answers_that_are_all_true_beside_an_unknown_column_are_refused(illusions, tmp_path):
    with pytest.raises(InputError, match=r"holds the truth.*gpt_said"):
        imported(illusions, tmp_path, "id,answer,gpt_said\nrow0,bicycle,cat\nrow1,Bicycle,dog")
    text = "id,answer,seconds\nrow0,bicycle,3\nrow1,dog,4"
    assert imported(illusions, tmp_path, text) == ["bicycle", "dog"]


def test_two_columns_of_replies_are_refused(illusions, tmp_path):
    with pytest.raises(InputError, match="both prediction and response"):
        imported(illusions, tmp_path, "id,prediction,response\nrow0,cat,dog")


def test_a_workbooks_table_is_found_below_a_title_and_on_a_later_sheet(illusions, tmp_path):
    book, path = openpyxl.Workbook(), tmp_path / "a.xlsx"
    book.active.append(["Notes"])
    sheet = book.create_sheet()
    for row in (["Monday's replies"], [], [None, "ID", "Model answer"], [None, "row1", "cat"]):
        sheet.append(row)
    book.save(path)
    assert [t["answer"] for t in run(illusions, f"import:{path}", tmp_path / "run")] == ["cat"]
    sheet["D3"] = "model answer"
    book.save(path)
    with pytest.raises(InputError, match="two columns named model_answer"):
        run(illusions, f"import:{path}", tmp_path / "run")


def test_a_mistake_in_a_json_file_is_reported_with_its_line(illusions, tmp_path):
    (path := tmp_path / "a.json").write_text('[\n{"id": "row0",\n"reply" "cat"}\n]')
    with pytest.raises(InputError, match="line 3, is not valid JSON"):
        run(illusions, f"import:{path}", tmp_path / "run")
    path.write_text('{"id": "row0", "reply": "cat"}\n{"id": "row1", "reply": "dog"}')
    assert len(run(illusions, f"import:{path}", tmp_path / "run")) == 2


@pytest.mark.parametrize("file", ["a.csv", "earlier/trials.jsonl"])
def test_a_reply_to_an_image_that_was_redrawn_since_is_refused(tmp_path, file):
    data = build_slant(tmp_path / "data", size=16)
    rows = [
        row for _, row in read_table(export(data, out=tmp_path / "png") / "metadata.csv", ["id"])
    ]
    lines = [[row["id"], row["key"], 30] for row in rows if row["split"] == "test"]
    write_csv(tmp_path / "a.csv", ["id", "key", "reply"], lines)
    run(data, "baseline:zero", tmp_path / "earlier")
    assert len(run(data, f"import:{tmp_path / file}", tmp_path / "same")) == len(lines)
    build_slant(data, size=32, overwrite=True)
    with pytest.raises(InputError, match="a reply to another image"):
        run(data, f"import:{tmp_path / file}", tmp_path / "redrawn")
