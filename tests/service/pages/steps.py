"""What a user does on the pages, and what they can then see."""

import json

from playwright.sync_api import expect

from tests.service.server import TOKEN


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def sign_in(page):
    page.get_by_label("token").fill(TOKEN)
    press(page, "Sign in")


def setting(page, key, within=":is(input, textarea)"):
    return page.locator(f'[data-key="{key}"]').locator(within).first


def settled(page):
    """The subsets of the spec that the form stands for, once the server has checked it."""
    expect(page.locator("#preview")).to_have_attribute("aria-busy", "false")
    return json.loads(page.locator("#spec").text_content())["subsets"]


def open_form(page, preset):
    page.goto(f"/#{preset}")
    settled(page)


def choose(page, preset):
    page.locator(f"#presets [value={preset}]").check()
    return settled(page)


def chips(page, key):
    return page.locator(f'[data-key="{key}"] .chip span')


def picture(name, content):
    return {"name": name, "mimeType": "application/octet-stream", "buffer": content}
