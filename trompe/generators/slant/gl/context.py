"""The one OpenGL context of a process, on the right device. Import this before pyrender."""

import ctypes
import os
import platform
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from trompe.errors import TrompeError
from trompe.io.collector import collector_paused
from trompe.io.hardware import GpuError, gpu_name

HEADLESS = sys.platform == "linux"
EGL_CUDA_DEVICE_NV = 0x323A
EGL_EXTENSIONS = 0x3055

INSTALL_LINES = {
    "debian": "sudo apt-get install libegl1 libgl1 libgl1-mesa-dri libglu1-mesa",
    "fedora": "sudo dnf install mesa-libEGL mesa-libGL mesa-libGLU mesa-dri-drivers",
    "suse": "sudo zypper install Mesa-libEGL1 Mesa-libGL1 Mesa-dri libGLU1",
    "arch": "sudo pacman -S mesa glu",
}

NVIDIA_EGL_FIX = (
    "Install the NVIDIA driver's EGL library (libnvidia-gl on Ubuntu), or in a container set "
    "NVIDIA_DRIVER_CAPABILITIES=compute,utility,graphics."
)
NOT_IN_EGL = f"EGL does not list it. {NVIDIA_EGL_FIX}"

_lock = threading.Lock()


def no_opengl(cause: BaseException) -> TrompeError:
    if sys.platform == "linux":
        release = platform.freedesktop_os_release()
        family = f"{release['ID']} {release.get('ID_LIKE', '')}".split()
        lines = (INSTALL_LINES[name] for name in family if name in INSTALL_LINES)
        fix = f"run `{next(lines, INSTALL_LINES['debian'])}`"
    elif sys.platform == "darwin":
        fix = "run trompe as a user who is logged in to the desktop"
    else:
        fix = "install the driver of your graphics card"
    return TrompeError(f"Slant needs OpenGL 3.3, which did not start ({cause}); {fix}.")


def choose_device(cuda_ordinals: Sequence[int | None], software: Sequence[bool], gpu: bool) -> int:
    """The index of the EGL device to draw on, given what each says of itself."""
    # EGL lists every GPU whatever CUDA_VISIBLE_DEVICES says, but those that CUDA can't see have no
    # ordinal. If several have one although a single GPU is visible, they are physical numbers.
    cuda = {ordinal: index for index, ordinal in enumerate(cuda_ordinals) if ordinal is not None}
    visible = os.environ.get("CUDA_VISIBLE_DEVICES", "")
    own = cuda.get(int(visible)) if len(cuda) > 1 and visible.isdigit() else cuda.get(0)
    mesa = software.index(True) if any(software) else None
    for index in (own, mesa) if gpu else (mesa, own):
        if index is not None:
            return index
    if not software or cuda:
        raise RuntimeError("EGL has no device for this worker")
    return 0


def _egl_devices() -> tuple[list[int | None], list[bool]]:
    from pyrender.platforms import egl

    prototype = ctypes.CFUNCTYPE(ctypes.c_uint, ctypes.c_void_p, ctypes.c_int, ctypes.c_void_p)
    query = prototype(egl.egl.eglGetProcAddress("eglQueryDeviceAttribEXT"))
    ordinals: list[int | None] = []
    software = []
    for device in egl.query_devices():
        extensions = egl._eglQueryDeviceStringEXT(device._display, EGL_EXTENSIONS) or b""
        ordinal = ctypes.c_ssize_t(-1)
        if b"EGL_NV_device_cuda" in extensions:
            query(device._display, EGL_CUDA_DEVICE_NV, ctypes.byref(ordinal))
        ordinals.append(ordinal.value if ordinal.value >= 0 else None)
        software.append(b"EGL_MESA_device_software" in extensions)
    egl.egl.eglGetError()  # a refused query must not be blamed on the next call
    return ordinals, software


def _start_egl_device(index: int) -> Any:
    from pyrender.platforms import egl

    started = egl.EGLPlatform(1, 1, egl.get_device_by_index(index))
    started.init_context()
    return started


