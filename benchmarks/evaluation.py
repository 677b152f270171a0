"""Time evaluation beside plain loops, time a large report, and measure the intervals' coverage.

    python -m benchmarks.evaluation [endpoint] [local] [report] [coverage]

`local` downloads SmolVLM-256M-Instruct (0.5 GB). Loading it is not timed.
"""

import argparse
import base64
import contextlib
import io
import os
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import openai

from tests.evaluation import simulations
from tests.evaluation.runs import Simulated, run
from tests.evaluation.server import Server
from tests.small import TROMPE
from trompe.evaluation.observers import observer_named
from trompe.evaluation.observers.checkpoints import Checkpoint
from trompe.evaluation.observers.generative import Generative
from trompe.evaluation.trials import Request

LATENCY = 0.2
MODEL = "HuggingFaceTB/SmolVLM-256M-Instruct"


class Timed(NamedTuple):
    wall: float
    cpu: float
    result: Any


def timed(work: Callable[[], Any]) -> Timed:
    wall, cpu = time.perf_counter(), sum(os.times()[:4])
    result = work()
    return Timed(time.perf_counter() - wall, sum(os.times()[:4]) - cpu, result)


def trompe(*arguments: object) -> None:
    subprocess.run([*TROMPE, *map(str, arguments)], check=True, capture_output=True)


def slant(scratch: Path, repeats: int, size: int) -> Path:
    settings = ["--set", f"repeats={{train=0,test={repeats}}}", "--set", f"size={size}"]
    trompe("build", "slant", "--workers", 0, "--out", scratch / "data", *settings)
    return scratch / "data"


def requests_of(data: Path, scratch: Path, **design: Any) -> list[Request]:
    recorder = Simulated(lambda _: "")
    run(data, recorder, scratch / "recorded", **design)
    return [question.request for question in recorder.asked]


def endpoint(scratch: Path) -> None:
    data = slant(scratch, repeats=2, size=256)
    requests = requests_of(data, scratch, limit=40)
    with Server() as server:
        server.behave = lambda _: time.sleep(LATENCY) or "30"
        client = openai.OpenAI(api_key="none", base_url=server.url)

        def ask(request: Request) -> None:
            text, picture = request.turns[0]
            url = f"data:image/png;base64,{base64.b64encode(picture.read()).decode()}"
            content = [{"type": "image_url", "image_url": {"url": url}}]
            content.append({"type": "text", "text": text})
            client.chat.completions.create(
                model="m", messages=[{"role": "user", "content": content}]
            )

        ask(requests[0])
        plain = len(requests) / timed(lambda: list(map(ask, requests))).wall
        ours = timed(lambda: run(data, observer_named("openai:m", server.url), scratch / "run"))
    rate = len(ours.result) / ours.wall
    print(f"endpoint: {plain:.1f} trials/s one by one, {rate:.1f} ours: {rate / plain:.1f}×")


def local(scratch: Path) -> None:
    design = {"styles": ["technical", "everyday", "example"], "limit": 8, "max_tokens": 16}
    requests = requests_of(slant(scratch, repeats=1, size=256), scratch, **design)
    observer = Generative(Checkpoint.find(MODEL), None, {"do_image_splitting": False})
    chat = observer.chat

    def generate(request: Request) -> str:
        inputs = chat.inputs([request.turns])
        tokens = chat.model.generate(**inputs, max_new_tokens=16, do_sample=False)
        new = tokens[0, inputs["input_ids"].shape[1] :]
        return chat.processor.decode(new, skip_special_tokens=True).strip()

    generate(requests[0])
    plain = timed(lambda: list(map(generate, requests)))
    ours = timed(lambda: dict(observer.reply(requests)))
    same = sum(ours.result[index].reply == reply for index, reply in enumerate(plain.result))
    print(
        f"local: 8 images × 3 prompts in {plain.wall:.1f} s by a generate loop, {ours.wall:.1f} s "
        f"ours: {plain.wall / ours.wall:.1f}× ({plain.cpu / ours.cpu:.1f}× in CPU time); "
        f"{same} of {len(requests)} replies equal"
    )


def report(scratch: Path) -> None:
    data, noise = slant(scratch, repeats=100, size=16), Random(0)
    runs = [scratch / f"gain {gain}" for gain in (0, 0.2, 0.4, 0.6, 0.8)]
    for step, out in enumerate(runs):
        run(data, lambda t, g=step / 5: f"About {g * t['truth'] + noise.gauss(0, 5):.3f}°.", out)
    spent = timed(lambda: trompe("report", *runs, "--out", scratch / "report.html"))
    print(f"report: 5 runs × 20,000 trials in {spent.wall:.1f} s ({spent.cpu:.1f} s of CPU time)")


def coverage(_: Path) -> None:
    for experiment in simulations.EXPERIMENTS:
        print(f"coverage of {experiment.__name__}: {simulations.coverage(experiment, 4000):.1%}")
    naive = simulations.coverage(simulations.recall, 4000, ignore_masks=True)
    print(f"coverage of recall, were masks ignored: {naive:.1%}")


def main() -> None:
    parts = {part.__name__: part for part in (endpoint, local, report, coverage)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"{', '.join(parts)}; default: all")
    for name in parser.parse_args().parts or parts:
        with TemporaryDirectory() as scratch, contextlib.redirect_stderr(io.StringIO()):
            parts[name](Path(scratch))


if __name__ == "__main__":
    main()
