"""A study in a browser. These are one module, so that they share the browser."""

import csv
import json
import math
import os
import socket
import threading
from collections import Counter
from contextlib import ExitStack
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
import uvicorn
from playwright.sync_api import expect

from tests.evaluation.runs import run
from tests.service.pages import test_firefox
from tests.service.server import TOKEN, until
from tests.study.participant import Participant, chromium, needs_chromium
from tests.study.studies import Made, folds, hidden, opposite, pairs, released, table
from trompe.evaluation.report.command import report
from trompe.evaluation.report.tables import tables_of
from trompe.service.app import application
from trompe.service.config import Config
from trompe.service.guard import Access
from trompe.service.service import Service

pytestmark = needs_chromium
firefox = test_firefox.firefox
CONSENT = '<img src=x onerror="document.title=1"> Ethik-Nr. 7 §2'
MISTAKES = {1: 2, 2: 1, 4: 1}
"""Among the three pairs of each difference and side."""
PHONE = {"width": 390, "height": 664}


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


@pytest.fixture
def host(tmp_path):
    """Starts the service on tmp_path/study, and gives the study's address."""
    with socket.create_server(("127.0.0.1", 0)) as listener, ExitStack() as stack:

        def start():
            service = Service(Config(tmp_path / "builds", studies=(tmp_path / "study",)))
            app = application(service, Access(token=TOKEN))
            server = uvicorn.Server(uvicorn.Config(app, lifespan="off", ws="none", log_config=None))
            (thread := threading.Thread(target=server.run, args=([listener],))).start()
            stack.callback(thread.join)
            stack.callback(setattr, server, "should_exit", True)
            return f"http://127.0.0.1:{listener.getsockname()[1]}/study/study/"

        yield start


def stored(tmp_path):
    return [json.loads(path.read_text()) for path in tmp_path.glob("builds/answers/*/*.json")]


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
        person.press("Continue")
        assert person.look() == next_one
        person.answer(script, 4)
        assert person.is_warned_on_leaving()
        file = person.download(tmp_path)
        person.reads("Thank you")
        assert not person.is_warned_on_leaving()
    made.collected(file)
    run(data, "baseline:scene", tmp_path / "model")
    report([tmp_path / "people", tmp_path / "model"], tmp_path / "report.html", rescore=True)

    def rows(name):
        (path,) = (tmp_path / "report_files").glob(f"*.{name}.csv")
        return list(csv.DictReader(path.read_text(encoding="utf-8-sig").splitlines()))

    people, model, *_ = rows("headline-shape")
    assert (people["run"], people["replies"], model["run"]) == ("people", "6", "model")
    assert float(people["shape_recall"]) == pytest.approx(4 / 6)
    assert (people["any_scene"], float(model["any_scene"])) == ("", 1)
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


def test_a_double_click_or_a_held_key_answers_no_picture_unseen(browser, url, tmp_path):
    made = Made(hidden(tmp_path / "data"), tmp_path, limit=3, catches=0)
    click_twice = """async (pause) => {
        document.querySelector("button").click();
        await new Promise((resolve) => setTimeout(resolve, pause));
        document.querySelector("button")?.click();
    }"""
    with Participant(browser, url, hurried=False) as person:
        person.agree()
        person.page.wait_for_selector("fieldset:enabled :text-is('Start')")
        for count in ("1 of 3", "2 of 3"):
            person.page.evaluate(click_twice, 450)
            person.look(count)
        for count in ("3 of 3", "3 of 3"):
            person.page.get_by_role("button", name="cat").focus()
            person.page.keyboard.down("Enter")  # the second time, as a repeat
            person.look(count)
        person.give("dog")
        (people,) = made.collected(person.download(tmp_path)).series
    assert [trial["answer"] for trial in people.trials[1:]] == ["cat", "dog"]
    assert min(trial["ms"] for trial in people.trials) >= 299


