"""Draws slant images with OpenGL, from any thread."""

from trompe.generators.base import Pixels
from trompe.generators.slant.gl.context import shared_context
from trompe.generators.slant.patterns import Pattern
from trompe.generators.slant.view import View


class OffscreenRenderer:
    def __init__(self, size: int, gpu: bool) -> None:
        self._size, self._context = size, shared_context(gpu)
        self.environment = self._context.description

    def draw(self, view: View, pattern: Pattern) -> Pixels:
        # pyrender can be imported only once the context has chosen its platform.
        from trompe.generators.slant.gl.canvas import shared_canvas

        with self._context.current():
            return shared_canvas().draw(view, pattern, self._size)
