"""Our two shaders as a pyrender program, with a quick way to set their uniforms.

PyOpenGL's usual functions inspect every array that they are given, which takes a tenth of a small
image's time. Its raw functions take an address instead, and still check for errors.
"""

import ctypes
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray
from OpenGL import GL
from OpenGL.raw.GL.VERSION import GL_2_0
from pyrender.shader_program import ShaderProgram

SHADERS = Path(__file__).with_name("shaders")
Uniforms = dict[str, NDArray[np.float32]]


class Program:
    """The shaders for a raster, or else for elements. The context must be current."""

    def __init__(self, raster: bool) -> None:
        defines = {"RASTER": 1} if raster else {}
        self._program = ShaderProgram(SHADERS / "sheet.vert", SHADERS / "sheet.frag", None, defines)
        self._program._add_to_context()
        self._location = cache(
            lambda name: GL.glGetUniformLocation(self._program._program_id, name)
        )

    def use(self) -> None:
        self._program._bind()

    def set(self, uniforms: Uniforms) -> None:
        """A value's shape tells its type: (4, 4) is a mat4, (1, 2) a vec2, and (n,) floats."""
        for name, value in uniforms.items():
            location = self._location(name)
            if value.shape == (4, 4):
                GL_2_0.glUniformMatrix4fv(location, 1, GL.GL_TRUE, address(value))
            else:
                set_all = GL_2_0.glUniform1fv if value.ndim == 1 else GL_2_0.glUniform2fv
                set_all(location, len(value), address(value))


def as_uniforms(**values: ArrayLike) -> Uniforms:
    return {name: np.ascontiguousarray(value, np.float32) for name, value in values.items()}


def address(array: NDArray[np.generic]) -> ctypes.c_void_p:
    """Where a contiguous array starts. The caller must keep the array alive."""
    return ctypes.c_void_p(array.ctypes.data)