def _start_egl(gpu: bool) -> tuple[Any, str | None]:
    """pyrender's platform, on the GPU if it is wanted and starts, and otherwise why it is not."""
    ordinals, software = _egl_devices()
    index = choose_device(ordinals, software, gpu)
    if ordinals[index] is None:
        problem = NOT_IN_EGL if gpu else "this process has already started OpenGL on the CPU."
        return _start_egl_device(index), problem
    try:
        return _start_egl_device(index), None
    except Exception as error:
        if not any(software):
            raise
        cause = " ".join(str(getattr(error, "err", None) or repr(error)).split())
    problem = f"its EGL device did not start ({cause}). Check its free memory. {NVIDIA_EGL_FIX}"
    return _start_egl_device(software.index(True)), problem


def _start_hidden_window() -> Any:
    from pyrender.platforms.pyglet_platform import PygletPlatform

    started = PygletPlatform(1, 1)
    started.init_context()
    started.make_current()
    return started


def mend_pyopengl() -> None:
    """pyrender pins a PyOpenGL that doesn't know the type of `ctypes.byref` in newer Pythons."""
    from OpenGL.arrays import ctypesparameters

    ctypesparameters.CtypesParameterHandler().register([type(ctypes.byref(ctypes.c_int()))])


def _bind_triton_first() -> None:
    """Mesa makes its LLVM global, and Triton, which torch loads on demand, crashes on it."""
    if (triton := find_spec("triton")) and triton.origin:
        for library in Path(triton.origin).parent.glob("_C/libtriton*.so"):
            with suppress(OSError):  # then torch can't load it either
                ctypes.CDLL(str(library))


class Context:
    """pyrender's offscreen context: EGL on Linux, and a hidden window elsewhere."""

    def __init__(self, gpu: bool) -> None:
        if HEADLESS:
            os.environ["PYOPENGL_PLATFORM"] = "egl"
            # Workers are the parallelism, and a rasteriser without threads survives a fork.
            os.environ["LP_NUM_THREADS"] = "0"
            _bind_triton_first()
        try:
            import pyrender
            from OpenGL import GL

            mend_pyopengl()
            self._platform, self.gpu_problem = (
                _start_egl(gpu) if HEADLESS else (_start_hidden_window(), None)
            )
        except Exception as error:  # each missing library fails in a way of its own
            raise no_opengl(error) from error
        self._process = os.getpid()
        self.description = {
            "pyrender": pyrender.__version__,
            "context": "EGL" if HEADLESS else "hidden window",
            "device": GL.glGetString(GL.GL_RENDERER).decode(),
            "opengl": GL.glGetString(GL.GL_VERSION).decode(),
        }
        self._release()

    @contextmanager
    def current(self) -> Iterator[None]:
        """Makes the context current in this thread, and keeps other threads waiting."""
        if os.getpid() != self._process and "llvmpipe" not in self.description["device"]:
            raise TrompeError(
                "This process was forked after its parent drew on a GPU, which OpenGL doesn't "
                "survive; give the DataLoader multiprocessing_context='spawn'."
            )
        with _lock:
            self._platform.make_current()
            try:
                yield
            finally:
                self._release()

    def _release(self) -> None:
        if HEADLESS:  # pyrender's own release does nothing under EGL
            from OpenGL import EGL

            display = self._platform._egl_display
            EGL.eglMakeCurrent(display, EGL.EGL_NO_SURFACE, EGL.EGL_NO_SURFACE, EGL.EGL_NO_CONTEXT)


_contexts: list[Context] = []


def shared_context(gpu: bool) -> Context:
    """The process's context. The first caller chooses its device."""
    with _lock:
        if not _contexts:
            with collector_paused():
                _contexts.append(Context(gpu))
    return _contexts[0]


def check_gpu() -> None:
    """Starts the process's context, and raises a GpuError if it could not start on the GPU."""
    if problem := shared_context(gpu=True).gpu_problem:
        raise GpuError(f"OpenGL can't use {gpu_name()}: {problem}")
