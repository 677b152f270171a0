import getpass
import os
import re
import socket
import subprocess
import sys
import sysconfig
import tomllib
import venv
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from tests.machines import stub_nvidia_smi
from tests.manual.pages import ROOT
from tests.ray_jobs import workers
from trompe import doctor
from trompe.cli import main
from trompe.doctor import benchmarks, devices, software
from trompe.doctor.findings import Check
from trompe.io import hardware

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="a shell script is nvidia-smi")

OPTIONAL = ("ray", "torch", "transformers", "diffusers", "sklearn", "matplotlib", "fastapi")
REAL_GPU = hardware.gpus() > 0
TOKEN = "hf_a_token_that_only_tests_use"


def statuses(printed):
    lines = (line for line in printed.partition("\n\n")[0].splitlines() if line[0] != " ")
    return {line[9:28].strip(): line[:8].strip() for line in lines}


def python_without(folder, packages):
    """A Python that has all of this one's packages but these."""
    venv.create(folder, symlinks=True)
    [site] = folder.glob("lib/*/site-packages")
    for path in Path(sysconfig.get_path("purelib")).iterdir():
        if not path.name.startswith(packages):
            (site / path.name).symlink_to(path)
    return folder / "bin/python"


def test_without_torch_or_ray_nothing_is_broken_and_nothing_private_is_shared(
    tmp_path, monkeypatch
):
    stub_nvidia_smi(tmp_path, monkeypatch, "Tesla T4")
    plugin = tmp_path / "private.py"
    plugin.write_text(
        "from typing import Literal\nimport trompe\n"
        "@trompe.register\nclass Secret(trompe.Texture):\n"
        "    kind: Literal['secret'] = 'secret'\n    def pattern(self, rng, extent): ...\n"
    )
    with socket.create_server(("127.0.0.1", 0)) as hub:
        env = {"PYTHONPATH": str(ROOT), "HF_HOME": str(tmp_path / "hf"), "HF_TOKEN": TOKEN}
        env["HF_ENDPOINT"] = f"http://127.0.0.1:{hub.getsockname()[1]}"
        python = python_without(tmp_path / "venv", OPTIONAL)
        command = [python, "-m", "trompe", "doctor", "--benchmark", "--plugin", plugin]
        done = subprocess.run(command, env=os.environ | env, capture_output=True, text=True)
        hub.setblocking(False)
        with pytest.raises(BlockingIOError):
            hub.accept()
    assert done.returncode == 0, done.stdout + done.stderr
    found = statuses(done.stdout)
    working = {"trompe", "NVIDIA GPUs", "slant", "Hub token", "plug-ins", "slant speed"}
    assert found.pop("GPU 0 in EGL") == ("ok" if REAL_GPU else "missing")
    assert {subject for subject, status in found.items() if status == "ok"} == working
    assert {"Ray", "torch", "GPU 0 in CUDA", "diffusion", "cached models"} < found.keys()
    assert 'pip install ".[illusion]"' in done.stdout
    assert TOKEN not in done.stdout
    report, _, block = done.stdout.partition("```text")
    assert "texture secret" in report
    assert "Tesla T4" in block and "images a second" in block
    for private in ("secret", str(tmp_path), str(ROOT), getpass.getuser(), socket.gethostname()):
        assert not re.search(rf"(?<!\w){re.escape(private)}\b", block)


def test_a_crash_or_hang_is_broken_and_the_other_checks_still_run(monkeypatch, capsys):
    checks = [
        Check("crashes", workers.segfault, "Reboot."),
        Check("hangs", workers.hang, timeout_s=0.2),
        Check("fails", partial(os.stat, "/home/someone/absent")),
        Check("fails here", partial(int, "one"), own_process=False),
        Check("Ray", software.ray),
    ]
    monkeypatch.setattr(doctor, "_checks", lambda: checks)
    monkeypatch.setattr(benchmarks, "slant_speed", devices.machine)
    monkeypatch.setattr(benchmarks, "diffusion", devices.machine)
    with pytest.raises(SystemExit) as stopped:
        main(["doctor", "--benchmark"])
    printed, said = capsys.readouterr()
    assert stopped.value.code == 1
    assert "failed: crashes, hangs, fails, fails here." in said
    assert "crashed (Segmentation fault). Reboot." in printed
    assert statuses(printed)["Ray"] == "ok"
    assert printed.count("someone") == 1  # and not in the block to paste


@pytest.mark.skipif(REAL_GPU, reason="needs a machine where CUDA does not start")
def test_a_gpu_that_torch_cannot_use_is_broken_and_the_cpu_is_not(tmp_path, monkeypatch):
    stub_nvidia_smi(tmp_path, monkeypatch, "Tesla V100", driver="470.82")
    finding = devices.cuda()
    assert finding.status == "broken"
    assert "GPU 0 (Tesla V100)" in finding.detail
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "-1")
    assert devices.torch_without_cuda().status == "ok"


def test_slant_that_is_one_pixel_out_is_broken(monkeypatch):
    assert devices.slant(gpu=False).status == "ok"
    moved = np.roll(devices.draw_reference(gpu=False), 1, axis=0)
    monkeypatch.setattr(devices, "draw_reference", lambda gpu: moved)
    assert devices.slant(gpu=False).status == "broken"


def test_an_extra_with_an_old_package_is_broken(tmp_path, monkeypatch):
    (tmp_path / "uvicorn-0.1.dist-info").mkdir()
    (tmp_path / "uvicorn-0.1.dist-info/METADATA").write_text("Name: uvicorn\nVersion: 0.1\n")
    assert software.extra("serve").status == "ok"
    monkeypatch.syspath_prepend(tmp_path)
    finding = software.extra("serve")
    assert (finding.status, finding.detail[:29]) == ("broken", "uvicorn is 0.1, and must be >")


def test_every_extra_for_users_is_checked():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert set(software.EXTRAS) == project["optional-dependencies"].keys() - {"all", "dev"}


def test_the_benchmark_of_diffusion_is_broken_if_parity_fails(monkeypatch):
    from trompe.generators.illusion.recipes.diffusion import benchmark

    for holds, status in ((True, "ok"), (False, "broken")):
        monkeypatch.setattr(benchmark, "compare_with_stock", partial(SimpleNamespace, ok=holds))
        assert benchmarks.diffusion().status == status
