import zipfile

import pytest
from playwright.sync_api import expect

from tests import small
from tests.service.pages.steps import (
    chips,
    choose,
    open_form,
    picture,
    press,
    setting,
    settled,
    sign_in,
)
from tests.service.server import polygon, submit
from trompe import presets
from trompe.generators.illusion.photographs import SHIPPED
from trompe.io import hardware

LABEL = "<b>star"
PROMPT = '#1 <img src=x onerror="document.title=1"> reef'
SEED = 2**63 - 1
ARROW = b'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 9 9"><path d="M1 1L8 4L1 8z"/></svg>'


def test_what_the_form_shows_is_built_even_if_it_is_still_uploading_or_being_typed(page, tmp_path):
    open_form(page, "IN")
    expect(page.locator("#note")).to_contain_text("silhouettes")
    for key in ("masks", "scenes"):
        setting(page, key, ".chip button").click()
    for key, text in {"size": "64", "scales": "0.8, 1.4", "seed": str(SEED)}.items():
        setting(page, key).fill(text)
    setting(page, "recipe", "select").select_option("silhouette")
    uploads = []
    page.route("**/api/uploads/*", lambda route: uploads.append(route))
    with page.expect_request("**/api/uploads/*"):
        setting(page, "masks", "[type=file]").set_input_files(picture("triangle.png", polygon(3)))
    page.get_by_label("Add to masks").fill(LABEL)
    page.get_by_label("Add to scenes").press_sequentially("sea\n")
    page.get_by_label("Add to scenes").fill(PROMPT)
    expect(page.locator("#count")).to_have_text("4 rows")
    expect(page.locator("#samples")).to_contain_text(LABEL)
    press(page, "Build")
    expect(page.locator("#build")).to_have_text("Waiting…")
    uploads[0].continue_()

    expect(page.locator("#shown")).to_have_text("1–8 of 8 rows")
    expect(page.locator("#about")).to_contain_text(f"seed {SEED}")
    expect(page.locator("#about")).to_contain_text("masks triangle.png")
    expect(page.locator("#filters [name=scene] option").nth(1)).to_contain_text("…")
    page.locator("#filters [name=shape]").select_option(f"shape={LABEL}")
    page.locator("#filters [name=difficulty]").select_option("difficulty=Hard")
    expect(page.locator("#shown")).to_have_text("1–2 of 2 rows")
    page.locator(".tile").first.click()
    expect(page.locator("#values")).to_contain_text(PROMPT)
    assert page.locator("main b, #values b, img[src=x]").count() == 0
    image, mask = (page.get_by_alt_text(name, exact=True) for name in ("image", "mask"))
    expect(mask).to_have_js_property("naturalWidth", 64)
    page.get_by_label("Shrink").fill("50")
    assert image.bounding_box()["width"] == pytest.approx(mask.bounding_box()["width"] / 4, abs=1)
    values = page.locator("#values").inner_text()
    page.keyboard.press("Escape")

    id = page.evaluate("location.pathname").rpartition("/")[2]
    press(page, "Copy")
    expect(page.locator("#copy")).to_have_text("Copied")
    assert page.evaluate("String(getSelection())") == f'load_dataset("{id}", "IN")'
    with page.expect_download() as download:
        page.get_by_role("link", name="Download").click()
    zipfile.ZipFile(download.value.path()).extractall(tmp_path)
    rows = small.rows(tmp_path / id, "IN")
    assert {row["mask_id"] for row in rows} == {f"{LABEL}/word", "triangle/triangle"}
    assert {row["prompt"] for row in rows} == {"sea", PROMPT}
    assert str(rows[0]["seed"]) in values
    assert small.record(tmp_path / id, "IN")["recipe"]["seed"] == SEED


def test_it_opens_on_a_preset_with_no_model_and_every_preset_has_a_form(page):
    page.goto("/")
    (first,) = settled(page)
    assert not small.subset(first).stand_ins()
    expect(page.locator("#forecast")).to_contain_text("about")
    page.route("**/api/preview", lambda route: route.fulfill(status=422, json={"detail": "Skip."}))
    for name in presets.names():
        assert choose(page, name) == {name: {"preset": name}}
        hints = page.locator(":is(#settings, #more) > .setting > .hint").all_text_contents()
        assert all(hints), name
        assert not [hint for hint in hints if "{" in hint or "`" in hint]


@pytest.mark.skipif(hardware.gpus(), reason="the warning is for a server with no GPU")
def test_a_build_that_would_take_days_here_is_asked_about_first(page):
    asked, posted = [], []
    page.on("dialog", lambda dialog: (asked.append(dialog.message), dialog.dismiss()))
    page.on("request", lambda request: posted.append(request.url.endswith("/api/builds")))
    page.goto("/#IN")
    with page.expect_event("dialog"):
        press(page, "Build")
    expect(page.locator("#build")).to_be_enabled()
    expect(page.locator("#forecast")).to_contain_text("days")
    assert "no GPU" in asked[0]
    assert not any(posted)


def test_a_dropped_folder_is_a_class_and_each_file_that_is_left_out_is_named(page, tmp_path):
    files = {"cat/1.png": 3, "cat/2.png": 4, "dog/1.png": 5, "dog/2.gif": 6, "dog/.DS_Store": 3}
    for name, sides in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(polygon(sides))
    open_form(page, "IN_plate")
    zone = setting(page, "masks", ".drop")
    zone.scroll_into_view_if_needed()
    box, session = zone.bounding_box(), page.context.new_cdp_session(page)
    folders = [str(tmp_path / "cat"), str(tmp_path / "dog")]
    drag = {"items": [], "files": folders, "dragOperationsMask": 1}
    for step in ("dragEnter", "dragOver", "drop"):
        event = {"type": step, "x": box["x"] + 9, "y": box["y"] + 9, "data": drag}
        session.send("Input.dispatchDragEvent", event)
    expect(chips(page, "masks")).to_have_text(["preset:IN", "cat/ (2 files)", "dog/ (1 file)"])
    expect(setting(page, "masks", ".problem")).to_contain_text("dog/2.gif was left out")
    expect(page.locator("#count")).to_have_text("335 rows")
    captions = page.locator("#samples figcaption").all_inner_texts()
    assert {caption.split()[0] for caption in captions} == {"cat", "dog"}
    page.reload()
    expect(chips(page, "masks")).to_have_text(["preset:IN", "cat/ (2 files)", "dog/ (1 file)"])


