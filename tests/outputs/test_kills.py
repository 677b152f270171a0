import shutil
from pathlib import Path

import pytest

from tests.outputs.commands import COMMANDS, as_before_records
from tests.small import contents

CASES = {
    "build": ("build", None, ""),
    "build anew": ("build", "--seed 1", "--overwrite"),
    "export": ("export", None, ""),
    "preview": ("preview", "--seed 1", ""),
    "eval": ("eval", None, ""),
    "eval again": ("eval", "--limit 1", ""),
    "report": ("report", None, ""),
    "study": ("study", None, "--limit 2 --catch 0"),
    "study anew": ("study", "--seed 1 --limit 2 --catch 0", "--limit 2 --catch 0 --overwrite"),
    "collect": ("collect", None, ""),
}


@pytest.fixture(autouse=True)
def no_figures(monkeypatch):
    """They take most of a report's time, and are saved as its tables are."""
    monkeypatch.setattr("trompe.evaluation.figures.CaptionedFigure.save", lambda *_: "")


def states_during(run, place):
    """Copies of the working folder as a kill before each rename or deletion would leave it."""
    states = []

    def watched(change):
        def copy_first(path, *arguments, **options):
            if path.resolve().is_relative_to(Path.cwd()):
                states.append(shutil.copytree(".", place / str(len(states))))
            return change(path, *arguments, **options)

        return copy_first

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("trompe.builders.folder.PARALLEL_WRITES", 1)
        for name in ("replace", "unlink"):
            patch.setattr(Path, name, watched(getattr(Path, name)))
        run()
    return states


@pytest.mark.parametrize("case", [*CASES, "older eval"])
def test_after_a_kill_at_any_step_the_same_command_ends_as_an_unbroken_one(
    trompe, tmp_path, monkeypatch, case
):
    name, earlier, flags = CASES.get(case, CASES["eval again"])
    command = COMMANDS[name].format("out")
    if earlier:
        trompe(f"{command} {earlier}")
    if case == "older eval":
        as_before_records()
    states = states_during(lambda: trompe(f"{command} {flags}"), tmp_path / "states")
    whole = contents(".")
    assert len(states) >= 2
    for state in states:
        monkeypatch.chdir(state)
        trompe(f"{command} {flags}")
        assert contents(".") == whole, state