def test_a_phone_shows_every_choice_or_says_that_there_are_more(browser, url, tmp_path):
    Made(hidden(tmp_path / "data", [f"dolphin{n}" for n in range(16)]), tmp_path, 1, catches=0)
    with Participant(browser, url, viewport=PHONE) as person:
        person.agree()
        person.press("Start")
        person.look()
        for height, is_scrolled in ((PHONE["height"], False), (400, True)):
            person.page.set_viewport_size(PHONE | {"height": height})
            expect(person.page.get_by_text("Scroll down")).to_be_visible(visible=is_scrolled)
            last = person.page.get_by_role("button").last.bounding_box()
            assert (last["y"] + last["height"] > height) == is_scrolled


def test_a_screen_that_is_too_small_is_told_so_and_takes_no_slot(browser, host, tmp_path):
    Made(folds(tmp_path / "data", fov=60), tmp_path, catches=0)
    with Participant(browser, host(), viewport=PHONE) as person:
        person.reads("This screen is too small", "24 cm wide, even if you sit only 20 cm away")
        assert not person.page.get_by_role("button").count()
        person.page.set_viewport_size({"width": 1280, "height": 720})
        person.agree()
        person.match_card(342.5)  # 18 cm high
        person.reads("This screen is too small", "only if you sat 15 cm")
    assert not stored(tmp_path)


def test_a_fold_is_shown_only_at_its_true_size_which_can_be_checked_and_measured_again(
    browser, url, tmp_path
):
    rows = [{"fov": 10, "signed_slant": -40}, {"fov": 60, "signed_slant": 30}]
    made = Made(table(tmp_path / "data", rows), tmp_path, catches=1)
    widths, per_cm = {}, 171 / 8.56

    def script(name):
        truth = made.truth(name)
        assert page.get_by_role("button", name="Next").is_disabled()
        page.get_by_label("Shape of the fold").fill(f"{truth:g}")
        left, fold, _ = page.locator("polyline").get_attribute("points").split()
        (x, y), (_, nearer) = map(float, left.split(",")), map(float, fold.split(","))
        assert math.degrees(math.atan2(nearer - y, -x)) == pytest.approx(truth)
        person.reads("Seen from above", "Valley: the fold is far" if truth < 0 else "Ridge: the")
        if name not in made.key.catches:
            widths[truth] = page.locator("img").bounding_box()["width"]
        return truth + 4.5

    with Participant(browser, url, device_scale_factor=2) as person:
        page = person.page
        # Playwright would resize the screen along with the window.
        page.evaluate(
            "Object.defineProperties(screen, {width: {value: 1280}, height: {value: 720}})"
        )
        person.agree()
        person.match_card(171)
        person.reads("about 28 cm (11 inches)", "sit at most 31 cm")
        person.sit(22.4, "inches")
        person.reads("At 56.9 cm", "sit 31 cm (12.2 inches) away or nearer")
        person.press("Enter a new distance")
        person.sit(20)
        person.reads("Did you mix up centimetres and inches?")
        assert page.locator(".bar").bounding_box()["width"] == pytest.approx(10 * per_cm, abs=0.1)
        person.press("Measure again")
        person.calibrate(card_pixels=171, distance="30,0")
        person.read_examples()
        person.press("Start")
        person.answer(script, 1)

        page.set_viewport_size({"width": 1280, "height": 600})
        person.reads("The pictures don't fit", "sit 26 cm")
        assert not page.locator("img").count()
        page.set_viewport_size({"width": 1200, "height": 720})  # as a zoom would
        person.press("Both are right")
        person.answer(script, 1)

        page.add_init_script("Object.defineProperty(screen, 'width', {value: 3000})")
        page.reload()
        person.press("Continue")
        person.reads("The screen has changed")
        person.press("Measure again")
        person.calibrate(card_pixels=171, distance=30)
        person.answer(script, 1)
        file = person.download(tmp_path)
    assert widths == pytest.approx({-40: 5.2493 * per_cm, 30: 34.641 * per_cm}, abs=0.1)
    (people,) = made.collected(file).series
    assert sorted(t["visual_angle"] for t in people.trials) == pytest.approx([10, 60], abs=0.01)
    assert (people.headline["error"].value, people.headline["sign_accuracy"].value) == (4.5, 1)
    assert len({answer["start"] for answer in json.loads(file.read_text())["answers"]}) > 1


