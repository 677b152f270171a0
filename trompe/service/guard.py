"""Checks each request's host, origin, token and size, before any route sees it."""

import hmac
import ipaddress
import re
import socket
from collections.abc import Sequence
from dataclasses import dataclass
from urllib.parse import quote

from fastapi.security import HTTPBearer
from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import JSONResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from trompe.errors import InputError
from trompe.io.words import size_of
from trompe.service.config import MAX_JSON_BYTES, STUDY_NAME, Limits
from trompe.service.errors import HttpError

COOKIE = "trompe"
MIN_TOKEN = 16
# The only paths that need no token.
OPEN = re.compile(
    rf"/login|/api/login|/static/(login\.js|page\.js|style\.css|icon\.svg)|/study/{STUDY_NAME}(/.*)?"
)
POLICY = (
    "default-src 'self'; img-src 'self' data:; font-src data:; "  # jsPsych embeds its fonts
    "base-uri 'none'; frame-ancestors 'none'"
)
# Swagger UI starts from an inline script, on a page that shows no text from clients.
DOCS_POLICY = f"{POLICY}; script-src 'self' 'unsafe-inline'; style-src 'self' 'unsafe-inline'"


@dataclass(frozen=True)
class Access:
    host: str = "127.0.0.1"
    token: str | None = None
    names: Sequence[str] = ()
    """Other host names under which clients reach the server."""

    def __post_init__(self) -> None:
        if self.token is None and (self.names or not _is_loopback(self.host)):
            raise InputError(
                f"Other machines could reach the server at {next(iter(self.names), self.host)!r}; "
                "set TROMPE_TOKEN to a secret that clients must send, or serve on 127.0.0.1."
            )
        if self.token is not None and not re.fullmatch(f"[!-~]{{{MIN_TOKEN},}}", self.token):
            raise InputError(
                f"The token needs {MIN_TOKEN} or more ASCII characters and no space; "
                "`openssl rand -hex 16` makes one."
            )

    @property
    def cookie(self) -> str:
        return hmac.new(str(self.token).encode(), b"cookie", "sha256").hexdigest()

    def accepts_token(self, token: str) -> bool:
        return self.token is None or _same(token, self.token)

    async def admits(self, request: Request) -> bool:
        bearer = await HTTPBearer(auto_error=False)(request)
        signed_in = _same(request.cookies.get(COOKIE, ""), self.cookie)
        return signed_in or self.accepts_token(bearer.credentials if bearer else "")

    def accepts_host(self, host: str) -> bool:
        """Any IP address counts, which Starlette's TrustedHostMiddleware can't express.

        The check stops DNS rebinding, which works only with a host name.
        """
        name = re.sub(r":\d+$", "", host.lower()).strip("[]")
        if _is_loopback(name) or self.token is None:
            return _is_loopback(name)
        ours = {known.lower() for known in (self.host, socket.gethostname(), *self.names)}
        return name in ours or _address(name) is not None


class Guard:
    def __init__(self, app: ASGIApp, access: Access, limits: Limits) -> None:
        self._app, self._access, self._limits = app, access, limits

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_policy(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                policy = DOCS_POLICY if scope["path"] == "/docs" else POLICY
                headers["Content-Security-Policy"] = policy
                headers["Cross-Origin-Resource-Policy"] = "same-origin"
                headers["X-Content-Type-Options"] = "nosniff"
                headers.setdefault("Cache-Control", "no-cache")
            await send(message)

        answer = self._app
        try:
            await self._check(Request(scope))
        except HttpError as refusal:
            answer = _answer(refusal, scope)
        await answer(scope, receive, send_with_policy)

    async def _check(self, request: Request) -> None:
        headers, path = request.headers, request.scope["path"]
        host = headers.get("host", "")
        if not self._access.accepts_host(host):
            raise HttpError(
                403, "This server doesn't accept that host name; start it with --allow-host NAME."
            )
        origins = (None, f"http://{host}", f"https://{host}")
        # A browser sends no Origin for an image or a link. Only a link to a page is harmless.
        linked = headers.get("sec-fetch-dest") == "document" and not path.startswith("/api/")
        ours = headers.get("sec-fetch-site", "none") in ("none", "same-origin")
        if headers.get("origin") not in origins or not (ours or linked):
            raise HttpError(
                403, "This request came from another site. Open the server's address directly."
            )
        if not OPEN.fullmatch(path) and not await self._access.admits(request):
            raise HttpError(401, "This server needs its token; send `Authorization: Bearer TOKEN`.")
        if "transfer-encoding" in headers:
            raise HttpError(411, "The request must give its length; send a Content-Length header.")
        is_upload = path.startswith("/api/uploads/")
        limit = self._limits.upload_mb * 10**6 if is_upload else MAX_JSON_BYTES
        if int(headers.get("content-length", 0)) > limit:
            raise HttpError(413, f"The request is larger than the limit of {size_of(limit)}.")


def _answer(refusal: HttpError, scope: Scope) -> Response:
    path, query = scope["path"], scope["query_string"]
    if refusal.status == 401 and re.fullmatch(r"/(docs|builds(/[0-9a-f]+)?)?", path):
        back = path.encode() + (b"?" + query if query else b"")
        return RedirectResponse(f"/login?next={quote(back)}", 303)
    challenge = {"WWW-Authenticate": "Bearer"} if refusal.status == 401 else None
    return JSONResponse({"detail": str(refusal)}, refusal.status, challenge)


def _same(given: str, secret: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), secret.encode())


def _address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None


def _is_loopback(host: str) -> bool:
    return host == "localhost" or getattr(_address(host), "is_loopback", False)
