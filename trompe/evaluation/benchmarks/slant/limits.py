"""What `--limit` keeps together, and what it balances."""

import numpy as np
import pandas as pd

from trompe.evaluation.trials import DECIMALS

PRIORITY = ("sign", "texture", "fov", "slant")
"""Where not all factors can be balanced, these come first."""
# Equal shares of these columns' levels would pull the design's own factors out of balance.
DERIVED = ("curvature", "physical_slant", "optical_slant", "eye_distance")


def pairs(rows: pd.DataFrame) -> pd.Series:
    """A number for each row, which the curvatures of one pattern share. Flat rows come last."""
    sign = np.sign(rows["signed_slant"])
    pattern = [rows[name] for name in ("cluster", "fov") if name in rows]
    turn = rows.groupby([*pattern, sign], dropna=False).cumcount()
    groups = rows.groupby([*pattern, turn], dropna=False).ngroup()
    return groups[sign.replace(0, 2).sort_values(kind="stable").index]


def factors(names: list[str], rows: pd.DataFrame, firsts: pd.DataFrame) -> list[pd.Series]:
    """Slants count without their sign, since a pair has both."""
    found = {name: firsts[name] for name in names if name not in DERIVED}
    sizes = rows.filter(regex="_slant$").select_dtypes("number").abs().round(DECIMALS)
    # A design sets one of the two slants, and the other then takes more values.
    given = sizes.filter(["optical_slant", "signed_slant"]).dropna(axis=1)
    found["slant"] = given[given.nunique().idxmin()][firsts.index]
    for cue in found.keys() & {*sizes}:
        found[cue] = sizes[cue][firsts.index]
        if sizes[cue].equals(sizes["signed_slant"]):
            del found[cue]
    if len(rows) < 1.5 * len(firsts):  # most rows have no partner of the other sign
        found["sign"] = np.sign(firsts["signed_slant"])
    return [found[name] for name in dict.fromkeys([*PRIORITY, *found]) if name in found]
