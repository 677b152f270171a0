"""The forecast on a machine whose nvidia-smi lists GPUs that a library can't use."""

import sys

import pytest

from tests.machines import stub_nvidia_smi
from tests.ray_jobs import workers
from trompe import TrompeError
from trompe.io import hardware
from trompe.io.hardware import GpuError, WorkerRequirements
from trompe.ray_jobs.backlog import Job
from trompe.ray_jobs.executor import Executor
from trompe.ray_jobs.gpu_checks import gpu_problem
from trompe.ray_jobs.in_process import InProcess

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="a shell script is nvidia-smi")


@pytest.fixture(autouse=True)
def two_gpus_and_64_cores(tmp_path, monkeypatch):
    stub_nvidia_smi(tmp_path, monkeypatch, "Tesla V100", "Tesla T4")
    monkeypatch.setattr(hardware, "cores", lambda: 64)


def needs(gpu, check):
    return WorkerRequirements(gpu, 4, 60, check_gpu=check)


def test_a_model_s_forecast_counts_only_the_gpus_that_work():
    model = needs("whole", workers.fail_on_gpu_1)
    executor = Executor().checked([model])
    assert executor.describe(model) == "1 Ray actor on 1 GPU"
    assert executor.warning(model, 1) == "no use of GPU 1 (Tesla T4)."


def test_a_model_with_no_usable_gpu_is_refused():
    model = needs("whole", workers.fail_on_any_gpu)
    with pytest.raises(GpuError, match="Tesla V100"):
        Executor().checked([model])
    with pytest.raises(GpuError, match="Tesla V100"):
        next(InProcess().run(Job(workers.cannot_start, [0], 1, model)))


def test_a_model_is_refused_while_the_driver_is_broken(tmp_path):
    said = "Failed to initialize NVML: Driver/library version mismatch"
    (tmp_path / "nvidia-smi").write_text(f"#!/bin/sh\necho '{said}'; exit 18")
    with pytest.raises(GpuError, match=f"{said}.*reboot"):
        Executor().checked([needs("whole", None)])


def test_light_work_moves_to_an_actor_for_each_core_and_says_so(capsys):
    light = needs("shared", workers.fail_on_any_gpu)
    assert Executor().describe(light) == "32 Ray actors on 2 GPUs"
    executor = Executor().checked([light])
    assert executor.describe(light) == "64 Ray actors on 64 CPU cores"
    assert executor.warning(light, 1) == "no use of GPU 0 (Tesla V100). The CPU draws instead."
    assert executor.adapt(light).gpu == "none"

    job = Job(lambda rows, gpu: lambda items: gpu, [0], 1, light)
    assert list(InProcess().run(job)) == [False]
    assert "The CPU draws instead." in capsys.readouterr().err


@pytest.mark.parametrize(
    ("check", "timeout_s", "said"),
    [(workers.segfault, 60, "crashed (Segmentation fault)"), (workers.hang, 0.5, "hung for 0.5 s")],
)
def test_a_driver_that_crashes_or_hangs_is_reported(check, timeout_s, said):
    assert said in gpu_problem(check, ("0", "Tesla V100"), timeout_s)


@pytest.mark.skipif(hardware.gpus() > 0, reason="needs a machine where CUDA and EGL lack a GPU")
def test_real_torch_and_egl_are_asked_before_a_row_is_drawn(tmp_path, monkeypatch, capsys):
    import trompe

    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "1")
    trompe.build("slant", out=tmp_path / "slant", size=32, limit=2)
    said = capsys.readouterr().err
    assert "\n  OpenGL can't use GPU 1 (Tesla T4): EGL does not list it" in said
    assert said.count("The CPU draws instead") == 1

    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    with pytest.raises(TrompeError, match=r"torch .* can't use GPU 1 \(Tesla T4\)"):
        trompe.build("IN", out=tmp_path / "IN", dry_run=True)
