"""The figures of docs/harnesses.md and docs/training.md.

python -m benchmarks.harnesses compare [--inspect PROGRAM] [--lmms-eval PROGRAM]
python -m benchmarks.harnesses rewards
python -m benchmarks.harnesses endless
"""

import argparse
import itertools
import json
import math
import os
import resource
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from functools import partial
from pathlib import Path
from random import Random

import trompe
from tests.evaluation.server import Server
from tests.integrations.model import conversation, respond
from trompe.integrations.scoring import Scoring

OFFLINE = {
    "HF_HUB_OFFLINE": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "HF_UPDATE_DOWNLOAD_COUNTS": "0",
    "WANDB_MODE": "disabled",
}


def compare(options):
    """Runs the three against one server, and fails unless their prompts and scores agree."""
    with tempfile.TemporaryDirectory() as folder, Server() as server:
        os.chdir(folder)
        os.environ.update(OFFLINE, HF_DATASETS_CACHE=f"{folder}/cache", MOCK_API_KEY="none")
        server.behave = partial(respond, unclear=0.05)
        repeats = {"train": 1, "test": math.ceil(options.rows / 200)}
        trompe.build("slant", out="data", workers=0, repeats=repeats)
        trompe.build("IN_plate", out="data", workers=0, size=128, limit=48)
        few = options.rows // 10
        small = _side_by_side(options, server, "slant", limit=few)
        large = _side_by_side(options, server, "slant", limit=options.rows)
        _side_by_side(options, server, "slant", limit=24, shots=2, task="reasoned", view="blur:2")
        _side_by_side(options, server, "IN_plate", limit=48)
    for name, seconds in large.items():
        each = (seconds - small[name]) / (options.rows - few)
        print(f"{name}: {seconds:.1f} s of CPU in all, {1000 * each:.1f} ms for each further trial")


def _side_by_side(options, server, subset, **asking):
    """The CPU seconds of each harness. The server's are not counted."""
    out = Path(tempfile.mkdtemp(dir="."))
    flags = " ".join(f"--{name} {value}" for name, value in asking.items())
    ours = f"{shlex.quote(sys.executable)} -m trompe"
    trompe.export("data", subset, out=out / "tasks", format="lmms-eval", **asking)
    [task] = (out / "tasks").glob("*.yaml")
    commands = {
        "trompe": f"{ours} eval data {subset} {flags} --model openai:mock "
        f"--base-url {server.url} --out {out}/trompe",
        "inspect": f"{options.inspect} eval trompe/custom -T data=data -T subset={subset} "
        + "".join(f"-T {name}={value} " for name, value in asking.items())
        + f"--model openai-api/mock/mock --model-base-url {server.url} --max-connections 32 "
        f"--display none --log-dir {out}/inspect",
        "lmms-eval": f"{options.lmms_eval} --model openai --include_path {out}/tasks "
        f"--model_args model=mock,base_url={server.url},api_key=none,timeout=120 "
        f"--tasks {task.stem} --log_samples --output_path {out}/lmms-eval",
    }
    seconds, sent = {}, {}
    for name, command in commands.items():
        server.requests.clear()
        seconds[name], _ = _run(command)
        sent[name] = Counter(map(conversation, server.requests))
    first_turns = Counter({turns: n for turns, n in sent["trompe"].items() if len(turns[-1]) > 2})
    assert sent["inspect"] == sent["trompe"]
    assert sent["lmms-eval"] == first_turns

    def imported(file, **settings):
        model = f"import:{file}"
        return trompe.evaluate("data", subset, model=model, set=settings, **asking).metrics.iloc[0]

    trials = out / "trompe" / "trials.jsonl"
    [whole] = json.loads((out / "trompe" / "metrics.json").read_text())["conditions"]
    first = imported(trials, follow_ups=False)
    [log] = (out / "inspect").iterdir()
    dump = _run(f"{options.inspect} log dump {log}")[1]
    (out / "log.json").write_text(dump)
    [score] = json.loads(dump)["results"]["scores"]
    [results] = (out / "lmms-eval").glob("*/*results.json")
    [samples] = (out / "lmms-eval").glob("*/*samples*.jsonl")
    theirs = json.loads(results.read_text())["results"][task.stem]
    print(f"{subset} {flags}: {first_turns.total()} prompts, {whole['followed_up']} follow-ups")
    _agree("inspect", {name: one["value"] for name, one in score["metrics"].items()}, whole)
    _agree("its log", imported(out / "log.json"), whole)
    _agree("lmms-eval", {name.removesuffix(",none"): v for name, v in theirs.items()}, first)
    _agree("its log", imported(samples), first)
    return seconds


