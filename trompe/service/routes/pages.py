"""Serves the pages, and signs browsers in and out with a cookie."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Body, Request, Response
from fastapi.responses import FileResponse

from trompe.service.errors import HttpError
from trompe.service.guard import COOKIE, Access

FOLDER = Path(__file__).parents[1] / "pages"
PAGES = {"/": "new", "/builds": "builds", "/builds/{id}": "build", "/login": "login"}


def routes(access: Access) -> APIRouter:
    router = APIRouter(include_in_schema=False)
    for path, name in PAGES.items():
        router.get(path)(_page(name))

    @router.post("/api/login", status_code=204)
    def login(
        token: Annotated[str, Body(embed=True)], request: Request, response: Response
    ) -> None:
        if not access.accepts_token(token):
            raise HttpError(
                403, "That token is wrong. Ask the server's operator for the right one."
            )
        secure = request.url.scheme == "https"
        response.set_cookie(COOKIE, access.cookie, httponly=True, samesite="lax", secure=secure)

    @router.get("/api/login")
    def needs_login() -> bool:
        return access.token is not None

    @router.delete("/api/login", status_code=204)
    def logout(response: Response) -> None:
        response.delete_cookie(COOKIE)

    return router


def _page(name: str) -> Callable[[], Response]:
    return lambda: FileResponse(FOLDER / f"{name}.html")
