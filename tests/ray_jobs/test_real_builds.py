"""The command as users run it, on Ray, with real processes and real signals."""

import os
import re
import secrets
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress

import psutil
import pytest

import trompe
from tests.small import TROMPE, contents, subset
from trompe.ray_jobs.cluster import LOOPBACK_ONLY

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="signals and process names")

SETTINGS = {"size": 64, "repeats.train": 25}


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    return contents(
        trompe.build("slant", out=tmp_path_factory.mktemp("clean"), workers=0, **SETTINGS)
    )


class Build:
    def __init__(self, out, *options, program=TROMPE, env=None):
        self.out, self._mark = out, secrets.token_hex(8)
        sets = [f"--set={key}={value}" for key, value in SETTINGS.items()]
        self._log = out.with_name(f"{self._mark}.log")
        with self._log.open("w") as log:
            self.process = subprocess.Popen(
                [*program, "build", "slant", *sets, "--out", out, *options],
                env=os.environ | {"TEST_MARK": self._mark} | (env or {}),
                stderr=log,
                start_new_session=True,
                preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
            )

    def batches(self):
        return len(list(self.out.rglob("batch-*.parquet")))

    def wait_for_batches(self, count):
        while self.batches() < count:
            assert self.process.poll() is None, self._log.read_text()
            time.sleep(0.01)
        self._family = psutil.Process(self.process.pid).children(recursive=True)
        return self._family

    def finish(self):
        status = self.process.wait(240)
        self.said = self._log.read_text()
        assert "Traceback" not in self.said
        return status

    def survivors(self):
        """Actors outlive a killed driver by seconds."""
        deadline = time.monotonic() + 40
        while (
            alive := list(filter(self._is_ours, psutil.process_iter()))
        ) and time.monotonic() < deadline:
            time.sleep(0.2)
        return alive

    def _is_ours(self, process):
        with suppress(psutil.Error):
            ours = (
                process in getattr(self, "_family", []) or self._mark in process.environ().values()
            )
            return ours and process.status() != psutil.STATUS_ZOMBIE
        return False


@pytest.mark.parametrize(
    ("send", "number", "status"),
    [
        (os.kill, signal.SIGKILL, -9),
        (os.kill, signal.SIGTERM, 143),
        (os.killpg, signal.SIGINT, 130),
    ],
)
def test_after_a_signal_no_process_is_left_and_the_same_command_finishes(
    tmp_path, clean, send, number, status
):
    build = Build(tmp_path / "data", "--workers=2")
    build.wait_for_batches(2)
    send(build.process.pid, number)
    assert build.finish() == status
    assert build.survivors() == []
    again = Build(tmp_path / "data")
    assert again.finish() == 0
    assert int(re.search(r"train: ([\d,]+) kept", again.said)[1].replace(",", "")) >= 256
    assert contents(tmp_path / "data") == clean


def test_a_killed_actor_is_replaced_and_the_worker_count_changes_no_byte(tmp_path, clean):
    build = Build(tmp_path / "data", "--workers", "3")
    next(p for p in build.wait_for_batches(1) if p.name().startswith("ray::Actor.work")).kill()
    assert build.finish() == 0
    assert build.survivors() == []
    assert contents(tmp_path / "data") == clean


def test_a_build_that_moves_to_ray_midway_changes_no_byte(tmp_path, clean):
    (tmp_path / "eager.py").write_text("""
from trompe.cli import main
from trompe.io import hardware
from trompe.ray_jobs import gradual

hardware.cores = lambda: 2
gradual.RAY_START_SECONDS, gradual.MIN_SAMPLE_SECONDS = 0, 1e-9
main()
""")
    build = Build(tmp_path / "data", program=[sys.executable, tmp_path / "eager.py"])
    assert any(process.name().startswith("ray::") for process in build.wait_for_batches(5))
    assert build.finish() == 0
    assert "drawn by this process, or by 2 Ray actors" in build.said
    assert contents(tmp_path / "data") == clean


def test_two_builds_share_a_node_with_a_long_tmpdir_and_write_nothing_at_home(tmp_path):
    (long := tmp_path / ("scratch" * 20)).mkdir()
    (home := tmp_path / "home").mkdir()
    env = {"TMPDIR": str(long), "HOME": str(home)}
    builds = [Build(tmp_path / name, "--limit=8", "--workers=1", env=env) for name in "ab"]
    assert [build.finish() for build in builds] == [0, 0]
    assert contents(tmp_path / "a") == contents(tmp_path / "b")
    assert not (home / ".ray").exists()


