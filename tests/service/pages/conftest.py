import pytest

from tests.service.server import PATIENCE, TOKEN
from tests.study.participant import CHROMIUM, chromium
from trompe.service.guard import COOKIE, Access


@pytest.fixture(scope="package")
def browser():
    if not CHROMIUM:
        pytest.skip("needs chromium on PATH")
    with chromium() as launched:
        yield launched


@pytest.fixture(scope="package")
def context(browser, server):
    context = browser.new_context(base_url=server.url, ignore_https_errors=True)
    context.set_default_timeout(1000 * PATIENCE)
    return context


@pytest.fixture
def page(context, server):
    """Signed in. It must run no bad script, and ask no other host."""
    cookie = Access(token=TOKEN).cookie
    context.clear_cookies()
    context.add_cookies([{"name": COOKIE, "value": cookie, "url": server.url}])
    page, faults, urls = context.new_page(), [], []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda said: "Security Policy" in said.text and faults.append(said.text))
    page.on("request", lambda request: urls.append(request.url))
    yield page
    page.close()
    assert not faults
    ours = ("http://127.0.0.1:", "https://127.0.0.1:", "data:")
    assert not [url for url in urls if not url.startswith(ours)]
