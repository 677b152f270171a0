"""Tasks for Inspect. It imports this module whenever it starts, so slow imports come late."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from inspect_ai import Task, task
from inspect_ai.dataset import MemoryDataset, Sample
from inspect_ai.model import (
    ChatMessageAssistant,
    ChatMessageUser,
    ContentImage,
    ContentText,
    GenerateConfig,
    ModelOutput,
)
from inspect_ai.scorer import Metric, SampleScore, Score, Scorer, Target, metric, scorer
from inspect_ai.solver import Generate, Solver, TaskState, solver

from trompe import __version__
from trompe.errors import InputError, require
from trompe.evaluation import MODULES
from trompe.evaluation.trials import Reply
from trompe.integrations import ASKING
from trompe.io.files import data_url, user_path
from trompe.io.words import unknown

if TYPE_CHECKING:
    from trompe.dataset.columns import Row
    from trompe.integrations.scoring import Scoring

FIRST_REPLY = "trompe:first_reply"
ARGUMENTS = ("data", "subset", *ASKING, "plugin")


@task
def slant(**arguments: Any) -> Task:
    """Slant from texture: `inspect eval trompe/slant -T data=DATA -T subset=NAME`."""
    return _task(arguments, kinds=("slant", "slant_pairs"))


@task
def shapes(**arguments: Any) -> Task:
    """Hidden shapes: `inspect eval trompe/shapes -T data=DATA -T subset=NAME`."""
    return _task(arguments, kinds=("illusion", "shapes"))


@task
def custom(**arguments: Any) -> Task:
    """Any benchmark: `inspect eval trompe/custom -T data=DATA -T plugin=FILE`."""
    return _task(arguments)


@solver
def ask() -> Solver:
    """Asks the question. If the reply is unclear, it asks the follow-up of `trompe eval`."""
    from trompe.evaluation.scoring.trials import needs_follow_up

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        state = await generate(state)
        scoring, first = _scoring(state), _reply(state.output)
        if not needs_follow_up(scoring.scored(first)):
            return state
        state.store.set(FIRST_REPLY, first.fields())
        state.messages.append(ChatMessageUser(content=[ContentText(text=scoring.follow_up)]))
        return await generate(state)

    return solve


@metric(scores="unreduced")
def measures() -> Metric:
    """The measures of a report, with standard errors that are clustered by pattern or mask."""

    def compute(scores: list[SampleScore]) -> dict[str, float]:
        from trompe.integrations.summary import summary

        replies = [(s.sample_metadata["scoring"], Reply.of(s.score.metadata)) for s in scores]
        return summary(replies) if replies else {}

    return compute


@scorer(metrics=[measures()])
def parser() -> Scorer:
    """Reads a reply with trompe's parser. A sample's value is its `trompe.reward`."""

    async def score(state: TaskState, target: Target) -> Score:
        scoring, reply = _scoring(state), _reply(state.output)
        if first := state.store.get(FIRST_REPLY):
            turn = {"prompt": scoring.follow_up} | reply.fields()
            reply = Reply.of(first)._replace(follow_up=None if reply.error else turn)
        trial = scoring.scored(reply)
        return Score(
            value=scoring.reward(reply),
            answer=None if trial["answer"] is None else scoring.benchmark.as_reply(trial["answer"]),
            explanation=trial["status"],
            metadata=reply.fields(),
        )

    return score


def _task(arguments: dict[str, Any], kinds: tuple[str, ...] = ()) -> Task:
    require("inspect", *MODULES)
    from trompe.evaluation.options import Options
    from trompe.integrations.questions import QuestionSet
    from trompe.registry import load_plugin

    for name in arguments.keys() - {*ARGUMENTS}:
        raise InputError(f"-T: {unknown('argument', name, ARGUMENTS)}")
    if "data" not in arguments:
        raise InputError("Name a dataset with -T data=DATA; `trompe build` makes one.")
    plugins = arguments.get("plugin", [])
    for file in [plugins] if isinstance(plugins, str | Path) else plugins:
        load_plugin(user_path(file))
    question_set = QuestionSet.of(Options.checked(arguments))
    subset, kind = question_set.stimuli.subset, question_set.benchmark.kind
    if kinds and kind not in kinds:
        raise InputError(
            f"{subset} is for the benchmark {kind!r}, and this task is for {' or '.join(kinds)}; "
            "name another subset, or run trompe/custom."
        )
    condition = question_set.only_condition()
    return Task(
        dataset=MemoryDataset(list(map(_sample, question_set.rows())), name=subset),
        solver=ask(),
        scorer=parser(),
        config=GenerateConfig(temperature=0),
        version=__version__,
        metadata=condition._asdict(),
    )


def _sample(row: "Row") -> Sample:
    urls = (data_url(image["bytes"], "image/png") for image in row["images"])
    messages = []
    for message in row["prompt"]:
        if message["role"] == "assistant":  # Inspect would put a line break before a part
            messages.append(ChatMessageAssistant(content=message["content"][0]["text"]))
            continue
        content = [
            ContentText(text=part["text"]) if "text" in part else ContentImage(image=next(urls))
            for part in message["content"]
        ]
        messages.append(ChatMessageUser(content=content))
    return Sample(
        messages, target=row["answer"], id=row["id"], metadata={"scoring": row["scoring"]}
    )


def _scoring(state: TaskState) -> "Scoring":
    from trompe.integrations.scoring import Scoring

    return Scoring.from_json(state.metadata["scoring"])


def _reply(output: ModelOutput) -> Reply:
    """Inspect's output as a Reply, read by the same code as a response in `trompe eval`."""
    from trompe.evaluation.observers.completions import reply_in

    if output.error or output.empty:
        return Reply(error="no reply")
    parts = output.message.content_list
    thought = "".join(p.reasoning for p in parts if p.type == "reasoning" and not p.redacted)
    message = {"content": output.completion, "reasoning": thought}
    # Some of Inspect's providers never say why they stopped.
    reason = "stop" if output.stop_reason == "unknown" else output.stop_reason
    return reply_in({"choices": [{"message": message, "finish_reason": reason}]})