@pytest.mark.skipif(not shutil.which("strace"), reason="needs strace")
def test_a_local_build_binds_and_connects_on_loopback_only(tmp_path):
    trace = [
        "strace",
        "-f",
        "--seccomp-bpf",
        "-qq",
        "-e",
        "trace=bind,connect,sendto",
        "-o",
        tmp_path / "calls",
    ]
    assert (
        Build(tmp_path / "data", "--limit=8", "--workers=1", program=[*trace, *TROMPE]).finish()
        == 0
    )
    calls = (tmp_path / "calls").read_text()
    addresses = set(re.findall(r'inet_(?:addr\(|pton\(AF_INET6, )"([^"]+)"', calls))
    assert addresses
    assert addresses <= {"127.0.0.1", "::1", "::ffff:127.0.0.1"}


def test_a_node_that_joins_takes_over_from_one_that_is_killed(tmp_path, clean):
    with tempfile.TemporaryDirectory(dir="/tmp", ignore_cleanup_errors=True) as short:
        env = LOOPBACK_ONLY | {"RAY_AUTH_TOKEN": secrets.token_hex(32), "RAY_TMPDIR": short}
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        command = [sys.executable, "-m", "tests.ray_jobs.nodes"]
        with subprocess.Popen(command, env=os.environ | env, **pipes) as cluster:

            def tell(order):
                print(order, file=cluster.stdin, flush=True)
                assert cluster.stdout.readline() == "done\n"

            address = cluster.stdout.readline().strip()
            tell("add")
            build = Build(tmp_path / "data", "--address", address, env=env)
            build.wait_for_batches(1)
            tell("kill")
            assert 0 < build.batches() < 20
            time.sleep(15)  # long enough for Ray to declare it dead, which leaves no worker
            assert build.process.poll() is None
            tell("add")
            assert build.finish() == 0
    assert contents(tmp_path / "data") == clean


def test_a_row_that_always_crashes_its_actor_is_reported_and_the_rest_are_kept(tmp_path, clean):
    victim = subset("slant", **SETTINGS).plans()["test"][-1]["id"]
    (tmp_path / "crashing.py").write_text(f"""
import os
from trompe.cli import main
from trompe.generators.worker import Worker

class Crashing(Worker):
    def __call__(self, rows):
        if any(row["id"] == "{victim}" for row in rows):
            os._exit(1)
        return super().__call__(rows)

import trompe.pipeline
trompe.pipeline.Worker = Crashing
main()
""")
    build = Build(
        tmp_path / "data", "--workers=1", program=[sys.executable, tmp_path / "crashing.py"]
    )
    assert build.finish() == 1
    assert f"{victim}: Its worker crashed" in build.said
    again = Build(tmp_path / "data")
    assert again.finish() == 0
    assert "train: 5,000 kept, 0 new\n  test: 399 kept, 1 new" in again.said
    assert contents(tmp_path / "data") == clean


def test_a_second_build_into_the_folder_is_refused_and_the_first_finishes(tmp_path, clean):
    first = Build(tmp_path / "data", "--workers=0")
    first.wait_for_batches(1)
    first.process.send_signal(signal.SIGSTOP)
    second = Build(tmp_path / "data", "--workers=0")
    status = second.finish()
    first.process.send_signal(signal.SIGCONT)
    assert (status, first.finish()) == (1, 0)
    assert "Another trompe is at work" in second.said
    assert contents(tmp_path / "data") == clean


@pytest.mark.skipif(not shutil.which("prlimit"), reason="needs prlimit")
def test_a_shard_that_the_disk_refuses_costs_no_drawn_row(tmp_path, clean):
    cramped = Build(
        tmp_path / "data", "--workers=0", program=["prlimit", "--fsize=3000000", *TROMPE]
    )
    assert cramped.finish() == 1
    assert "Finished rows are kept" in cramped.said
    again = Build(tmp_path / "data")
    assert again.finish() == 0
    assert "train: 1,000 kept, 4,000 new" in again.said  # all that went into that shard
    assert contents(tmp_path / "data") == clean
