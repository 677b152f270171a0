import os

import pytest

from tests.machines import stub_nvidia_smi
from trompe.errors import TrompeError
from trompe.io import hardware


@pytest.mark.parametrize(
    ("visible", "found"),
    [
        (None, [("0", "Tesla V100"), ("1", "Tesla T4")]),
        ("1", [("1", "Tesla T4")]),
        ("GPU-1a", [("GPU-1a", "Tesla T4")]),
        ("1,-1,0", [("1", "Tesla T4")]),
        ("", []),
        ("-1", []),
        ("NoDevFiles", []),
    ],
)
def test_gpus_are_those_that_cuda_would_see(tmp_path, monkeypatch, visible, found):
    stub_nvidia_smi(tmp_path, monkeypatch, "Tesla V100", "Tesla T4")
    if visible is not None:
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    assert hardware.visible_gpus() == found


@pytest.mark.parametrize(
    ("cuda", "driver", "error", "cause"),
    [
        (None, "580.65", "not compiled", "built without CUDA. Install a CUDA build"),
        ("13.0", "535.104", "too old", "driver 580 or later, and this machine has 535. Update"),
        ("13.0", "580.65", "no kernel image is available", "compute capability 7.0. Install"),
        ("12.6", "535.104", "CUDA error: out of memory\nA hint", "out of memory. Check"),
    ],
)
def test_a_gpu_that_torch_cannot_use_is_an_error_with_its_cause(
    tmp_path, monkeypatch, cuda, driver, error, cause
):
    import torch

    def fail(*args, **kwargs):
        raise RuntimeError(error)

    stub_nvidia_smi(tmp_path, monkeypatch, "Tesla V100", driver=driver)
    monkeypatch.setattr(torch.version, "cuda", cuda)
    monkeypatch.setattr(torch, "ones", fail)
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda: (7, 0))
    with pytest.raises(TrompeError, match=rf"GPU 0 \(Tesla V100\).*{cause}.*DEVICES=-1"):
        hardware.torch_device()


@pytest.mark.skipif(hardware.gpus() > 0, reason="needs a machine where CUDA does not start")
def test_the_cpu_is_used_beside_a_broken_gpu_only_when_it_is_chosen(tmp_path, monkeypatch):
    stub_nvidia_smi(tmp_path, monkeypatch, "Tesla V100")
    with pytest.raises(TrompeError, match="Tesla V100"):
        hardware.torch_device()
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "-1")
    assert hardware.torch_device().type != "cuda"


@pytest.mark.parametrize(("quota", "cores"), [("max 100000", 8), ("50000 100000", 1)])
def test_a_container_has_only_the_cores_of_its_quota(tmp_path, monkeypatch, quota, cores):
    (tmp_path / "cpu.max").write_text(quota)
    monkeypatch.setattr(hardware, "CPU_QUOTA", tmp_path / "cpu.max")
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: set(range(8)), raising=False)
    assert hardware.cores() == cores
