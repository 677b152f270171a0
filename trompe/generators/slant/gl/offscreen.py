"""Draws slant images with OpenGL, from any thread."""

from collections.abc import Sequence

from trompe.generators.base import Pixels
from trompe.generators.slant.gl.context import shared_context
from trompe.generators.slant.patterns import Pattern
from trompe.generators.slant.view import View

# Each step is quicker when it is done for several rows in turn, since it stays in the CPU's caches.
ROWS_AT_ONCE = 16


class OffscreenRenderer:
    def __init__(self, size: int, gpu: bool) -> None:
        self._size, self._context = size, shared_context(gpu)
        self.environment = self._context.description

    def draw(self, view: View, pattern: Pattern) -> Pixels:
        return self.draw_all([(view, pattern)])[0]

    def draw_all(self, scenes: Sequence[tuple[View, Pattern]]) -> list[Pixels]:
        # pyrender can be imported only once the context has chosen its platform.
        from trompe.generators.slant.gl.canvas import shared_canvas

        with self._context.current():
            return [shared_canvas().draw(view, pattern, self._size) for view, pattern in scenes]
