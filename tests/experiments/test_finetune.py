import pytest
import torch
from pytest import approx
from safetensors.torch import load_file

from tests.evaluation.runs import Simulated, run, trials
from trompe.cli import main
from trompe.evaluation.observers import observer_named
from trompe.evaluation.trials import Turn
from trompe.experiments.finetune import answer_loss, with_lora
from trompe.experiments.training import Schedule, train

SMALL = "--limit 2 --train-limit 4 --batch 2 --max-tokens 3 --lr 0.02 --rank 2 --steps 4"


@pytest.fixture(scope="module")
def questions(planted, tmp_path_factory):
    """Their prompts differ in length, and so do their replies."""
    recorder = Simulated(lambda _: "")
    run(planted, recorder, tmp_path_factory.mktemp("q"), styles=["technical", "everyday"], limit=2)
    return recorder.asked[::3]


def test_the_loss_is_that_of_the_answer_and_its_end_alone(chat_model, questions):
    chat, losses = observer_named(f"hf:{chat_model}").chat, []
    for question in questions:
        reply = f"{round(question.trial['truth'])} degrees"
        inputs = chat.inputs([[*question.request.turns, Turn(reply)]])
        start = chat.inputs([question.request.turns])["input_ids"].shape[1]
        scores, tokens = chat.model(**inputs).logits[0].log_softmax(-1), inputs["input_ids"][0]
        losses += [-scores[i - 1, tokens[i]].item() for i in range(start, start + len(reply) + 1)]
    assert answer_loss(chat, questions).item() == approx(sum(losses) / len(losses), abs=1e-3)


@pytest.mark.parametrize("vision", [False, True])
def test_only_adapter_weights_move_and_the_loss_falls(chat_model, questions, vision, tmp_path):
    chat = observer_named(f"hf:{chat_model}").chat
    model = with_lora(chat.model, 4, vision)
    before = {name: value.clone() for name, value in model.state_dict().items()}
    schedule = Schedule(steps=6, batch=1, rate=0.02, seed=0)
    history = train(model, lambda _: answer_loss(chat, questions), [[0]], schedule, tmp_path, "")
    moved = {name for name, value in model.state_dict().items() if not value.equal(before[name])}
    assert moved == {name for name in before if "lora_" in name}
    assert any("vis" in name for name in moved) == vision
    assert history.losses[-1] < 0.8 * history.losses[0]


def test_the_adapter_loads_in_eval_and_the_run_holds_no_path_or_seed(
    chat_model, slant, command, tmp_path, monkeypatch
):
    report = "qwen" in chat_model.name
    command("finetune", slant, f"hf:{chat_model}", SMALL, report=report)
    before, after = (trials(tmp_path / "run/runs" / name) for name in ("before", "after"))
    assert [t["reply"] for t in before] != [t["reply"] for t in after]
    monkeypatch.setattr("trompe.evaluation.report.command.summarise", lambda _: None)
    flags = f"--adapter {tmp_path}/run/adapter --out {tmp_path}/again --max-tokens 3 --limit 2"
    main(["eval", str(slant), "--model", f"hf:{chat_model}", *flags.split()])
    again = {trial["id"]: trial["reply"] for trial in trials(tmp_path / "again")}
    assert [again[trial["id"]] for trial in after] == [trial["reply"] for trial in after]
    for file in filter(lambda path: path.is_file(), (tmp_path / "run").rglob("*")):
        assert str(tmp_path.parent).encode() not in file.read_bytes(), file
        assert b"918273645" not in file.read_bytes(), file


def test_a_new_adapter_keeps_the_users_files_and_never_replaces_an_edited_one(
    chat_models, planted, command, tmp_path, capsys
):
    given, adapter = ("finetune", planted, f"hf:{chat_models['smolvlm']}"), tmp_path / "run/adapter"
    command(*given, f"{SMALL} --steps 1")
    (adapter / "README.md").write_text("Our model card")
    for record in (tmp_path / "run").rglob(".trompe-*"):  # as 0.2.0 left it
        record.unlink()
    command(*given, f"{SMALL} --steps 2")
    assert (adapter / "README.md").read_text() == "Our model card"
    (adapter / "adapter_config.json").write_text("{}")
    with pytest.raises(SystemExit, match="2"):
        command(*given, f"{SMALL} --steps 3")
    assert "adapter_config.json has changed" in capsys.readouterr().err


def test_a_resumed_training_equals_an_unbroken_one_and_is_repeated_only_on_a_change(
    chat_models, planted, command, interrupt, tmp_path
):
    given = ("finetune", planted, f"hf:{chat_models['smolvlm']}")
    command(*given, SMALL, out="whole")
    steps = interrupt(2)
    with pytest.raises(SystemExit):
        command(*given, SMALL)
    [work] = (tmp_path / "run/cache").glob("training-*")
    (work / "checkpoint-3").mkdir()
    (work / "checkpoint-3/trainer_state.json").write_text('{"global_st')
    command(*given, SMALL)
    whole, resumed = (
        load_file(tmp_path / n / "adapter/adapter_model.safetensors") for n in ("whole", "run")
    )
    torch.testing.assert_close(resumed, whole)
    command(*given, SMALL)
    assert steps == [1, 2, 3, 4]
    command(*given, f"{SMALL} --steps 1")
    assert steps == [1, 2, 3, 4, 1]
