"""`trompe doctor`: what this machine can run, and how to fix what it can't."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial

from trompe import registry
from trompe.doctor import benchmarks, devices, software
from trompe.doctor.findings import Check, Finding
from trompe.errors import TrompeError
from trompe.io import hardware
from trompe.ray_jobs.isolated import isolated

REINSTALL_DRIVER = "Reboot, or reinstall the NVIDIA driver."
FIX_RAY = "Try again if the machine is busy, or reinstall Ray. You can build with --workers 0."
NO_GPU = {"CUDA_VISIBLE_DEVICES": "-1"}
NVIDIA_SMI_TIMEOUT_S = 30


def examine(benchmark: bool = False) -> Iterator[tuple[str, Finding]]:
    """Checks this machine, without using the network.

    Args:
        benchmark: Whether to measure slant and diffusion too, which takes minutes.

    Yields:
        Each check's subject and finding, in a fixed order.

    Example:
        >>> [subject for subject, finding in examine() if finding.status == "broken"]
        []
    """
    checks = _checks()
    with ThreadPoolExecutor(hardware.cores() + 1) as threads:
        findings = threads.map(Check.run, checks)
        yield from zip((check.subject for check in checks), findings, strict=True)
    if benchmark:  # one at a time, so that nothing else competes for the machine
        for check in (
            Check("slant speed", benchmarks.slant_speed),
            Check("diffusion", benchmarks.diffusion, timeout_s=3600),
        ):
            yield check.subject, check.run()


def _checks() -> list[Check]:
    return [
        Check("trompe", devices.machine, own_process=False),
        Check("NVIDIA GPUs", devices.driver, REINSTALL_DRIVER, timeout_s=NVIDIA_SMI_TIMEOUT_S),
        *_gpu_checks(),
        Check("slant", partial(devices.slant, False), "Reinstall Mesa or the graphics driver."),
        Check("torch", devices.torch_without_cuda, "Reinstall torch and torchvision.", NO_GPU),
        Check("Ray", software.ray, FIX_RAY, NO_GPU),
        *(
            Check(f"extra {name}", partial(software.extra, name), own_process=False)
            for name in software.EXTRAS
        ),
        Check("cached models", software.models),
        Check("Hub token", software.hub_token, "Run `hf auth login`."),
        Check("plug-ins", partial(software.plugins, registry.plugin_files), "Repair the plug-in."),
    ]


def _gpu_checks() -> Iterator[Check]:
    gpus = []
    with suppress(TrompeError):  # the check of the driver reports this
        gpus = isolated(hardware.visible_gpus, NVIDIA_SMI_TIMEOUT_S)
    for position, (entry, _) in enumerate(gpus):
        name = f"GPU {entry if entry.isdigit() else position}"  # a UUID would identify the machine
        only_this = {"CUDA_VISIBLE_DEVICES": entry}
        yield Check(f"{name} in CUDA", devices.cuda, REINSTALL_DRIVER, only_this)
        yield Check(f"{name} in EGL", partial(devices.slant, True), REINSTALL_DRIVER, only_this)