def _run(command):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    done = subprocess.run(shlex.split(command), capture_output=True, text=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    if done.returncode:
        sys.exit(f"{command} failed:\n{done.stdout[-3000:]}\n{done.stderr[-3000:]}")
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, done.stdout


def _agree(name, theirs, ours):
    known = (key for key, value in ours.items() if isinstance(value, float) and value == value)
    shared = [key for key in known if key in theirs]
    assert shared
    assert theirs["unparsed"] == ours["unparsed"]
    for key in shared:
        assert math.isclose(theirs[key], ours[key], abs_tol=1e-8), (name, key, theirs, ours)
    print(f"  {name} agrees on {len(shared)} figures, such as {shared[0]} {theirs[shared[0]]:.4f}")


def rewards(options):
    """The mean reward of each baseline that never sees the image. Pixels don't matter to it."""
    for preset in ("slant_controlled", "slant", "slant_pairs", "IN_orientation"):
        rows = trompe.questions(preset, endless=True, size=64).select_columns("scoring")
        columns = [row["scoring"] for row in rows.take(options.rows)]
        scorings, random = list(map(Scoring.from_json, columns)), Random(0)
        baselines = scorings[0].benchmark.baselines()
        if "sign" in baselines:
            for angle in range(20, 66, 5):
                baselines[f"sign {angle}"] = trompe.Baseline(
                    f"right sign, always {angle}°",
                    lambda t, _, a=angle: math.copysign(a, t["truth"]),
                )
            baselines["45"] = trompe.Baseline("always 45°", lambda *_: 45)
        means, start = {}, time.process_time()
        for name, baseline in baselines.items():
            if isinstance(baseline, trompe.Baseline) and name != "copy":
                replies = [str(baseline.reply(one.trial, random)) for one in scorings]
                means[name] = statistics.mean(trompe.reward(replies, scoring=columns))
        rate = len(means) * len(columns) / (time.process_time() - start)
        anchors = sorted((name for name in means if name.startswith("sign ")), key=means.get)
        print(f"{preset}: {rate:,.0f} rewards a second")
        for name in (name for name in means if name not in anchors[:-1]):
            print(f"  {baselines[name].title}: {means[name]:.3f}")


def endless(options):
    """Questions for each second of CPU time, once the first thousand are drawn."""
    for preset in ("slant_controlled", "slant", "slant_pairs"):
        rows = iter(trompe.questions(preset, endless=True))
        # Whole batches, so that none is drawn outside the timing and used inside it.
        sum(1 for _ in itertools.islice(rows, 1008))
        start = time.process_time()
        count = sum(1 for _ in itertools.islice(rows, 512 * math.ceil(options.rows / 512)))
        print(f"{preset}: {count / (time.process_time() - start):.0f} questions a second")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["compare", "rewards", "endless"])
    parser.add_argument("--rows", type=int, default=2000)
    parser.add_argument("--inspect", default="inspect", metavar="PROGRAM")
    parser.add_argument("--lmms-eval", default="lmms-eval", metavar="PROGRAM")
    options = parser.parse_args()
    globals()[options.what](options)
