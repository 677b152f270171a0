"""A study that the service hosts, as someone without the token meets it."""

import json
import shutil

import pytest
from playwright.sync_api import expect

from tests.service.server import TOKEN, Server, until
from tests.study.participant import Participant, chromium, needs_chromium
from tests.study.studies import Made, hidden, table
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


@needs_chromium
def test_answers_are_saved_as_they_come_and_outlast_a_reload_and_a_lost_connection(tmp_path):
    rows = [{"fov": 10, "signed_slant": slant} for slant in (-50, -30, 20, 60)]
    made = Made(table(tmp_path / "data", rows), tmp_path, catches=1, response="number")
    root = tmp_path / "builds"

    def script(name):
        return made.truth(name) * (1 if name in made.key.catches else 0.5)

    with (
        Server(root, "--workers=0", f"--study={made.folder}", token=TOKEN) as server,
        chromium() as browser,
        Participant(browser, f"{server.url}/study/study") as person,
    ):
        person.agree()
        person.calibrate(card_pixels=300, distance=57)
        person.press("Start")
        person.answer(script, 2)
        until(lambda: len(stored(root)[0]["answers"]) == 2)
        person.page.reload()
        person.press("Go on")
        person.look()
        person.page.route("**/sittings", lambda request: request.abort())
        person.answer(script, 3)
        expect(person.page.get_by_text("Download my answers")).to_be_visible()
        assert len(stored(root)[0]["answers"]) == 2
        person.page.unroute("**/sittings")
        person.page.reload()
        expect(person.page.get_by_text("Your answers are saved")).to_be_visible()
        assert not person.page.context.cookies()
    (people,) = made.collected(*root.glob("answers/*")).series
    headline = people.headline
    assert [headline[name].value for name in ("error", "gain", "sign_accuracy")] == [20, 0.5, 1]
    (sitting,) = stored(root)
    assert sitting.keys() == {"study", "participant", "slot", "answers"}
    fields = {field for answer in sitting["answers"] for field in answer}
    assert fields == {"image", "response", "ms", "width_cm", "distance_cm"}
    assert len(root.with_suffix(".log").read_text().splitlines()) == 2  # where to find the pages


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
