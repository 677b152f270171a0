"""Draws a pattern in a view: a pyrender scene, with our shaders in place of its lit ones.

pyrender's own pass has five grey levels at an edge, and reading back its multisampled colour and
depth takes longer than all of this one. Everything here needs the context to be current.
"""

import math
from functools import cache, lru_cache

import numpy as np
import pyrender
import trimesh
from numpy.typing import NDArray
from OpenGL import GL
from OpenGL.raw.GL.VERSION import GL_1_0, GL_1_5

from trompe.generators.base import Pixels
from trompe.generators.slant.gl.program import Program, Uniforms, address, as_uniforms
from trompe.generators.slant.patterns import Elements, Pattern, Raster
from trompe.generators.slant.surfaces import Floats
from trompe.generators.slant.view import View


class Canvas:
    def __init__(self) -> None:
        self._scene = pyrender.Scene(bg_color=np.ones(4))
        self._perspective = pyrender.PerspectiveCamera(yfov=1.0, aspectRatio=1.0)
        self._orthographic = pyrender.OrthographicCamera(xmag=1.0, ymag=1.0, zfar=10.0)
        self._eye = self._scene.add(self._perspective)
        self._mesh: trimesh.Trimesh | None = None
        self._surface = pyrender.Node()
        self._scene.add_node(self._surface)
        self._raster: NDArray[np.float32] | None = None
        self._program = cache(Program)
        self._staged = lru_cache(4096)(self._stage)
        self._size = 0
        target = GL.glGenRenderbuffers(1)
        GL.glBindRenderbuffer(GL.GL_RENDERBUFFER, target)
        GL.glBindFramebuffer(GL.GL_FRAMEBUFFER, GL.glGenFramebuffers(1))
        GL.glFramebufferRenderbuffer(
            GL.GL_FRAMEBUFFER, GL.GL_COLOR_ATTACHMENT0, GL.GL_RENDERBUFFER, target
        )
        GL.glBindTexture(GL.GL_TEXTURE_2D, GL.glGenTextures(1))
        GL.glTexParameteri(GL.GL_TEXTURE_2D, GL.GL_TEXTURE_MIN_FILTER, GL.GL_LINEAR)
        for wrap in (GL.GL_TEXTURE_WRAP_S, GL.GL_TEXTURE_WRAP_T):
            GL.glTexParameteri(GL.GL_TEXTURE_2D, wrap, GL.GL_MIRRORED_REPEAT)
        GL.glPixelStorei(GL.GL_PACK_ALIGNMENT, 1)
        GL.glClearColor(*self._scene.bg_color)
        GL.glDisable(GL.GL_DITHER)
        # No surface hides part of itself, so there is no depth to test or clip.
        GL.glEnable(GL.GL_DEPTH_CLAMP)
        # Ink is subtracted, which is exact where two elements share a pixel without touching.
        GL.glEnable(GL.GL_BLEND)
        GL.glBlendEquation(GL.GL_FUNC_REVERSE_SUBTRACT)
        GL.glBlendFunc(GL.GL_ONE, GL.GL_ONE)

    def draw(self, view: View, pattern: Pattern, size: int) -> Pixels:
        # This comes first: on macOS, a program fails validation while the target has no storage.
        if size != self._size:
            GL.glRenderbufferStorage(GL.GL_RENDERBUFFER, GL.GL_R8, size, size)
            GL.glViewport(0, 0, size, size)
            self._size = size
        mesh, uniforms = self._staged(view, size)
        strips = self._strips(mesh)
        program = self._program(isinstance(pattern, Raster))
        program.use()
        if isinstance(pattern, Raster):
            boxes = self._load(pattern, view.bounds, program)
        else:
            boxes = _boxes(pattern)[pattern.touches(view.bounds)]
        program.set(uniforms)

        GL.glClear(GL.GL_COLOR_BUFFER_BIT)
        if len(boxes):
            strips._bind()
            # The primitive's second buffer holds the poses of its instances.
            GL.glBindBuffer(GL.GL_ARRAY_BUFFER, strips._buffers[1])
            GL_1_5.glBufferData(GL.GL_ARRAY_BUFFER, boxes.nbytes, address(boxes), GL.GL_STREAM_DRAW)
            GL.glDrawArraysInstanced(strips.mode, 0, len(strips.positions), len(boxes))
        pixels = np.empty((size, size), np.uint8)
        GL_1_0.glReadPixels(0, 0, size, size, GL.GL_RED, GL.GL_UNSIGNED_BYTE, address(pixels))
        return pixels[::-1].copy()

    def _stage(self, view: View, size: int) -> tuple[trimesh.Trimesh, Uniforms]:
        """Poses the surface and the camera. Returns the mesh, and what the shaders need to know."""
        self._scene.set_pose(self._surface, view.pose())
        eye = np.eye(4)
        if view.fov:
            self._perspective.yfov, eye[2, 3] = math.radians(view.fov), 1 / view.nearness
        else:
            self._orthographic.xmag = self._orthographic.ymag = view.half
        self._eye.camera = self._perspective if view.fov else self._orthographic
        self._scene.set_pose(self._eye, eye)
        to_eye = np.linalg.inv(self._scene.get_pose(self._eye)) @ self._scene.get_pose(
            self._surface
        )
        mesh = view.surface.mesh()[0]
        # Rounded as they are in the vertex shader.
        seams = np.asarray(mesh.vertex_attributes["uv"], np.float32)[::2, 0].astype(float)
        return mesh, as_uniforms(
            to_clip=self._eye.camera.get_projection_matrix() @ to_eye,
            size=size,
            turn=[view.turn],
            in_view=[view.bounds[:, 0]],
            seams=view.project(seams) * size / 2,
        )

    def _strips(self, mesh: trimesh.Trimesh) -> pyrender.Primitive:
        """The mesh as a primitive. Only the latest is kept in the context."""
        if mesh is not self._mesh:
            if self._surface.mesh:
                self._surface.mesh.primitives[0]._remove_from_context()
            strips = _primitive(mesh)
            strips._add_to_context()
            self._mesh, self._surface.mesh = mesh, pyrender.Mesh([strips])
        return self._surface.mesh.primitives[0]

    def _load(self, raster: Raster, bounds: Floats, program: Program) -> NDArray[np.float32]:
        """Returns the one box, over all that is in view, that the raster is drawn in."""
        if raster.values is not self._raster:
            self._raster = raster.values
            GL.glTexImage2D(
                GL.GL_TEXTURE_2D, 0, GL.GL_R32F, *raster.values.shape[::-1], 0, GL.GL_RED,
                GL.GL_FLOAT, np.ascontiguousarray(raster.values, np.float32),
            )  # fmt: skip
        center, axes = bounds.mean(0), np.diag(np.ptp(bounds, axis=0) / 2)
        to_raster = np.eye(4)
        to_raster[:3, :3] = raster.from_sheet() @ np.block([[axes, center[:, None]], [0, 0, 1]])
        program.set(as_uniforms(to_raster=to_raster, outline=raster.outline))
        return _boxes(Elements(center[None], axes[None]))


@cache
def shared_canvas() -> Canvas:
    return Canvas()


def _primitive(mesh: trimesh.Trimesh) -> pyrender.Primitive:
    """The mesh's triangles, each vertex with what `sheet.vert` needs to slide it along a strip."""
    corners, uv = mesh.triangles, np.asarray(mesh.vertex_attributes["uv"])[mesh.faces]
    along_u = np.linalg.solve(uv[:, 1:] - uv[:, :1], corners[:, 1:] - corners[:, :1])[:, 0]
    sides = np.column_stack([uv[..., 0].min(1), uv[..., 0].max(1)])
    return pyrender.Primitive(
        positions=corners.reshape(-1, 3),
        tangents=np.column_stack([along_u, np.arange(len(uv)) // 2]).repeat(3, axis=0),
        texcoord_0=uv.reshape(-1, 2),
        texcoord_1=sides.repeat(3, axis=0),
    )


def _boxes(elements: Elements) -> NDArray[np.float32]:
    """A pose for each element, column by column as OpenGL wants it."""
    boxes = np.zeros((len(elements.centers), 4, 4), np.float32)
    boxes[:, :2, :2] = elements.axes.swapaxes(-1, -2)
    boxes[:, 3, :2] = elements.centers
    return boxes
