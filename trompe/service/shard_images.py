"""One image out of a shard, without decoding the hundred that share its row group."""

import mmap
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np
import pyarrow.parquet as pq

from trompe.dataset.parquet import PNG
from trompe.errors import TrompeError


def read_image(shard: Path, column: str, row: int) -> bytes:
    """Our writer stores values plain and uncompressed: four bytes of length, then the PNG."""
    first, end, stop = max(chunk for chunk in _chunks(shard, column) if chunk[0] <= row)
    with shard.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        for _ in range(first, row + 1):
            # Only a page's header can lie between two values.
            if (start := data.find(PNG, end, stop)) < 0:
                raise TrompeError(f"{shard.name} is damaged; have the operator delete the build.")
            end = start + int.from_bytes(data[start - 4 : start], "little")
        return data[start:end]


def thumbnail(png: bytes, width: int) -> bytes | None:
    """A JPEG, unless the picture is no wider than that already."""
    full = int.from_bytes(png[16:20])
    if full <= width:
        return None
    pixels = np.asarray(cv2.imdecode(np.frombuffer(png, np.uint8), cv2.IMREAD_ANYCOLOR))
    small = cv2.resize(pixels, None, fx=width / full, fy=width / full, interpolation=cv2.INTER_AREA)
    return cv2.imencode(".jpg", small, [cv2.IMWRITE_JPEG_QUALITY, 90])[1].tobytes()


@lru_cache(maxsize=1024)
def _chunks(shard: Path, column: str) -> list[tuple[int, int, int]]:
    """For each row group: its first row, and where the column's bytes start and stop."""
    metadata = pq.read_metadata(shard)
    index = [leaf.path for leaf in metadata.schema].index(f"{column}.bytes")
    chunks, first = [], 0
    for group in map(metadata.row_group, range(metadata.num_row_groups)):
        chunk = group.column(index)
        start = chunk.data_page_offset
        chunks.append((first, start, start + chunk.total_compressed_size))
        first += group.num_rows
    return chunks
