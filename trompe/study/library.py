"""Downloads jsPsych from npm. A study includes its files, so browsers contact no third party."""

import base64
import hashlib
import io
import os
import re
import shutil
import subprocess
import tarfile
import urllib.request
from http.client import HTTPException
from pathlib import Path
from typing import NamedTuple

import filelock
from huggingface_hub import constants

from trompe.errors import TrompeError

PUBLIC_REGISTRY = "https://registry.npmjs.org"
MAX_BYTES = 20_000_000


class Package(NamedTuple):
    name: str
    version: str
    sha512: str
    """As `npm view NAME@VERSION dist.integrity` gives it."""
    files: dict[str, str]
    """Each file's path in a study, mapped to its path in the package."""

    @property
    def tarball(self) -> str:
        return f"{self.name.rpartition('/')[2]}-{self.version}.tgz"

    def matches(self, content: bytes) -> bool:
        return base64.b64encode(hashlib.sha512(content).digest()).decode() == self.sha512


PACKAGES = (
    Package(
        "jspsych",
        "8.3.0",
        "UrwSVG14v8oRX6WFQ1L6uuGT0G7KgRDSH48iKIVIQI+yMRGAlvg+tEUNFKe/1xZxgk3kZiZ5xP0AnpPqPj1zkg==",
        {"jspsych/core.js": "dist/index.browser.min.js", "jspsych/core.css": "css/jspsych.css"},
    ),
    Package(
        "@jspsych/plugin-preload",
        "2.1.0",
        "tQUViQQNK5RXc+sYjNyV1NKl8gt9Wl+sZ55kpW1eEn9I84WCSBtjPDthr7WxGMZeK+E/ybYucWMVcIwlncaHAg==",
        {"jspsych/preload.js": "dist/index.browser.min.js"},
    ),
)


def library_files() -> dict[str, bytes]:
    files = {}
    for package in PACKAGES:
        with tarfile.open(fileobj=io.BytesIO(_cached(package))) as archive:
            for path, member in package.files.items():
                file = archive.extractfile(f"package/{member}")
                assert file
                # A browser's debugger would fetch the source map from a CDN.
                files[path] = re.sub(rb"(?m)^//# sourceMappingURL=.*", b"", file.read())
    return files


def _cached(package: Package) -> bytes:
    cache = Path(constants.HF_ASSETS_CACHE, "trompe", "npm")
    cache.mkdir(parents=True, exist_ok=True)
    path = cache / package.tarball
    with filelock.FileLock(cache / ".lock"):
        if not (path.is_file() and package.matches(path.read_bytes())):
            path.write_bytes(_fetched(package, cache))
        return path.read_bytes()


def _fetched(package: Package, cache: Path) -> bytes:
    pinned = f"{package.name}@{package.version}"
    fix = (
        f"Set npm_config_registry to another registry, or run `npm pack {pinned}` and put the "
        f"file in {cache}."
    )
    url = f"{_registry().rstrip('/')}/{package.name}/-/{package.tarball}"
    try:
        with urllib.request.urlopen(url, timeout=60) as reply:
            content: bytes = reply.read(MAX_BYTES)
    except (OSError, ValueError, HTTPException) as error:
        # Some of these errors quote the URL, which may hold a password.
        cause = getattr(error, "reason", type(error).__name__)
        raise TrompeError(f"Could not download {pinned} from npm ({cause}). {fix}") from None
    if not package.matches(content):
        raise TrompeError(f"The download of {pinned} has the wrong checksum. {fix}")
    return content


def _registry() -> str:
    if named := os.environ.get("npm_config_registry") or os.environ.get("NPM_CONFIG_REGISTRY"):  # noqa: SIM112
        return named
    if npm := shutil.which("npm"):
        asked = subprocess.run([npm, "config", "get", "registry"], capture_output=True, text=True)
        return asked.stdout.strip() or PUBLIC_REGISTRY
    return PUBLIC_REGISTRY
