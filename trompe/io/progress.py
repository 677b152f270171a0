"""Progress bars, which move less often in a log than on a terminal."""

import sys
from typing import Any

from tqdm.auto import tqdm


def bar(label: str, total: int, unit: str, brief: bool = False) -> Any:
    """Work that is often `brief` gets its bar only once it has taken a while."""
    return tqdm(
        desc=label,
        total=total,
        unit=unit,
        unit_scale=unit == "B",
        delay=2 if brief else 0,
        mininterval=0.2 if sys.stderr.isatty() else 5,
        disable=not total,
    )
