import sys

import pytest

from tests.machines import stub_nvidia_smi
from tests.small import subset
from trompe.generators.slant.gl import context
from trompe.io.hardware import GpuError

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="stubs EGL's devices")


def draw():
    chosen = subset("slant", size=32)
    return next(chosen.generator.renderer(gpu=False, rows=1).draw(chosen.sample(2)))["image"]


@pytest.fixture
def start_with(tmp_path, monkeypatch):
    """Starts a second context, where EGL lists these devices. Real Mesa stands in for each."""
    context.shared_context(gpu=False)
    mesa, start = context._egl_devices()[1].index(True), context._start_egl_device
    stub_nvidia_smi(tmp_path, monkeypatch, "Tesla T4")

    def start_with(*devices):
        started = []

        def start_stub(index):
            if devices[index] == "broken":
                raise RuntimeError("EGL_BAD_ALLOC")
            started.append(devices[index])
            platform = start(mesa)
            platform.delete_context = lambda: None  # it would end the display that both share
            return platform

        listing = [None if d == "mesa" else 0 for d in devices], [d == "mesa" for d in devices]
        monkeypatch.setattr(context, "_egl_devices", lambda: listing)
        monkeypatch.setattr(context, "_start_egl_device", start_stub)
        monkeypatch.setattr(context, "_contexts", [])
        context.shared_context(gpu=True)
        return started

    return start_with


def test_a_gpu_that_egl_starts_is_used(start_with):
    assert start_with("mesa", "nvidia") == ["nvidia"]
    context.check_gpu()


@pytest.mark.parametrize(
    ("devices", "cause"),
    [(["mesa"], "EGL does not list it"), (["broken", "mesa"], "did not start.*EGL_BAD_ALLOC")],
)
def test_mesa_replaces_a_gpu_that_egl_lacks_and_the_check_says_why(start_with, devices, cause):
    assert start_with(*devices) == ["mesa"]
    with pytest.raises(GpuError, match=rf"GPU 0 \(Tesla T4\).*{cause}.*graphics"):
        context.check_gpu()


def test_the_target_is_complete_whenever_a_program_is_validated(monkeypatch):
    """Apple's driver fails the validation otherwise."""
    before = draw()
    from OpenGL import GL
    from OpenGL.GL import shaders

    from trompe.generators.slant.gl.canvas import shared_canvas

    statuses = []
    validate = shaders.glValidateProgram

    def recording(program):
        statuses.append(GL.glCheckFramebufferStatus(GL.GL_FRAMEBUFFER))
        validate(program)

    monkeypatch.setattr(shaders, "glValidateProgram", recording)
    shared_canvas.cache_clear()
    assert (draw() == before).all()
    assert statuses == [GL.GL_FRAMEBUFFER_COMPLETE]
