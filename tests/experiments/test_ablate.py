import pytest
import torch

from tests.evaluation import tiny_models
from tests.evaluation.runs import picture, trials
from trompe.evaluation.observers import observer_named
from trompe.evaluation.observers.chat_model import ChatModel
from trompe.evaluation.observers.checkpoints import Checkpoint
from trompe.evaluation.pictures import Picture
from trompe.evaluation.trials import Reply, Request, Turn
from trompe.experiments.heads import (
    Head,
    ablated,
    heads_named,
    mean_outputs,
    projections,
)

REQUESTS = [Request((Turn(text, Picture.of(lambda: picture(200))),)) for text in ("a", "longer")]


def heads_of(chat, request):
    """What each layer's projection is really given: by layer, position, head and channel."""
    seen = []
    hooks = [
        projection.register_forward_hook(lambda _, inputs, __: seen.append(inputs[0][0]))
        for projection in projections(chat.model)
    ]
    with torch.no_grad():
        chat.model(**chat.inputs([request.turns]))
    for hook in hooks:
        hook.remove()
    return torch.stack(seen).unflatten(2, (2, 16))


def test_an_ablation_holds_exactly_that_head_at_its_mean_and_then_ends(chat_model):
    chat = observer_named(f"hf:{chat_model}").chat
    intact = [heads_of(chat, request) for request in REQUESTS]
    means = mean_outputs(chat, REQUESTS)
    torch.testing.assert_close(means, (intact[0].mean(1) + intact[1].mean(1)) / 2)
    with ablated(chat.model, Head(1, 0), means[1, 0]):
        changed = heads_of(chat, REQUESTS[0])
    assert (changed != intact[0]).any(3).any(1).tolist() == [[False, False], [True, False]]
    assert (changed[1, :, 0] == means[1, 0]).all()
    assert heads_of(chat, REQUESTS[0]).equal(intact[0])


@pytest.mark.parametrize("build", [tiny_models.smolvlm, tiny_models.qwen])
def test_a_sweep_finds_the_one_head_that_is_connected(
    build, planted, command, tmp_path, monkeypatch
):
    def one_head():
        model, processor = build()
        first, second = projections(model)
        first.weight.data[:] = second.weight.data[:, :16] = 0
        second.weight.data *= 30
        return model, processor

    model = f"hf:{tiny_models.save(one_head, tmp_path / 'model')}"
    flags = "--limit 4 --train-limit 2 --max-tokens 3 --style example"
    metrics = command("ablate", planted, model, flags, report=build is tiny_models.qwen)
    changed = {row["head"]: row["changed"] > 0 for row in metrics["heads"][1:]}
    assert changed == {"0.0": False, "0.1": False, "1.0": False, "1.1": True}
    assert all("copy_rate" in row for row in metrics["heads"])
    assert all(trial["shown"] for trial in trials(tmp_path / "run/runs/head-1.1"))
    monkeypatch.setattr(Checkpoint, "model", lambda *_: pytest.fail("loaded"))
    assert (
        command("ablate", planted, model, f"{flags} --heads 1.1")["heads"][1] == metrics["heads"][4]
    )


def test_a_head_that_makes_the_model_copy_shows_in_copy_rate_and_anchoring(
    chat_models, planted, command, monkeypatch
):
    def say(chat, requests):
        copies = projections(chat.model)[1]._forward_pre_hooks
        ends = [request.turns[0].text.split()[-1] for request in requests]
        return [Reply(end if copies and end != "number." else "45") for end in ends]

    monkeypatch.setattr(ChatModel, "say", say)
    flags = "--limit 8 --train-limit 2 --heads 0.0,1.0"
    given = ("ablate", planted, f"hf:{chat_models['smolvlm']}")
    command(*given, "--limit 8 --train-limit 2 --heads 0.0 --style example")  # another order
    heads = command(*given, flags)["heads"]
    *_, other, plain, copier = heads
    assert (plain["top_1"], plain["changed"]) == (1, 0) and "copy_rate" not in plain
    assert (other["copy_rate"], other["top_1"], other["commonest"]) == (0, 1, "45°")
    assert copier["copy_rate"] == 1 and copier["top_1"] < 0.5


def test_a_layer_stands_for_all_of_its_heads():
    assert heads_named(["1", "0.2", "1.0"], 2, 3) == [(1, 0), (1, 1), (1, 2), (0, 2)]
