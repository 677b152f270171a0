"""Routes for participants: they fetch a study's files, take a slot and save their answers."""

from collections.abc import Mapping

from fastapi import APIRouter, Request, Response
from fastapi.responses import FileResponse, JSONResponse, RedirectResponse

from trompe.service.errors import HttpError
from trompe.service.studies import HostedStudy
from trompe.study.records import MANIFEST, Arrival, Sitting


def routes(studies: Mapping[str, HostedStudy]) -> APIRouter:
    router = APIRouter(prefix="/study/{name}", include_in_schema=False)

    def named(name: str) -> HostedStudy:
        if name not in studies:
            raise HttpError(404, "There is no study at this address; check the link.")
        return studies[name]

    @router.get("")
    def add_slash(name: str, request: Request) -> Response:
        named(name)
        # The query may hold the participant's id.
        return RedirectResponse(f"{name}/?{request.url.query}".removesuffix("?"))

    @router.post("/sittings", status_code=201, response_model_exclude_none=True)
    def begin(name: str, arrival: Arrival | None = None) -> Sitting:
        return named(name).begin(arrival.external_id if arrival else None)

    @router.put("/sittings", status_code=204)
    def save(name: str, sitting: Sitting) -> None:
        named(name).save(sitting)

    @router.get(f"/{MANIFEST}")
    def manifest(name: str) -> Response:
        return JSONResponse(named(name).study.model_dump() | {"saves": True})

    @router.get("/{file:path}")
    def file(name: str, file: str) -> Response:
        path = named(name).files.get(file or "index.html")
        if not (path and path.is_file()):
            raise HttpError(404, "The study has no such file; check the link.")
        # Images are cached, so that preloading works. Their names change with their content.
        caching = {"Cache-Control": "private, max-age=86400"} if path.suffix == ".png" else None
        return FileResponse(path, headers=caching)

    return router