def test_one_refused_file_costs_no_other_and_a_photograph_becomes_a_scene(page):
    open_form(page, "IN_photo")
    setting(page, "size").fill("128")
    files = {"star.png": polygon(5), "notes.md": b"# notes", "arrow.svg": ARROW}
    setting(page, "masks", "[type=file]").set_input_files([picture(*f) for f in files.items()])
    photo = picture("temple.jpg", (SHIPPED / "pagoda.jpg").read_bytes())
    setting(page, "scenes", "[type=file]").set_input_files(photo)
    expect(chips(page, "masks")).to_have_text(["preset:IN", "star.png", "arrow.svg"])
    expect(setting(page, "masks", ".problem")).to_contain_text("notes.md")
    expect(chips(page, "scenes")).to_have_text(["preset:IN_photo", "temple.jpg"])
    settled(page)
    captions = page.locator("#samples figcaption").all_inner_texts()
    assert {tuple(caption.split()[:2]) for caption in captions} == {
        ("star", "temple,"),
        ("arrow", "temple,"),
    }


def test_the_form_outlasts_another_kind_another_preset_a_reload_and_a_sign_in(page):
    open_form(page, "slant")
    levels = presets.table("slant")["fov"]
    setting(page, "fov").fill(setting(page, "fov").input_value().removeprefix("5, "))
    setting(page, "seed").fill(str(SEED))
    page.get_by_text("Its settings").click()
    setting(page, "texture.radius").fill("0.04")
    setting(page, "texture", "select").select_option("image")
    expect(setting(page, "texture.file", ".drop")).to_be_visible()
    choose(page, "IN_plate")
    page.reload()
    settled(page)
    press(page, "Sign out")
    expect(page.get_by_label("token")).to_be_visible()
    assert not page.context.cookies()
    sign_in(page)
    assert settled(page) == {"IN_plate": {"preset": "IN_plate"}}
    choose(page, "slant")
    setting(page, "texture", "select").select_option("dots")
    expect(setting(page, "texture.radius")).to_have_value("0.04")
    texture = [{"kind": "dots", "radius": 0.04}]
    assert settled(page) == {
        "slant": {"preset": "slant", "fov": levels[1:], "texture": texture, "seed": SEED}
    }


def test_a_setting_that_replaces_or_drops_others_shows_that_it_does(page):
    open_form(page, "slant_regularity")
    press(page, "Add another")
    page.get_by_text("More settings").click()
    setting(page, "physical_slant").fill("20 to 40")
    expect(setting(page, "optical_slant")).to_have_value("")
    expect(setting(page, "physical_slant")).to_be_focused()
    table = settled(page)["slant_regularity"]
    assert table["physical_slant"] == {"min": 20, "max": 40}
    assert table["texture"][:-1] == [presets.table("slant_regularity")["texture"]]

    choose(page, "IN")
    setting(page, "size").fill("256")
    setting(page, "scales").fill("1")
    setting(page, "recipe", "select").select_option("photo")
    expect(chips(page, "scenes")).to_have_text(["preset:IN_photo"])
    expect(setting(page, "signal")).to_have_value("0.5, 0.6, 0.7, 0.8, 0.9")
    expect(setting(page, "scales")).to_have_count(0)
    assert "scales" not in settled(page)["IN"]
    setting(page, "recipe", "select").select_option("paper")
    assert settled(page)["IN"] == {"preset": "IN", "size": 256, "scales": [1]}


def test_a_wrong_value_is_marked_with_its_message_in_view_on_a_phone(page):
    page.set_viewport_size({"width": 390, "height": 664})
    open_form(page, "slant")
    for key, text, words in (
        ("fov", "200", "at most 120"),
        ("fov", "", "at least 1 value"),
        ("repeats.test", "two", "whole number"),
        ("size", "4096", "this server's limit"),
        ("optical_slant", "170", "change one of them"),
    ):
        before = setting(page, key).input_value()
        setting(page, key).fill(text)
        expect(page.locator("#problem")).to_contain_text(words)
        expect(page.locator("#problem")).to_be_in_viewport(ratio=1)
        expect(page.locator(".wrong")).to_have_attribute("data-key", key)
        expect(setting(page, key)).to_have_attribute("aria-invalid", "true")
        setting(page, key).fill(before)
    assert settled(page) == {"slant": {"preset": "slant"}}
    expect(page.locator(".wrong")).to_have_count(0)
    assert page.evaluate("document.documentElement.scrollWidth") <= 390


def test_any_build_opens_as_a_form_for_the_same_rows(page, server, built):
    page.goto(f"/builds/{built}")
    page.get_by_role("link", name="Edit as a new build").click()
    expect(setting(page, "fov")).to_have_value("10 to 40")
    press(page, "IN")
    expect(chips(page, "masks")).to_have_text(["preset:IN/cat", "preset:IN/dog"])
    assert submit(server.client, {"subsets": settled(page)}) == built


def test_a_link_that_was_cut_short_says_so(page):
    page.goto("/#%7B%22subsets")
    expect(page.locator("#problem")).to_contain_text("link is damaged")
