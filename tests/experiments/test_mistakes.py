import pytest

from tests.small import contents
from trompe.evaluation.observers.checkpoints import Checkpoint


@pytest.mark.parametrize(
    ("name", "data", "model", "flags", "message"),
    [
        ("probe", "planted", "openai:gpt", "", "needs --model hf:ID or clip:ID"),
        ("probe", "planted", "hf:{chat}", "--train-limit 2", "raise --train-limit"),
        ("probe", "planted", "hf:{chat}", "--task shape", "unknown slant task"),
        ("probe", "planted", "autoencoder", "--set size=100", "multiple of 64"),
        ("probe", "planted", "autoencoder", "--set step=5", "did you mean 'steps'"),
        ("finetune", "planted", "hf:{chat}", "--task graded", "no one right reply"),
        ("ablate", "planted", "hf:{chat}", "--heads 1.2", "heads from 0 to 1"),
        ("generalize", "planted", "clip:{encoder}", "", "no scenes"),
        ("generalize", "illusions", "clip:{encoder}", "--source Osean", "did you mean 'Ocean'"),
        ("generalize", "illusions", "clip:{encoder}", "--method irm:-1", "strength above 0"),
        ("generalize", "illusions", "clip:{encoder}", "--batch 1", "--batch 2 or more"),
        ("generalize", "illusions", "clip:{encoder}", "--train linear --micro-batch 2", "is for"),
        ("eval", "planted", "hf:{chat}", "--adapter .", "has no adapter_config.json"),
    ],
)
def test_a_mistake_is_named_before_a_model_is_loaded_or_a_folder_made(
    name, data, model, flags, message, chat_models, encoder, command, request, capsys, monkeypatch
):
    monkeypatch.setattr(Checkpoint, "model", lambda *_: pytest.fail("loaded"))
    model = model.format(chat=chat_models["smolvlm"], encoder=encoder)
    with pytest.raises(SystemExit, match="2"):
        command(name, request.getfixturevalue(data), model, flags)
    assert message in capsys.readouterr().err
    assert not (request.getfixturevalue("tmp_path") / "run").exists()


def test_a_folder_of_something_else_is_left_alone(planted, encoder, command, tmp_path, capsys):
    flags = "--limit 2 --train-limit 8 --no-untrained"
    command("probe", planted, f"clip:{encoder}", flags)
    for out, message in (
        ("run", "holds a probe of encoder"),
        ("run/runs", "holds something other"),
    ):
        with pytest.raises(SystemExit, match="2"):
            command("probe", planted, "autoencoder", flags, out=out)
        assert message in capsys.readouterr().err


@pytest.mark.parametrize("about", ['{"experiment": "mine"}', "[1]", "not JSON"])
def test_another_tools_experiment_is_left_alone(planted, command, tmp_path, capsys, about):
    theirs = {"experiment.json": about.encode(), "metrics.json": b'{"loss": 1}'}
    (tmp_path / "run").mkdir()
    for name, content in theirs.items():
        (tmp_path / "run" / name).write_bytes(content)
    with pytest.raises(SystemExit, match="2"):
        command("probe", planted, "autoencoder", "--limit 2 --train-limit 8")
    assert "holds something other" in capsys.readouterr().err
    assert contents(tmp_path / "run") == theirs
