import io
from types import SimpleNamespace

import numpy as np
from PIL import Image

from trompe.generators.worker import Worker


def test_a_renderer_may_draw_each_row_into_the_same_memory(monkeypatch):
    def draw(rows):
        page = np.empty((600, 600), np.uint8)
        for row in rows:
            page[:] = row["key"]
            yield {"image": page[1:]}

    monkeypatch.setattr("trompe.io.hardware.cores", lambda: 2)
    renderer = SimpleNamespace(draw=draw, environment={})
    worker = Worker(SimpleNamespace(renderer=lambda *_: renderer), 50, gpu=False)
    for row in worker([{"key": grey} for grey in range(50)]).rows:
        assert Image.open(io.BytesIO(row["image"])).getextrema() == (row["key"], row["key"])
