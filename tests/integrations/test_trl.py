import itertools
import runpy
import sys
from functools import partial

import pytest
import torch
from accelerate.data_loader import prepare_data_loader
from safetensors.torch import load_file

import trompe
from tests.evaluation import tiny_models
from tests.manual.pages import ROOT

pytest.importorskip("trl", reason="`make test` installs it")


@pytest.fixture
def train(tmp_path, monkeypatch):
    """Runs an example for two steps, and gives its trainer."""
    model = tiny_models.save(tiny_models.smolvlm, tmp_path / "model")
    monkeypatch.setattr(trompe, "questions", partial(trompe.questions, size=16))

    def run(name, *flags):
        small = ["--max_steps=2", "--per_device_train_batch_size=4", "--logging_steps=1"]
        here = ["--use_cpu", "--bf16=false", f"--model={model}", f"--output_dir={tmp_path}/out"]
        monkeypatch.setattr(sys, "argv", [name, *small, *here, *flags])
        trainer = runpy.run_path(str(ROOT / "examples" / name))["trainer"]
        before, after = (
            load_file(path / "model.safetensors") for path in (model, tmp_path / "out")
        )
        assert not all(torch.equal(before[key], after[key]) for key in before)
        return trainer

    return run


def test_sft_learns_only_the_answers(train):
    trainer = train("trl_sft.py")
    row = next(iter(trainer.train_dataset))
    [labels] = trainer.data_collator([dict(row)])["labels"]
    assert trainer.processing_class.decode(labels[labels >= 0]) == f"{row['answer']}<end>"


def test_grpo_is_paid_for_each_completion_of_each_fresh_question(train, monkeypatch):
    calls, reward = [], trompe.reward

    def every_other_one_right(completions, **columns):
        """A random model never gives an angle, and so would have nothing to learn from."""
        said = [columns["answer"][n] if n % 2 else one for n, one in enumerate(completions)]
        calls.append((columns["id"], reward(said, **columns | {"max_tokens": 2})))
        assert reward(said, **columns) == [0] * 4  # each has reached the trainer's limit
        return calls[-1][1]

    monkeypatch.setattr(trompe, "reward", every_other_one_right)
    train("trl_grpo.py", "--num_generations=2", "--max_completion_length=1")
    assert [paid for _, paid in calls] == [[0, 1, 0, 1]] * 2
    assert len({id for ids, _ in calls for id in ids}) == 4


def test_on_two_ranks_grpo_gets_whole_groups_and_no_question_twice(monkeypatch):
    from trl.trainer.utils import repeat_iterable_dataset

    groups = []
    for rank in range(2):
        monkeypatch.setenv("RANK", str(rank))
        rows = trompe.questions("slant_controlled", endless=True, size=16)
        # Three completions a question, and one question a rank, whose batch serves two steps.
        repeated = repeat_iterable_dataset(rows, 3, batch_size=2, repeat_count=2)
        loader = torch.utils.data.DataLoader(repeated.select_columns("id"), batch_size=3)
        batches = prepare_data_loader(loader, num_processes=2, process_index=rank)
        groups += [set(batch["id"]) for batch in itertools.islice(batches, 0, 8, 2)]
    assert [len(group) for group in groups] == [1] * 8
    assert len(set().union(*groups)) == 8
