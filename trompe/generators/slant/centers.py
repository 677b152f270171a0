"""Reads a table of dot centres."""

from contextlib import suppress

from trompe.generators.settings import Asset, path_of
from trompe.io.tables import as_typed, read_table

MAX_BYTES = 20_000_000
MAX_DOTS = 200_000


def read_centers(source: object) -> Asset:
    """Columns u and v of a CSV file, as a clean one."""
    path, points = path_of(source), set()
    for line, row in read_table(path, ["u"], MAX_BYTES):
        if "v" not in row or "u" not in row:
            raise ValueError(f"{path} needs a header with columns u and v")
        points.add(tuple(_coordinate(row[name], f"{path}, line {line}") for name in "uv"))
        if len(points) > MAX_DOTS:
            raise ValueError(f"{path} has more than the limit of {MAX_DOTS:,} dots")
    if not any(max(map(abs, point)) <= 1 for point in points):
        raise ValueError(f"{path} has no dot on the faces; scale u and v to run from -1 to 1")
    lines = ["u,v", *(f"{u!r},{v!r}" for u, v in sorted(points)), ""]
    return Asset("\n".join(lines).encode(), ".csv")


def _coordinate(cell: object, where: str) -> float:
    with suppress(ValueError):
        if abs(value := float(as_typed(str(cell)))) <= 10:
            return value
    raise ValueError(f"{where}: {cell!r} is not a coordinate on a sheet that spans -1 to 1")
