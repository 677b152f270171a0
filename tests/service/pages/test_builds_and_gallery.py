import shutil

from playwright.sync_api import expect

from tests import small
from tests.service.pages.steps import press, sign_in


def shown(page, words):
    expect(page.locator("#shown")).to_have_text(words)


def test_the_address_holds_the_view_through_back_and_a_sign_in(page, built):
    page.goto("/builds")
    entry = page.locator(f'a[href$="{built}"]')
    expect(entry).to_contain_text("slant: seed 0 · fov 10 to 40")
    entry.click()
    shown(page, "1–48 of 228 rows")
    press(page, "IN")
    expect(page.get_by_role("button", name="IN", exact=True)).to_be_focused()
    page.locator("#filters [name=shapes]").select_option("shapes=dog")
    shown(page, "1–12 of 12 rows")
    expect(page.locator("#filters [name=shapes_count] option")).to_have_text(
        ["any", "0 (0)", "1 (4)", "2 (8)"]
    )
    page.locator(".tile").nth(2).click()
    title, link = page.locator("#row-title").inner_text(), page.evaluate("location.href")
    page.go_back()
    expect(page.locator("#row")).to_be_hidden()
    page.go_back()
    expect(page.locator("#filters [name=shapes]")).to_have_value("")
    page.locator("#filters [name=shapes_count]").select_option("shapes_count=0")
    expect(page.locator("#rows figcaption").first).to_contain_text("none")

    page.context.clear_cookies()
    page.goto("about:blank")
    page.set_viewport_size({"width": 740, "height": 340})
    page.goto(link)
    sign_in(page)
    expect(page.locator("#row-title")).to_have_text(title)
    expect(page.locator("#filters [name=shapes]")).to_have_value("shapes=dog")
    for part in ("img[alt=image]", "img[alt=mask]", "#shrink"):
        expect(page.locator(part)).to_be_in_viewport(ratio=0.99)


def test_paging_stops_at_both_ends_however_fast_it_is_clicked(page, built):
    page.goto(f"/builds/{built}#page=4")
    shown(page, "145–192 of 228 rows")
    page.get_by_role("button", name="Next").dblclick()
    shown(page, "193–228 of 228 rows")
    page.goto(f"/builds/{built}#page=2")
    shown(page, "49–96 of 228 rows")
    page.get_by_role("button", name="Previous").dblclick()
    shown(page, "1–48 of 228 rows")
    page.goto(f"/builds/{built}#page=99")
    shown(page, "193–228 of 228 rows")


def test_a_request_that_fails_leaves_no_old_rows_and_is_made_again(page, built):
    page.goto(f"/builds/{built}")
    page.locator("#filters [name=seed]").fill("x")
    page.keyboard.press("Enter")
    expect(page.locator("#rows-problem")).to_contain_text("'x' is not")
    expect(page.locator("#rows-problem")).to_be_in_viewport()
    expect(page.locator(".tile")).to_have_count(0)
    press(page, "Remove seed=x")
    shown(page, "1–48 of 228 rows")
    page.route("**/subsets/**", lambda route: route.abort())
    press(page, "mixed")
    expect(page.locator("#rows-problem")).to_contain_text("doesn't answer")
    expect(page.locator(".tile, #filters label")).to_have_count(0)
    page.unroute("**/subsets/**")
    shown(page, "1–48 of 48 rows")


def test_marked_rows_are_left_out_of_a_copy_that_resumes_once_it_is_deleted(page, server, built):
    page.goto(f"/builds/{built}")
    page.locator("#rows").get_by_label("Leave out").nth(1).check()
    press(page, "IN")
    page.locator(".tile").first.click()
    page.locator("#row").get_by_label("Leave out").check()
    page.go_back()
    page.reload()
    expect(page.locator("#marked")).to_have_text("2 rows marked")
    press(page, "Build without them")
    shown(page, "1–48 of 227 rows")
    expect(page.locator("#about")).to_contain_text("1 row left out")

    id = page.evaluate("location.pathname").rpartition("/")[2]
    for name, gone in (("slant", 1), ("IN", 0), ("mixed", None)):
        old = small.rows(server.root / built, name)
        assert small.rows(server.root / id, name) == [r for at, r in enumerate(old) if at != gone]
    assert (server.root / f".service/build/{id}.log").read_text().count("nothing to draw") == 3

    next((server.root / id / "mixed").glob("test-*")).unlink()
    assert server.client.get(f"/api/builds/{id}/subsets/mixed/rows").status_code == 410
    assert server.client.get(f"/api/builds/{id}/download").status_code == 410
    expect(page.locator("#progress")).to_contain_text("were deleted")
    expect(page.locator("#download")).to_be_hidden()
    shutil.rmtree(server.root / id)
    expect(page.locator("#progress")).to_contain_text("and 0 of")
    press(page, "Resume")
    shown(page, "1–48 of 227 rows")


def test_the_api_docs_need_no_other_host(page):
    page.goto("/docs")
    expect(page.locator('[data-path="/api/preview"]')).to_be_visible()
