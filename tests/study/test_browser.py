"""A study on a plain web server, in Chromium."""

import csv
import json
import math
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import expect

from tests.evaluation.runs import run
from tests.study.participant import Participant, chromium, needs_chromium
from tests.study.studies import Made, hidden, table
from trompe.evaluation.report.command import report

pytestmark = needs_chromium
CONSENT = '<img src=x onerror="document.title=1"> Ethik-Nr. 7 §2'


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def url(tmp_path):
    files = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), files) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        yield f"http://127.0.0.1:{server.server_port}/study/"
        server.shutdown()


def test_a_participant_reloads_finishes_and_is_reported_with_the_scripts_score(
    browser, url, tmp_path
):
    (tmp_path / "consent.txt").write_text(CONSENT, encoding="utf-8-sig")
    data = hidden(tmp_path / "data", ["<b>star", "cat", "not_a_cat"])
    made = Made(data, tmp_path, catches=1, consent=tmp_path / "consent.txt")

    def script(name):
        truth = made.truth(name)
        return "<b>star" if truth == "cat" and name not in made.key.catches else truth

    with Participant(browser, url) as person:
        expect(person.page.locator(".consent")).to_have_text(CONSENT)
        assert person.page.evaluate("localStorage.length") == 0
        person.agree()
        person.press("Start")
        person.answer(script, 3)
        next_one = person.look()
        person.page.reload()
        expect(person.page.get_by_text("You have answered 3 of 7")).to_be_visible()
        person.press("Go on")
        assert person.look() == next_one
        person.answer(script, 4)
        file = person.download(tmp_path)
    made.collected(file)
    run(data, "baseline:scene", tmp_path / "model")
    report([tmp_path / "people", tmp_path / "model"], tmp_path / "report.html", rescore=True)

    def rows(name):
        (path,) = (tmp_path / "report_files").glob(f"*.{name}.csv")
        return list(csv.DictReader(path.read_text(encoding="utf-8-sig").splitlines()))

    people, model, *_ = rows("headline-shape")
    assert (people["run"], people["replies"], model["run"]) == ("people", "6", "model")
    assert float(people["shape_recall"]) == pytest.approx(4 / 6)
    assert [(row["caught"], row["verdict"]) for row in rows("participants")] == [("1", "kept")]
    assert [row["against"] for row in rows("consistency")] == ["each other", "model: shape, closed"]
    assert rows("trials")[0]["participant"] in file.name
    assert str(tmp_path) not in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_the_next_round_of_slots_has_the_same_images_and_buttons_reversed(browser, url, tmp_path):
    made = Made(hidden(tmp_path / "data"), tmp_path, limit=6, trials=3, catches=0)
    orders = []
    for slot in (1, 3):
        with Participant(browser, f"{url}?slot={slot}") as person:
            person.agree()
            person.press("Start")
            person.look()
            buttons = person.page.get_by_role("button").all_inner_texts()
            person.answer(lambda _: "cat", 3)
            orders.append(buttons + person.seen)
    assert set(orders[0][4:]) == set(made.key.study.lists[1])
    assert orders[1] == orders[0][3::-1] + orders[0][:3:-1]


def test_a_fold_spans_its_field_of_view_exactly_or_is_flagged(browser, url, tmp_path):
    rows = [{"fov": 10, "signed_slant": -40}, {"fov": 60, "signed_slant": 30}]
    made = Made(
        table(tmp_path / "data", [*rows, {"fov": 90, "signed_slant": 50}]), tmp_path, 3, 3, 1
    )
    widths = {}

    def script(name):
        page, truth = person.page, made.truth(name)
        assert page.get_by_role("button", name="Next").is_disabled()
        page.locator("[name=slant]").fill(f"{truth:g}")
        left, fold, _ = page.locator("polyline").get_attribute("points").split()
        (x, y), (_, nearer) = map(float, left.split(",")), map(float, fold.split(","))
        assert math.degrees(math.atan2(nearer - y, -x)) == pytest.approx(truth)
        if name not in made.key.catches:
            widths[truth] = page.locator("img").bounding_box()["width"]
        return truth + 4.5

    with Participant(browser, url, device_scale_factor=2) as person:
        person.agree()
        person.calibrate(card_pixels=171.0, distance=30)
        person.press("Start")
        person.answer(script, 4)
        file = person.download(tmp_path)
    per_cm = 171 / 8.56
    assert widths[-40] == pytest.approx(5.2493 * per_cm, abs=0.1)
    assert widths[30] == pytest.approx(34.641 * per_cm, abs=0.1)
    assert widths[50] == 720
    people = made.collected(file)
    fitting, shrunk = people.series
    assert sorted(t["visual_angle"] for t in fitting.trials) == pytest.approx([10, 60], abs=0.01)
    assert shrunk.setting == "slant, adjust, wrong size"
    assert shrunk.trials[0]["visual_angle"] == pytest.approx(61.99, abs=0.01)
    assert (fitting.headline["error"].value, fitting.headline["sign_accuracy"].value) == (4.5, 1)
    assert "1 trial whose image did not fit" in " ".join(people.warnings())
    assert len({answer["start"] for answer in json.loads(file.read_text())["answers"]}) > 1