def test_a_recruit_practises_and_completes_only_once_the_server_has_every_answer(
    browser, host, tmp_path
):
    done = "https://recruiter.test/complete?cc=C0DE"
    made = Made(
        folds(tmp_path / "data", (-50, -30, 20, 60)),
        tmp_path,
        catches=0,
        response="number",
        practice=1,
        id_parameter="PROLIFIC_PID",
        completion_url=done,
    )
    (lesson,), stalled = made.key.study.practice, []

    def halved(name):
        return made.truth(name) / 2

    with Participant(browser, f"{host()}?PROLIFIC_PID=5f1a&SESSION_ID=77") as person:
        page = person.page
        person.reads("Your participant ID is stored with your answers")
        expect(page.get_by_label("Participant ID")).to_have_value("5f1a")
        page.route("**/sittings", lambda route: route.abort())
        person.agree()
        person.calibrate(card_pixels=300, distance=57)
        person.reads("The server can't be reached")
        page.unroute("**/sittings")
        person.press("Try again")
        person.read_examples()
        person.look("Practice 1 of 1")
        person.give(-lesson.answer)
        person.reads(f"Not quite. {lesson.text}")
        person.give(lesson.answer / 5)
        person.reads("Correct.")
        person.press("Continue")
        person.reads("Now the study itself")
        person.press("Start")
        person.answer(halved, 1)
        until(lambda: stored(tmp_path)[0]["answers"])

        page.route("**/sittings", lambda route: stalled.append(route))
        for _ in range(3):
            name = person.look()
            for typed in ("", "3 0", "91", f"{halved(name):.1f}°".replace("-", "−")):
                page.get_by_label("Degrees").fill(typed)
                page.keyboard.press("Enter")
            person.seen.append(name)
        person.reads("Saving your answers", "Download my answers")
        assert person.is_warned_on_leaving()
        assert not page.get_by_text("Complete the study").count()
        for fail in (lambda route: route.abort(), lambda route: route.fulfill(body="Sign in")):
            with page.expect_request("**/sittings"):
                fail(stalled.pop())
            until(lambda: page.evaluate("0") or stalled)
        assert len(stored(tmp_path)[0]["answers"]) == 1
        stalled.pop().continue_()
        person.reads("Your answers are saved")
        assert not person.is_warned_on_leaving()
        assert page.get_by_text("Complete the study").get_attribute("href") == done
        assert not page.context.cookies()
    people = made.collected(*tmp_path.glob("builds/answers/*"))
    headline = people.series[0].headline
    assert [headline[name].value for name in ("error", "gain", "sign_accuracy")] == [20, 0.5, 1]
    assert people.participants[0]["external_id"] == "5f1a"
    (sitting,) = stored(tmp_path)
    assert sitting.keys() == {"study", "participant", "external_id", "slot", "answers"}
    fields = {field for answer in sitting["answers"] for field in answer}
    assert fields == {"image", "response", "ms", "width_cm", "distance_cm"}


def test_a_link_without_an_id_asks_for_it(browser, url, tmp_path):
    Made(hidden(tmp_path / "data"), tmp_path, limit=1, catches=0, id_parameter="PID")
    with Participant(browser, url + "?PID={{%PROLIFIC_PID%}}") as person:
        person.agree()
        person.page.get_by_label("Participant ID").fill(" 5f1a ")
        person.agree()
        person.press("Start")
        person.answer(lambda _: "cat", 1)
        assert json.loads(person.download(tmp_path).read_text())["external_id"] == "5f1a"


