"""Checks of the machine, its GPUs and OpenGL."""

import platform
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from trompe import __version__
from trompe.doctor.findings import Finding, ok
from trompe.errors import TrompeError
from trompe.io import hardware
from trompe.io.words import counted, size_of

if TYPE_CHECKING:
    from trompe.generators.base import Pixels

REFERENCE = Path(__file__).with_name("slant.png")
# Dots and plaid are drawn by different shaders.
REFERENCE_SETTINGS = {"size": 256, "fov": 40, "optical_slant": 50, "curvature": "convex"}
REFERENCE_TEXTURES = ("dots", "plaid")
NO_TORCH = Finding("missing", 'torch is not installed. For models, run `pip install ".[all]"`.')


def machine() -> Finding:
    import psutil

    return ok(
        f"{__version__} on Python {platform.python_version()}, {platform.system()} "
        f"{platform.machine()}, {counted(hardware.cores(), 'core')}, "
        f"{size_of(psutil.virtual_memory().total)}"
    )


def driver() -> Finding:
    if problem := hardware.driver_problem():
        return Finding("broken", problem)
    if not (gpus := hardware.visible_gpus()):
        return Finding(
            "missing",
            "None is visible. If there is one, check `nvidia-smi` and CUDA_VISIBLE_DEVICES.",
        )
    return ok(f"{', '.join(model for _, model in gpus)}; driver {hardware.driver_version()}")


def cuda() -> Finding:
    """Checks that torch can run a kernel on the first visible GPU."""
    if not find_spec("torch"):
        return NO_TORCH
    import torch

    try:
        hardware.check_cuda()
    except hardware.GpuError as error:
        return Finding("broken", str(error))
    free, total = torch.cuda.mem_get_info()
    major, minor = torch.cuda.get_device_capability()
    return ok(f"compute capability {major}.{minor}; {size_of(free)} of {size_of(total)} free")


def torch_without_cuda() -> Finding:
    if not find_spec("torch"):
        return NO_TORCH
    import torch

    if find_spec("torchvision"):  # importing it fails if it was built for another version of torch
        import_module("torchvision")
    device = hardware.torch_device()
    torch.ones(1, device=device).add(1).item()
    return ok(f"{torch.__version__} runs on {device.type.upper()}")


def slant(gpu: bool) -> Finding:
    """Draws two slant images, on the first visible GPU if `gpu`, and compares with slant.png."""
    import numpy as np
    from PIL import Image

    from trompe.generators.base import Generator
    from trompe.generators.slant.gl.context import NOT_IN_EGL, shared_context

    try:
        context = shared_context(gpu)
    except TrompeError as error:
        return Finding("missing", str(error))
    if gpu and (problem := context.gpu_problem):
        detail = f"Slant will use the CPU instead of this GPU: {problem}"
        if problem == NOT_IN_EGL:
            return Finding("missing", detail, public=True)
        return Finding("broken", detail)
    with Image.open(REFERENCE) as reference:
        difference = np.abs(draw_reference(gpu).astype(int) - np.asarray(reference)).mean()
    result = f"{difference:.2f} grey levels from the reference, on {context.description['device']}"
    if difference > Generator.tolerance:
        fix = "Update the graphics driver or Mesa. Don't use slant images that were drawn here."
        return Finding("broken", f"{result}. {fix}", public=True)
    return ok(result)


def draw_reference(gpu: bool) -> "Pixels":
    """Draws the images that slant.png holds, side by side."""
    import numpy as np

    from trompe.spec import read_subset

    images = []
    for texture in REFERENCE_TEXTURES:
        subset = read_subset("slant", None, REFERENCE_SETTINGS | {"texture": texture})
        [drawn] = subset.generator.renderer(gpu, 1).draw([next(subset.rows())])
        assert isinstance(drawn, dict)
        images.append(drawn["image"])
    return np.hstack(images)
