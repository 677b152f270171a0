import shlex
import shutil

import pytest

from tests.small import build_slant, contents
from tests.study.studies import Made, hidden
from trompe.cli import main


@pytest.fixture(scope="session")
def given(tmp_path_factory):
    """A dataset `d`, a run `r`, a study with its key, and answers to it in `inbox`."""
    place = tmp_path_factory.mktemp("given")
    build_slant(place / "d", limit=2)
    main(["eval", f"{place}/d", "--model=baseline:sign", f"--out={place}/r"])
    made = Made(hidden(place / "shapes"), place)
    made.send(made.sitting())
    return place


class Shell:
    """Types commands in a working folder."""

    def __init__(self, capsys):
        self._capsys = capsys

    def __call__(self, line):
        self._capsys.readouterr()
        main(shlex.split(line))
        return "".join(self._capsys.readouterr())

    def refuses(self, line, words, status=2):
        """And changes no file."""
        before = contents(".")
        with pytest.raises(SystemExit, match=str(status)):
            self(line)
        assert words in self._capsys.readouterr().err
        assert contents(".") == before


@pytest.fixture
def trompe(given, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(shutil.copytree(given, tmp_path / "work"))
    monkeypatch.setattr("signal.signal", lambda *_: None)
    return Shell(capsys)