def test_pairs_are_answered_by_key_tap_or_button_and_get_the_scripts_threshold(
    browser, url, tmp_path
):
    made = Made(pairs(tmp_path / "data", (1, 2, 4, 8, 16), repeats=3), tmp_path, catches=2)
    mistakes = Counter({(d, side): n for d, n in MISTAKES.items() for side in ("left", "right")})

    def script(name):
        if name in made.key.catches:
            return made.truth(name)
        row = made.row(name)
        mistakes[cell := (row["difference"], row["steeper"])] -= 1
        return opposite(row["steeper"]) if mistakes[cell] >= 0 else row["steeper"]

    def by_key(side):
        for _ in range(2):  # the second time, as a repeat
            page.keyboard.down(f"Arrow{side.title()}")
        page.keyboard.up(f"Arrow{side.title()}")

    def by_tap(side):
        box = page.locator("img").bounding_box()
        x = box["x"] + box["width"] * (0.45 if side == "left" else 0.55)
        page.touchscreen.tap(x, box["y"] + 50)

    with Participant(browser, url, has_touch=True) as person:
        page = person.page
        person.agree()
        person.calibrate(card_pixels=300, distance=57)
        person.reads("judge which one leans away more")
        person.read_examples()
        person.press("Start")
        for give in [by_tap, person.give] * 3 + [by_key] * 26:
            give(script(name := person.look()))
            person.seen.append(name)
        people = made.collected(person.download(tmp_path))
    assert [(one["caught"], one["verdict"]) for one in people.participants] == [(2, "kept")]
    (series,) = people.series
    right = series.frame.groupby("difference")["accuracy"].mean().to_dict()
    assert right == pytest.approx({d: 1 - MISTAKES.get(d, 0) / 3 for d in (1, 2, 4, 8, 16)})
    assert series.setting == "compare, side"
    row = tables_of([series])[0].rows[0]
    assert row["accuracy"].value == pytest.approx(22 / 30)
    value, low, high, *_ = row["threshold"]
    assert low < 2 < value < 8 < high  # between 2° and 8°, the script passes 75% right


def test_a_study_that_0_2_made_is_hosted_with_its_own_pages(browser, host, tmp_path):
    released(tmp_path)
    with Participant(browser, host()) as person:
        page = person.page

        def press(name):
            page.get_by_role("button", name=name).click()

        press("I agree")
        page.get_by_label("Width of the card").fill("300")
        press("It matches")
        page.get_by_label("Distance in cm").fill("57")
        press("That is my distance")
        press("Start")
        for number in range(1, 7):
            person.reads(f"{number} of 6")
            page.get_by_label("Shape of the fold").fill(f"{number}.5")
            press("Next")
        person.reads("Your answers are saved")
    (sitting,) = stored(tmp_path)
    assert [answer["response"] for answer in sitting["answers"]] == [n + 0.5 for n in range(1, 7)]


@pytest.mark.skipif(not os.environ.get("TROMPE_TEST_FIREFOX"), reason="set TROMPE_TEST_FIREFOX=1")
def test_pairs_are_answered_in_firefox_on_the_full_screen(firefox, host, tmp_path):
    made = Made(pairs(tmp_path / "data", [8]), tmp_path, catches=0)
    left, right, enter = "\ue012", "\ue014", "\ue007"  # WebDriver's codes for keys

    def on(words):
        firefox.wait_for("fieldset:enabled", words)

    firefox.send("Navigate", url=host())
    on("I agree")
    firefox.click("button")
    until(lambda: firefox.text(":fullscreen"))
    on("Measure your screen")
    firefox.click("input")
    firefox.click("button")
    on("Take your seat")
    firefox.type("input", "40" + enter)
    for words in ("Check the measurements", "What to do", "Example 1", "Example 2", "Now the"):
        on(words)
        firefox.click("button")
    for number, key in enumerate((left, right), 1):
        on(f"{number} of 2")
        firefox.type("body", key)
    on("Your answers are saved")
    (people,) = made.collected(*tmp_path.glob("builds/answers/*")).series
    assert [(t["answer"], t["fits"]) for t in people.trials] == [("left", True), ("right", True)]
