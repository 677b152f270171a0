"""A study, its key and its answers, as 0.2.0 made them. The browser's tests host it too."""

import pytest

from tests.study.studies import released
from trompe.errors import InputError
from trompe.evaluation.folder import RunFolder
from trompe.evaluation.report.runs import Run
from trompe.study.assignment import StudyOptions
from trompe.study.collect import collect
from trompe.study.records import Study
from trompe.study.site import make_study


def test_its_answers_give_the_run_that_they_gave_then(tmp_path):
    released(tmp_path)
    then, now = RunFolder(tmp_path / "people"), RunFolder(tmp_path / "now")
    key, answers = tmp_path / "study.key.json", [tmp_path / "answers"]
    collect(key, answers, now.path, pass_mark=0.75, report=False)
    for journal, count in (("trials", 4), ("set_aside", 4), ("participants", 2)):
        stored, found = (list(getattr(run, journal).read()) for run in (then, now))
        assert (found, len(found)) == (stored, count)
    people = Run.read(now)
    assert [one.setting for one in people.series] == ["slant, adjust", "slant, adjust, wrong size"]
    assert "1 trial whose image did not fit" in " ".join(people.warnings())


def test_it_is_replaced_only_on_request_and_only_if_nobody_edited_it(tmp_path):
    released(tmp_path)
    folder, key = tmp_path / "study", tmp_path / "study.key.json"

    def make(overwrite):
        data, options = str(tmp_path / "data"), StudyOptions(400, 64, 2, practice=0)
        make_study(
            data, None, folder, key, options, consent=tmp_path / "consent.txt", overwrite=overwrite
        )

    with pytest.raises(InputError, match="another study"):
        make(overwrite=False)
    page = (folder / "index.html").read_bytes()
    (folder / "index.html").write_bytes(page + b"mine")
    with pytest.raises(InputError, match=r"index\.html"):
        make(overwrite=True)
    (folder / "index.html").write_bytes(page)
    make(overwrite=True)
    assert Study.read(folder).format == 2
