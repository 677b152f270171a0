"""A study that the service hosts, as someone without the token meets it."""

import json
import shutil

import pytest

from tests.service.server import TOKEN
from tests.study.studies import Made, hidden
from trompe.errors import InputError
from trompe.service.app import serve
from trompe.service.config import Config, Limits
from trompe.service.guard import Access

SITTINGS = "/study/study/sittings"


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    place = tmp_path_factory.mktemp("made")
    return Made(hidden(place / "data"), place, trials=4)


@pytest.fixture
def visitor(connect, made):
    return connect(Access(token=TOKEN), studies=(made.folder,), limits=Limits(participants=3))


def stored(root):
    return [json.loads(path.read_text()) for path in sorted(root.glob("answers/*/*"))]


def test_a_participant_reaches_the_study_and_nothing_else(visitor, made):
    shutil.copy(made.key_file, made.folder)
    sitting = visitor.post(SITTINGS).json()
    assert "<template" in visitor.get("/study/study").text
    for path in ("/api/builds", "/api/presets", "/openapi.json", "/static/new.js", "/study/"):
        assert visitor.get(path).status_code == 401
    for path in ("/", "/builds", "/docs"):
        assert visitor.get(path).url.path == "/login"
    own = f"0-{sitting['participant']}.json"
    for path in ("study.key.json", "%2e%2e/study.key.json", "images/", "sittings", own):
        assert visitor.get(f"/study/study/{path}").status_code == 404
    assert visitor.get("/study/study/%2e%2e/%2e%2e/api/builds").status_code == 404
    assert visitor.get("/study/other/").status_code == 404


def test_a_link_without_its_last_slash_keeps_the_participants_id(visitor):
    assert visitor.get("/study/study?PID=5f1a").url.raw_path == b"/study/study/?PID=5f1a"


def test_slots_are_given_in_turn_up_to_the_limit_and_a_deleted_one_again(visitor):
    assert [visitor.post(SITTINGS).json()["slot"] for _ in range(3)] == [0, 1, 2]
    assert visitor.post(SITTINGS).status_code == 429
    next(visitor.service.config.root.glob("answers/*/1-*")).unlink()
    assert visitor.post(SITTINGS).json()["slot"] == 1


def test_an_answer_once_saved_is_neither_replaced_nor_removed(visitor, made):
    begun, answers = visitor.post(SITTINGS).json(), made.sitting()["answers"]
    changed = [answer | {"ms": 1} for answer in answers[:3]]
    for sent in (answers[:2], changed, []):
        assert visitor.put(SITTINGS, json=begun | {"answers": sent}).status_code == 204
    assert stored(visitor.service.config.root)[0]["answers"] == [*answers[:2], changed[2]]


def test_only_what_the_page_could_send_is_stored(visitor, made):
    begun, (answer, *_) = visitor.post(SITTINGS).json(), made.sitting()["answers"]
    for change, status in (
        ({"participant": "0" * 32}, 404),
        ({"participant": "../../x"}, 422),
        ({"email": "ada@lab.test"}, 422),
        ({"answers": [answer | {"response": "Ada Lovelace"}]}, 422),
        ({"answers": [answer | {"note": "Ada"}]}, 422),
        ({"answers": [answer | {"ms": 10**99}]}, 422),
        ({"answers": [answer, answer]}, 422),
        ({"answers": made.sitting(1)["answers"]}, 422),
        ({"answers": [answer] * 20_000}, 413),
    ):
        assert visitor.put(SITTINGS, json=begun | change).status_code == status, change
    assert stored(visitor.service.config.root) == [begun]


def test_an_operators_mistakes_with_a_study_get_a_sentence(made, connect, tmp_path, monkeypatch):
    monkeypatch.setattr("socket.create_server", lambda *_, **__: pytest.fail("it would listen"))
    with pytest.raises(InputError, match="set TROMPE_TOKEN"):
        serve(Config(tmp_path, workers=0, studies=(made.folder,)), Access(), 0)
    cut = shutil.copytree(made.folder, tmp_path / "cut", ignore=shutil.ignore_patterns("*.png"))
    for studies, words in (
        ((made.data,), "is not a study"),
        ((made.folder, made.folder), "a name of its own"),
        ((cut,), "lacks some of its files"),
    ):
        with pytest.raises(InputError, match=words):
            connect(studies=studies)


def test_an_id_is_stored_only_by_a_study_that_asks_for_it(visitor, connect, tmp_path):
    assert visitor.post(SITTINGS, json={"external_id": "ada"}).status_code == 422
    assert not stored(visitor.service.config.root)
    made = Made(hidden(tmp_path / "data"), tmp_path, id_parameter="PROLIFIC_PID")
    asking = connect(Access(token=TOKEN), studies=(made.folder,))
    for refused in (None, "ada@lab.test", "-1+1", "x" * 65):
        assert asking.post(SITTINGS, json={"external_id": refused}).status_code == 422
    begun = asking.post(SITTINGS, json={"external_id": "5f1a"}).json()
    assert asking.put(SITTINGS, json=begun | {"external_id": "other"}).status_code == 204
    assert [one["external_id"] for one in stored(asking.service.config.root)] == ["5f1a"]
