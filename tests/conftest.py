import os

import pytest

# `load_dataset` reports every load to a counter on the network unless told not to.
os.environ["HF_UPDATE_DOWNLOAD_COUNTS"] = "0"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
# Tiny models gain nothing from threads, which spin when the machine is busy.
os.environ["OMP_NUM_THREADS"] = "1"


def pytest_collection_modifyitems(items):
    """The longest files start first, so that no worker is left alone with one at the end."""
    items.sort(key=lambda item: item.path.parent.name not in ("ray_jobs", "manual"))


@pytest.fixture(scope="session", autouse=True)
def private_caches(tmp_path_factory):
    import datasets
    from huggingface_hub import constants

    cache = tmp_path_factory.mktemp("datasets")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HF_DATASETS_CACHE", str(cache))
        patch.setattr(datasets.config, "HF_DATASETS_CACHE", cache)
        patch.setenv("HF_ASSETS_CACHE", str(cache / "assets"))
        patch.setattr(constants, "HF_ASSETS_CACHE", str(cache / "assets"))
        yield


@pytest.fixture(autouse=True)
def no_plug_in_outlives_its_test():
    from trompe import registry

    yield
    registry.plugin_files.clear()
    for family in registry.REGISTRIES.values():
        for kind in family.plugins():
            del family._classes[kind]


@pytest.fixture
def drawn(monkeypatch):
    """The id of every row that this process is asked to draw."""
    from trompe.generators.worker import Worker

    ids, draw = [], Worker.__call__

    def counting(worker, rows):
        ids.extend(row["id"] for row in rows)
        return draw(worker, rows)

    monkeypatch.setattr(Worker, "__call__", counting)
    return ids
