"""Stand-ins for hardware that the tests' machine lacks."""

import os


def stub_nvidia_smi(folder, monkeypatch, *models, driver="580.65"):
    """Puts an nvidia-smi that lists these GPUs first on the PATH."""
    listing = "\n".join(f"GPU {n}: {model} (UUID: GPU-{n}abc)" for n, model in enumerate(models))
    script = folder / "nvidia-smi"
    script.write_text(f'#!/bin/sh\n[ "$1" = -L ] && echo "{listing}" || echo {driver}\n')
    script.chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
