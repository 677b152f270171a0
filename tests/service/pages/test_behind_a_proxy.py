"""The pages through a TLS proxy on loopback that passes `Host` on, as the manual advises."""

import http.client
import ssl
import subprocess
import threading
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import expect

from tests.service.pages.steps import setting, settled, sign_in


class Forwarder(BaseHTTPRequestHandler):
    def forward(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if not self.server.upstream:
            return self.send_error(502)
        headers = dict(self.headers) | {"X-Forwarded-Proto": "https"}
        with closing(http.client.HTTPConnection(self.server.upstream)) as upstream:
            upstream.request(self.command, self.path, body, headers)
            answer = upstream.getresponse()
            self.send_response_only(answer.status)
            for name, value in answer.getheaders():
                self.send_header(name, value)
            self.end_headers()
            return self.wfile.write(answer.read())

    do_GET = do_POST = forward


@pytest.fixture
def proxy(server, tmp_path):
    request = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=proxy -keyout key -out cert"
    subprocess.run(request.split(), cwd=tmp_path, check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(tmp_path / "cert", tmp_path / "key")
    with ThreadingHTTPServer(("127.0.0.1", 0), Forwarder) as proxy:
        proxy.socket = tls.wrap_socket(proxy.socket, True, do_handshake_on_connect=False)
        proxy.upstream = server.url.removeprefix("http://")
        threading.Thread(target=proxy.serve_forever, args=(0.05,), daemon=True).start()
        yield proxy
        proxy.shutdown()


def test_a_member_signs_in_and_the_form_recovers_when_the_server_comes_back(page, proxy):
    url = f"https://127.0.0.1:{proxy.server_port}"
    page.context.clear_cookies()
    page.goto(f"{url}/builds?offset=50")
    sign_in(page)
    expect(page).to_have_url(f"{url}/builds?offset=50")
    assert [cookie["secure"] for cookie in page.context.cookies()] == [True]

    page.goto(f"{url}/#slant")
    settled(page)
    upstream, proxy.upstream = proxy.upstream, None
    setting(page, "limit").fill("2")
    expect(page.locator("#problem")).to_contain_text("doesn't answer")
    proxy.upstream = upstream
    expect(page.locator("#count")).to_have_text("4 rows")
    expect(page.locator("#build")).to_be_enabled()
