import pytest
from huggingface_hub import constants

from tests.loopback_hub import READER, LoopbackHub
from trompe.io import hub as client


@pytest.fixture(scope="session")
def tiny_folders(tmp_path_factory):
    """Tiny models whose safety checker flags nothing. Copy them before changing them."""
    from tests.generators.illusion import tiny_models

    return tiny_models.save(tmp_path_factory.mktemp("models"))


@pytest.fixture
def empty_hub(tmp_path, monkeypatch):
    """A Hub on loopback, which this process uses with an empty cache."""
    with LoopbackHub(tmp_path) as hub:
        template = hub.url + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(constants, "ENDPOINT", hub.url)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", True)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_XET", True)
        monkeypatch.setattr(client, "FIRST_WAIT_S", 0)
        monkeypatch.setenv("HF_TOKEN", READER)
        yield hub
