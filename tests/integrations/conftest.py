import pytest

import trompe
from tests.evaluation import fixtures
from tests.integrations.model import respond

illusions, server = fixtures.illusions, fixtures.server


@pytest.fixture(scope="session")
def data(tmp_path_factory):
    """The subset slant, with 24 rows to test on and 12 for examples."""
    out = tmp_path_factory.mktemp("slant") / "data"
    design = {"fov": [10, 40], "optical_slant": [30, 40, 50], "repeats": {"train": 1, "test": 2}}
    return trompe.build("slant", out=out, workers=0, size=32, **design)


@pytest.fixture
def evaluate(server):
    """`trompe eval` of the stand-in model."""
    server.behave = respond
    return lambda *where, **asking: trompe.evaluate(
        *where, model="openai:mock", base_url=server.url, **asking
    )
