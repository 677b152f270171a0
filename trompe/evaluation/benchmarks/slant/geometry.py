"""What a row's labels say about the cues in its image."""

from trompe.dataset.columns import Row

CUES = ("size", "foreshortening", "density")


def has_conflict(row: Row) -> bool:
    """Whether a cue indicates another slant than the surface has."""
    return any(
        abs(row.get(f"{cue}_slant", row["signed_slant"]) - row["signed_slant"]) > 1e-6
        for cue in CUES
    )


def is_dihedral(row: Row) -> bool:
    """Whether it is a fold of two flat faces, which is assumed where the data doesn't say."""
    return bool(row.get("surface", "dihedral") == "dihedral")


def has_scaling_contrast(row: Row) -> bool:
    """Whether its contrast follows from its angles, as for a centred fold of two flat faces."""
    is_plain = is_dihedral(row) and not has_conflict(row)
    return (
        is_plain
        and {"fov", "optical_slant"} <= row.keys()
        and not (row.get("tilt") or row.get("offset"))
    )
