"""The pages, in Chromium."""

import json
import zipfile

import pytest
from playwright.sync_api import expect

from tests import small
from tests.service.server import TOKEN, polygon
from tests.study.participant import chromium, needs_chromium
from trompe import presets
from trompe.generators.illusion.photographs import SHIPPED

LABEL = "<b>star"
PROMPT = '<img src=x onerror="document.title=1"> reef'

pytestmark = needs_chromium


@pytest.fixture(scope="module")
def browser(server):
    with chromium() as launched:
        yield launched.new_context(base_url=server.url, permissions=["clipboard-read"])


@pytest.fixture
def visit(browser, server):
    """Signs in on the way to a page, which must then run no bad script and ask no other host."""
    browser.clear_cookies()
    page, faults, urls = browser.new_page(), [], []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda said: "Security Policy" in said.text and faults.append(said.text))
    page.on("request", lambda request: urls.append(request.url))

    def go(path):
        page.goto(path)
        page.get_by_label("token").fill(TOKEN)
        page.get_by_role("button", name="Sign in").click()
        return page

    yield go
    page.close()
    assert not faults
    assert not [url for url in urls if not url.startswith((server.url, "data:"))]


def setting(page, key, within="input"):
    return page.locator(f'[data-key="{key}"]').locator(within).first


def test_a_member_builds_from_a_mask_filters_the_gallery_and_downloads(visit, tmp_path):
    page = visit("/")
    page.locator("#presets [value=IN]").check()
    expect(page.locator("#count")).to_have_text("9,152 rows")
    expect(page.locator("#note")).to_contain_text("silhouettes")
    setting(page, "masks", ".chip button").click()
    expect(page.locator("#problem")).to_contain_text("masks")
    file = {"name": "triangle.png", "mimeType": "image/png", "buffer": polygon(3)}
    setting(page, "masks", "[type=file]").set_input_files(file)
    expect(page.locator("#count")).to_have_text("143 rows")
    setting(page, "scenes", ".chip button").click()
    for key, text in (("masks", f'{{word = "{LABEL}"}}'), ("scenes", PROMPT)):
        page.get_by_label(f"Add to {key}").fill(text)
        page.get_by_label(f"Add to {key}").press("Enter")
    setting(page, "size").fill("64")
    setting(page, "scales").fill("0.8, 1, 1.4")
    setting(page, "seed").fill(str(2**63 - 1))
    setting(page, "recipe", "select").select_option("silhouette")
    expect(page.locator("#count")).to_have_text("6 rows")
    expect(page.locator("#samples figcaption").first).to_contain_text(f"{LABEL}\n{PROMPT}")
    page.get_by_role("button", name="Build").click()

    expect(page.locator("#shown")).to_have_text("1–6 of 6 rows")
    page.locator("#filters [name=shape]").select_option(f"={LABEL}")
    page.locator("#filters [name=difficulty]").select_option("=Hard")
    expect(page.locator("#shown")).to_have_text("1–2 of 2 rows")
    page.locator(".tile").first.click()
    expect(page.locator("#values")).to_contain_text(PROMPT)
    assert page.locator("#rows b, #filters b, #values b, img[src=x]").count() == 0
    image, mask = (page.get_by_alt_text(name, exact=True) for name in ("image", "mask"))
    expect(mask).to_have_js_property("naturalWidth", 64)
    page.get_by_label("Shrink").fill("50")
    assert image.bounding_box()["width"] == pytest.approx(mask.bounding_box()["width"] / 4, abs=1)
    values = page.locator("#values").inner_text()
    page.keyboard.press("Escape")

    id = page.url.rpartition("/")[2]
    page.get_by_role("button", name="Copy").click()
    assert page.evaluate("navigator.clipboard.readText()") == f'load_dataset("{id}", "IN")'
    with page.expect_download() as download:
        page.get_by_role("link", name="Download").click()
    zipfile.ZipFile(download.value.path()).extractall(tmp_path)
    rows = small.rows(tmp_path / id, "IN")
    assert {row["mask_id"] for row in rows} == {f"{LABEL}/word", "triangle/triangle"}
    assert str(rows[0]["seed"]) in values
    assert small.record(tmp_path / id, "IN")["recipe"]["seed"] == 2**63 - 1


def test_every_preset_previews_and_a_list_of_kinds_keeps_the_presets_values(visit):
    page = visit("/")
    for name in presets.names():
        page.locator(f"#presets [value={name}]").check()
        expect(page.get_by_role("button", name="Build")).to_be_enabled()
        assert json.loads(page.locator("#spec").text_content())["subsets"] == {
            name: {"preset": name}
        }
    page.locator("#presets [value=slant_regularity]").check()
    page.get_by_text("Its settings").click()
    setting(page, "texture.radius").fill("0.04")
    page.get_by_role("button", name="Add another").click()
    setting(page, "optical_slant").fill("")
    page.get_by_text("More settings").click()
    setting(page, "physical_slant").fill("{min = 20, max = 40}")
    assert json.loads(page.locator("#spec").text_content())["subsets"]["slant_regularity"] == {
        "preset": "slant_regularity",
        "texture": [
            presets.table("slant_regularity")["texture"] | {"radius": 0.04},
            {"kind": "blobs"},
        ],
        "optical_slant": None,
        "physical_slant": {"min": 20, "max": 40},
    }


def test_the_list_leads_to_a_gallery_that_turns_pages_and_subsets(visit, built):
    page = visit("/builds")
    page.locator(f'a[href$="{built}"]').click()
    expect(page.locator("#shown")).to_have_text("1–48 of 228 rows")
    page.get_by_role("button", name="Next").click()
    expect(page.locator("#shown")).to_have_text("49–96 of 228 rows")
    page.get_by_label("fov >=").fill("41")
    page.keyboard.press("Tab")
    expect(page.locator("#shown")).to_contain_text("No row")
    page.get_by_role("button", name="IN", exact=True).click()
    page.locator("#filters [name=shapes]").select_option("=dog")
    expect(page.locator("#shown")).to_have_text("1–12 of 12 rows")


def test_the_api_docs_need_no_other_host(visit):
    expect(visit("/docs").locator('[data-path="/api/preview"]')).to_be_visible()


def test_a_member_hides_shapes_in_their_own_photograph_with_controls(visit):
    page = visit("/")
    page.locator("#presets [value=IN_photo]").check()
    expect(page.locator("#count")).to_have_text("1,920 rows", timeout=60_000)
    setting(page, "scenes", ".chip button").click()
    photo = (SHIPPED / "pagoda.jpg").read_bytes()
    file = {"name": "temple.jpg", "mimeType": "image/jpeg", "buffer": photo}
    setting(page, "scenes", "[type=file]").set_input_files(file)
    for key, value in {"size": "128", "signal": "0, 0.7", "limit": "6"}.items():
        setting(page, key).fill(value)
    expect(page.locator("#count")).to_have_text("6 rows", timeout=30_000)
    expect(page.locator("#samples")).to_contain_text("temple, signal 0.7")
    page.locator("#build").click()
    expect(page.locator("#shown")).to_have_text("1–6 of 6 rows", timeout=60_000)
    expect(page.locator("#rows")).not_to_contain_text("null")
    expect(page.locator("#rows img").first).not_to_have_js_property("naturalWidth", 0)
    page.locator("#filters [name=signal]").select_option("=0")
    expect(page.locator("#shown")).to_have_text("1–3 of 3 rows")
