import shutil

import pytest

from tests.evaluation.runs import Simulated, picture, run, trials
from tests.small import build_slant
from trompe.errors import InputError, TrompeError
from trompe.evaluation.folder import RunFolder
from trompe.evaluation.questions.prompts import PromptFile
from trompe.evaluation.report.runs import Run
from trompe.evaluation.trials import Reply


def count_asked(data, out, version=1, **design):
    observer = Simulated(lambda _: "cat", version=version)
    run(data, observer, out, **{"limit": 6} | design)
    return len(observer.asked)


def test_only_what_is_lacking_is_asked(illusions, tmp_path):
    assert [count_asked(illusions, tmp_path, limit=n) for n in (6, 6, 10)] == [6, 0, 4]
    assert count_asked(illusions, tmp_path, tasks=["scene"]) == 6
    assert [trial["task"] for trial in trials(tmp_path)] == ["shape"] * 10 + ["scene"] * 6


@pytest.mark.parametrize(
    "change", [{"version": 2}, {"seed": 1}, {"temperature": 0.5}, {"max_tokens": 9}, {"prompts": 1}]
)
def test_a_stale_reply_is_set_aside_and_comes_back_when_it_applies(illusions, tmp_path, change):
    out = tmp_path / "run"
    if "prompts" in change:
        (tmp_path / "p.toml").write_text("[shape]\nclosed = 'Which of {options}?'")
        change = {"prompts": PromptFile.read(tmp_path / "p.toml")}
    assert count_asked(illusions, out) == 6
    before = trials(out)
    assert count_asked(illusions, out, **change) == len(trials(out)) == 6
    assert trials(out, "set_aside.jsonl") == before
    assert count_asked(illusions, out) == count_asked(illusions, out, **change) == 0


def test_new_weights_take_the_old_ones_other_conditions_out_of_the_run(illusions, tmp_path):
    count_asked(illusions, tmp_path, tasks=["shape", "scene"])
    count_asked(illusions, tmp_path, version=2)
    assert {trial["task"] for trial in trials(tmp_path)} == {"shape"}
    assert not list(Run.read(RunFolder(tmp_path)).warnings())


def test_a_changed_image_is_asked_again_and_a_changed_label_only_scored_again(tmp_path):
    data, out = tmp_path / "data", tmp_path / "run"
    data.mkdir()
    for name, red in (("a", 0), ("b", 1)):
        (data / f"{name}.png").write_bytes(picture(red))
    (data / "metadata.csv").write_text("file_name,signed_slant\na.png,10\nb.png,20\n")
    assert count_asked(data, out) == 2
    (data / "a.png").write_bytes(picture(2))
    (data / "metadata.csv").write_text("file_name,signed_slant\na.png,10\nb.png,-20\n")
    assert count_asked(data, out) == 1
    assert sorted(trial["truth"] for trial in trials(out)) == [-20, 10]


def test_a_moved_run_on_moved_data_asks_nothing(illusions, tmp_path):
    count_asked(illusions, tmp_path / "run")
    copy = shutil.copytree(illusions, tmp_path / illusions.name)
    assert count_asked(copy, (tmp_path / "run").rename(tmp_path / "moved")) == 0


def test_a_line_that_a_kill_cut_short_is_asked_again(illusions, tmp_path):
    count_asked(illusions, tmp_path)
    whole = (tmp_path / "trials.jsonl").read_bytes()
    (tmp_path / "trials.jsonl").write_bytes(whole[:-30])
    assert "no reply to 1 trial" in next(Run.read(RunFolder(tmp_path)).warnings())
    assert count_asked(illusions, tmp_path) == 1
    assert (tmp_path / "trials.jsonl").read_bytes() == whole


def test_errors_enter_no_measure_and_are_asked_again(illusions, tmp_path):
    def flaky(trial):
        return Reply(error="HTTP 500") if trial["shape"] == "cat" else trial["shape"]

    with pytest.raises(TrompeError, match=r"1 trial got no reply \(1 × HTTP 500"):
        run(illusions, flaky, tmp_path, limit=6)
    [found] = Run.read(RunFolder(tmp_path)).metrics()["conditions"]
    assert (found["replies"], found["errors"], found["shape_recall"]) == (5, 1, 1)
    assert count_asked(illusions, tmp_path) == 1
    assert [trial["status"] for trial in trials(tmp_path)] == ["ok"] * 6


def test_a_folder_of_something_else_is_left_alone(illusions, slant, tmp_path):
    run(illusions, "baseline:random", tmp_path / "run", limit=2)
    for data, model in ((illusions, "baseline:list"), (slant, "baseline:random")):
        with pytest.raises(InputError, match="is a run of baseline:random on shapes"):
            run(data, model, tmp_path / "run")
    with pytest.raises(InputError, match="something other than a run"):
        run(illusions, "baseline:random", tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["run"]


def test_two_commands_cannot_write_one_run(illusions, tmp_path):
    with RunFolder(tmp_path).claimed(), pytest.raises(TrompeError, match="Another trompe"):
        count_asked(illusions, tmp_path)


def test_other_conditions_and_baselines_do_not_outlive_the_labels_that_they_had(tmp_path):
    def labelled(slant, **design):
        (tmp_path / "data").mkdir(exist_ok=True)
        (tmp_path / "data" / "a.png").write_bytes(picture(1))
        (tmp_path / "data" / "metadata.csv").write_text(f"file_name,signed_slant\na.png,{slant}\n")
        baseline = run(tmp_path / "data", "baseline:truth", tmp_path / "baseline")
        return baseline, run(tmp_path / "data", lambda _: 5, tmp_path / "model", **design)

    labelled(30)
    baseline, model = labelled(-30, views=["blank"])
    assert [trial["answer"] for trial in baseline] == [-30]
    assert [(trial["view"], trial["truth"]) for trial in model] == [("blank", -30)]


@pytest.mark.parametrize("change", [{"size": 32}, {"seed": 1}])
def test_other_conditions_are_set_aside_when_their_images_are_gone(tmp_path, change):
    data, out = tmp_path / "data", tmp_path / "run"
    run(build_slant(data, size=16), lambda _: 5, out, views=["plain", "blank"])
    run(build_slant(data, overwrite=True, **{"size": 16} | change), lambda _: 5, out, limit=2)
    assert [trial["view"] for trial in trials(out)] == ["plain"] * 2
    assert len(trials(out, "set_aside.jsonl")) == 16


def test_other_conditions_are_set_aside_when_the_options_change(tmp_path):
    (data := tmp_path / "data").mkdir()
    for red, name in enumerate("abc"):
        (data / f"{name}.png").write_bytes(picture(red))
    lines = ["file_name,shape,scene", "a.png,owl,Park", "b.png,bat,Park", "c.png,eel,Park"]
    for count, task in ((3, "shape"), (4, "scene")):
        (data / "metadata.csv").write_text("\n".join(lines[:count]))
        found = run(data, lambda _: "owl", tmp_path / "run", tasks=[task])
    assert [trial["task"] for trial in found] == ["scene"] * 3
