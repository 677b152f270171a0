import json

from tests.evaluation.runs import picture
from trompe.evaluation.data.metadata import Metadata


def test_a_row_with_a_blank_id_is_known_by_its_file_name(tmp_path):
    (tmp_path / "a.png").write_bytes(picture(1))
    (tmp_path / "metadata.csv").write_text("file_name,id\na.png,\na.png,mine")
    assert list(Metadata(tmp_path / "metadata.csv").rows(None, None)["id"]) == ["a.png", "mine"]


def test_json_lines_give_the_same_rows_as_a_csv_file(tmp_path):
    for name in "ab":
        (tmp_path / f"{name}.png").write_bytes(picture(1))
    records = [
        {"file_name": "a.png", "shape": 7, "subset": 1, "note": None},
        {"file_name": "b.png", "shape": "cat", "subset": 1, "scale": 1.5},
    ]
    (tmp_path / "metadata.jsonl").write_text("\n".join(map(json.dumps, records)))
    lines = ["file_name,shape,subset,note,scale", "a.png,7,1,,", "b.png,cat,1,,1.5"]
    (tmp_path / "metadata.csv").write_text("\n".join(lines))
    ours, theirs = (Metadata(tmp_path / f"metadata.{kind}") for kind in ("csv", "jsonl"))
    assert theirs.rows("1", None).to_list() == ours.rows("1", None).to_list()
    assert list(theirs.rows("1", None)["scale"]) == ["", "1.5"]
