"""Ids, seeds and keys are hashes of what they stand for."""

import hashlib
import json

_canonical = json.JSONEncoder(sort_keys=True, separators=(",", ":")).encode


def digest(*parts: object) -> str:
    """128 bits in hex, the same on every platform for the same JSON values."""
    return hashlib.blake2b(_canonical(parts).encode(), digest_size=16).hexdigest()


def derive_seed(*parts: object) -> int:
    """63 bits, which fit an int64 column, TOML and `torch.Generator`."""
    return int(digest("seed", *parts)[:16], 16) >> 1


def unit_draw(*parts: object) -> float:
    """A uniform draw from [0, 1) that no library's random stream can change."""
    return (derive_seed(*parts) >> 10) / 2**53
