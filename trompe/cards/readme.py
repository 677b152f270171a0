"""Reads and backs up a README.md that someone else may have written or edited."""

import hashlib
import re
from typing import Any

import yaml


def data_files(content: bytes) -> dict[str, Any]:
    """The files that a README's header lists for `load_dataset`, by config and then by split."""
    header = re.match(r"\s*---\r?\n(.*?)\n---", content.decode("utf-8-sig", "replace"), re.DOTALL)
    try:
        configs = yaml.safe_load(header[1])["configs"] if header else []
        return {
            str(config["config_name"]): _by_split(config.get("data_files")) for config in configs
        }
    except (yaml.YAMLError, LookupError, TypeError, ValueError, RecursionError):
        return {}


def backup_name(content: bytes, copy: int = 1) -> str:
    """The name under which a README with this content is kept when a card replaces it."""
    number = f"-{copy}" if copy > 1 else ""
    return f"README.edited-{hashlib.sha256(content).hexdigest()[:8]}{number}.md"


def _by_split(files: Any) -> Any:
    try:
        return {entry["split"]: entry["path"] for entry in files}
    except (LookupError, TypeError):
        return files
