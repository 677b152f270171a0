import pytest
import torch
from pytest import approx
from safetensors.torch import load_file
from transformers.models.idefics3.modeling_idefics3 import Idefics3VisionTransformer

from tests.evaluation.runs import Simulated, run, trials
from trompe.cli import main
from trompe.errors import TrompeError
from trompe.evaluation.observers import observer_named
from trompe.evaluation.observers.checkpoints import Checkpoint
from trompe.evaluation.trials import Turn
from trompe.experiments.frozen_tower import FrozenTower
from trompe.experiments.lora import Example, reply_losses, with_lora
from trompe.experiments.training import Schedule, train

SMALL = "--limit 2 --train-limit 4 --batch 2 --max-tokens 3 --lr 0.02 --rank 2 --steps 4"
ROUNDING = {"atol": 1e-3, "rtol": 0}


@pytest.fixture(scope="module")
def examples(planted, tmp_path_factory):
    """Their prompts differ in length, and so do their replies."""
    recorder = Simulated(lambda _: "")
    run(planted, recorder, tmp_path_factory.mktemp("q"), styles=["technical", "everyday"], limit=2)
    replies = ("-45 degrees", "5", "30 degrees")
    return [Example(q.request.turns, r) for q, r in zip(recorder.asked, replies, strict=False)]


def plain_loss(chat, examples):
    """From pixels and the logits of every position, one whole conversation at a time."""
    losses = []
    for turns, reply in examples:
        inputs = chat.inputs([[*turns, Turn(reply)]])
        start = chat.inputs([turns])["input_ids"].shape[1]
        scores, tokens = chat.model(**inputs).logits[0].log_softmax(-1), inputs["input_ids"][0]
        losses += [-scores[i - 1, tokens[i]] for i in range(start, start + len(reply) + 1)]
    return torch.stack(losses).mean()


def loss_and_gradients(model, terms):
    model.zero_grad()
    total = 0
    for term in terms:
        term.backward()
        total += term.item()
    return total, torch.cat([p.grad.flatten() for p in model.parameters() if p.requires_grad])


@pytest.mark.parametrize(("vision", "bf16"), [(False, False), (True, False), (False, True)])
def test_the_loss_and_gradients_are_those_of_a_plain_loop(
    chat_model, examples, vision, bf16, tmp_path
):
    def adapted(checkpoint):
        chat = FrozenTower(checkpoint, None, {}, tmp_path).chat
        model = with_lora(chat.model, 4, vision)
        torch.manual_seed(0)
        for weight in filter(lambda p: p.requires_grad, model.parameters()):
            torch.nn.init.normal_(weight, std=0.05)
        return chat

    checkpoint = Checkpoint.find(str(chat_model))
    plain, chat = adapted(checkpoint), adapted(checkpoint.in_bf16() if bf16 else checkpoint)
    loss, gradients = loss_and_gradients(plain.model, [plain_loss(plain, examples)])
    for micro_batch in (None, 2):
        found = loss_and_gradients(chat.model, reply_losses(chat, examples, micro_batch, vision))
        assert found[0] == approx(loss, rel=0.01 if bf16 else 1e-5)
        assert (found[1] - gradients).norm() < (0.2 if bf16 else 1e-3) * gradients.norm()


@pytest.mark.parametrize("vision", [False, True])
def test_only_adapter_weights_move_and_the_loss_falls(chat_model, examples, vision, tmp_path):
    chat = observer_named(f"hf:{chat_model}").chat
    model = with_lora(chat.model, 4, vision)
    before = {name: value.clone() for name, value in model.state_dict().items()}
    schedule = Schedule(steps=6, batch=1, rate=0.02, seed=0)
    history = train(
        model, lambda _: reply_losses(chat, examples[:2], 1, vision), [[0]], schedule, tmp_path, ""
    )
    moved = {name for name, value in model.state_dict().items() if not value.equal(before[name])}
    assert moved == {name for name in before if "lora_" in name}
    assert any("vis" in name for name in moved) == vision
    assert history.losses[-1] < 0.8 * history.losses[0]


def test_training_stops_at_a_loss_that_is_not_a_number(tmp_path):
    model, factors = torch.nn.Linear(1, 1), iter([1, float("nan")])
    schedule = Schedule(steps=2, batch=1, rate=0.5, seed=0)
    with pytest.raises(TrompeError, match=r"loss is nan at step 2.*below 0\.5"):
        train(model, lambda _: [model.bias.sum() * next(factors)], [[0]], schedule, tmp_path, "it")


def test_micro_batches_give_the_same_adapter_and_no_image_is_encoded_twice(
    chat_models, planted, command, tmp_path, monkeypatch
):
    encoded, forward = [], Idefics3VisionTransformer.forward

    def counted(tower, pixel_values, **more):
        encoded.append(pixel_values.numpy().tobytes())
        return forward(tower, pixel_values, **more)

    given = ("finetune", planted, f"hf:{chat_models['smolvlm']}")
    command(*given, f"{SMALL} --micro-batch 1", out="parts")
    monkeypatch.setattr(Idefics3VisionTransformer, "forward", counted)
    command(*given, SMALL)
    assert len(encoded) == len(set(encoded)) == 4 + 2 + 5  # to train on, to test on, and digits
    torch.testing.assert_close(*(adapter_in(tmp_path / n) for n in ("parts", "run")), **ROUNDING)


def adapter_in(out):
    return load_file(out / "adapter/adapter_model.safetensors")


def test_the_adapter_loads_in_eval_and_the_run_holds_no_path_or_seed(
    chat_model, slant, command, tmp_path, monkeypatch
):
    report = "qwen" in chat_model.name
    command("finetune", slant, f"hf:{chat_model}", SMALL, report=report)
    before, after = (trials(tmp_path / "run/runs" / name) for name in ("before", "after"))
    assert [t["reply"] for t in before] != [t["reply"] for t in after]
    # The base model takes the digit check, since a tuned one may answer only in degrees.
    base, tuned = (trials(tmp_path / "run/runs" / n, "checks.jsonl") for n in ("before", "after"))
    assert [t["reply"] for t in base] == [t["reply"] for t in tuned]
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
    torch.testing.assert_close(adapter_in(tmp_path / "run"), adapter_in(tmp_path / "whole"))
    command(*given, SMALL)
    assert steps == [1, 2, 3, 4]
    command(*given, f"{SMALL} --steps 1")
    assert steps == [1, 2, 3, 4, 1]
