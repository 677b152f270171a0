"""Browsing and downloading a finished build."""

from typing import Annotated

from fastapi import APIRouter, Query, Response
from fastapi.responses import StreamingResponse

from trompe.dataset.manifest import MANIFEST, Manifest
from trompe.service.archive import zipped
from trompe.service.gallery import Facet, RowPage
from trompe.service.routes.builds import Limit, Offset
from trompe.service.service import Service
from trompe.service.thumbnails import thumbnail

FILTER = (
    "`COLUMN=VALUE`, `COLUMN>=NUMBER` or `COLUMN<=NUMBER`. "
    "If one column is given several values, a row may have any of them."
)
Where = Annotated[list[str], Query(default_factory=list, max_length=100, description=FILTER)]


def routes(service: Service) -> APIRouter:
    router = APIRouter(prefix="/builds/{id}", tags=["datasets"])

    @router.get("/download", response_class=StreamingResponse)
    def download(id: str) -> StreamingResponse:
        """A ZIP file of a folder that `load_dataset` opens."""
        folder = service.dataset(id)
        return StreamingResponse(
            zipped(folder, Manifest.read(folder / MANIFEST)),
            media_type="application/zip",
            headers={"Content-Disposition": f'attachment; filename="{id}.zip"'},
        )

    @router.get("/subsets/{subset}/columns")
    def columns(id: str, subset: str, where: Where) -> list[Facet]:
        """Each column's meaning and values. Its counts apply the filters on other columns."""
        return service.gallery(id, subset).facets(where)

    @router.get("/subsets/{subset}/rows")
    def rows(id: str, subset: str, where: Where, offset: Offset = 0, limit: Limit = 48) -> RowPage:
        return service.gallery(id, subset).page(where, offset, limit)

    @router.get("/subsets/{subset}/rows/{number}/{column}", response_class=Response)
    def image(
        id: str,
        subset: str,
        number: int,
        column: str,
        width: Annotated[int | None, Query(ge=16, le=1024)] = None,
    ) -> Response:
        """The stored PNG, or a smaller JPEG if the image is wider than `width`."""
        png = service.gallery(id, subset).read_image(number, column)
        jpeg = thumbnail(png, width) if width else None
        return Response(
            jpeg or png,
            media_type="image/jpeg" if jpeg else "image/png",
            headers={"Cache-Control": "private, max-age=3600"},
        )

    return router
