"""From a preset and some files to a spec that is worth building."""

from typing import Annotated

from anyio import CapacityLimiter, to_thread
from fastapi import APIRouter, Body, Query, Request
from pydantic import BaseModel

from trompe import presets
from trompe.generators.base import GENERATORS
from trompe.service import previews
from trompe.service.config import Limits
from trompe.service.forms import Form, form
from trompe.service.service import Service
from trompe.service.uploads import Upload
from trompe.service.validation import Spec

EXAMPLE = {"seed": 7, "subsets": {"wide": {"preset": "slant", "fov": [40, 60]}}}
SpecBody = Annotated[Spec, Body(description="A spec's TOML, as JSON.", examples=[EXAMPLE])]
FILE = {"content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}}

PREVIEWS_AT_ONCE = 2


class Catalog(BaseModel):
    presets: list[Form]
    models: list[str]
    limits: Limits


def routes(service: Service) -> APIRouter:
    router = APIRouter(tags=["specs"])
    # Previews wait their turn without holding the threads that serve galleries.
    drawing = CapacityLimiter(PREVIEWS_AT_ONCE)

    @router.get("/presets")
    def list_presets() -> Catalog:
        """Each preset's settings, the models that a spec may name, and this server's limits."""
        models = service.validator.models.names()
        forms = [form(name, models) for name in (*presets.names(), *GENERATORS.plugins())]
        return Catalog(presets=forms, models=models, limits=service.config.limits)

    @router.put("/uploads/{name:path}", status_code=201, openapi_extra={"requestBody": FILE})
    async def upload(name: str, request: Request) -> Upload:
        """Takes one file as the body: `LABEL.png`, `LABEL/NAME.png`, `scenes.txt` or a CSV."""
        return await to_thread.run_sync(service.uploads.add, name, await request.body())

    @router.post("/preview")
    async def preview(
        spec: SpecBody, rows: Annotated[int, Query(ge=1, le=24)] = 6
    ) -> previews.Preview:
        """Checks a spec, counts its rows and draws a few. It loads no model."""
        return await to_thread.run_sync(
            previews.preview, service.validator, spec, rows, limiter=drawing
        )

    return router
