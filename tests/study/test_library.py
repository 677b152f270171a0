import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from shutil import rmtree, which

import pytest

from trompe.errors import TrompeError
from trompe.study import library


@pytest.fixture
def registry(tmp_path, monkeypatch):
    """The folder of a registry on loopback that has the real packages. The cache is empty."""
    root = tmp_path / "registry"
    for package in library.PACKAGES:
        (folder := root / package.name / "-").mkdir(parents=True)
        (folder / package.tarball).write_bytes(library._cached(package))
    files = partial(SimpleHTTPRequestHandler, directory=root)
    with ThreadingHTTPServer(("127.0.0.1", 0), files) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        monkeypatch.setattr(library.constants, "HF_ASSETS_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("npm_config_registry", f"http://127.0.0.1:{server.server_port}/")
        yield root
        server.shutdown()


def test_packages_are_fetched_once_and_again_only_if_the_cache_is_damaged(registry, tmp_path):
    files = library.library_files()
    assert b"initJsPsych" in files["jspsych/core.js"]
    rmtree(registry / "jspsych")
    (tmp_path / "cache/trompe/npm" / library.PACKAGES[1].tarball).write_bytes(b"cut short")
    assert library.library_files() == files


def test_a_package_that_is_not_the_pinned_one_is_refused_and_not_cached(registry, tmp_path):
    (path,) = (registry / "jspsych/-").iterdir()
    path.write_bytes(path.read_bytes() + b"\0")
    with pytest.raises(TrompeError, match="has the wrong checksum"):
        library.library_files()
    assert not list((tmp_path / "cache").rglob("*.tgz"))
    path.unlink()
    with pytest.raises(TrompeError, match=r"Could not download jspsych@.*npm pack"):
        library.library_files()


@pytest.mark.skipif(not which("npm"), reason="needs npm on PATH")
def test_the_registry_in_npms_own_settings_is_used(tmp_path, monkeypatch):
    (tmp_path / "npmrc").write_text("registry=https://npm.lab.test/\n")
    for name in ("npm_config_registry", "NPM_CONFIG_REGISTRY", "NPM_CONFIG_USERCONFIG"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("npm_config_userconfig", str(tmp_path / "npmrc"))
    assert library._registry() == "https://npm.lab.test/"
