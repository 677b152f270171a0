"""Routes for writing a spec: presets, forms, uploads and previews."""

from typing import Annotated

from anyio import CapacityLimiter, to_thread
from fastapi import APIRouter, Body, Query, Request
from pydantic import BaseModel, Field

from trompe import presets
from trompe.generators.base import GENERATORS
from trompe.generators.images import SUFFIXES
from trompe.generators.settings import as_list
from trompe.service import previews
from trompe.service.config import Limits
from trompe.service.forms import Form, form, shown_in
from trompe.service.service import Service
from trompe.service.uploads import Upload
from trompe.service.validation import Spec
from trompe.spec.sources import subset_specs

EXAMPLE = {"seed": 7, "subsets": {"wide": {"preset": "slant", "fov": [40, 60]}}}
SpecBody = Annotated[Spec, Body(description="A spec's TOML, as JSON.", examples=[EXAMPLE])]
FILE = {"content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}}

PREVIEWS_AT_ONCE = 2


class Catalog(BaseModel):
    presets: list[Form]
    default: str = Field(description="A preset that loads no model, and so runs on any server.")
    presets_with_models: list[str]
    models: list[str]
    picture_suffixes: list[str]
    limits: Limits


class Forms(BaseModel):
    subsets: dict[str, Form]
    spec: Spec = Field(description="The spec without the settings that have no effect.")
    uploads: dict[str, str] = Field(description="The name of each upload that the spec names.")


def routes(service: Service) -> APIRouter:
    router = APIRouter(tags=["specs"])
    # Previews wait their turn without holding the threads that serve galleries.
    drawing = CapacityLimiter(PREVIEWS_AT_ONCE)

    @router.get("/presets")
    def list_presets() -> Catalog:
        """Each preset's settings, the models that a spec may name, and this server's limits."""
        models, names = service.validator.models, [*presets.names(), *GENERATORS.plugins()]
        return Catalog(
            presets=[form(subset_specs(name)[0], models.names()) for name in names],
            default=next(name for name in names if name not in models.presets_with_models),
            presets_with_models=models.presets_with_models,
            models=models.names(),
            picture_suffixes=list(SUFFIXES),
            limits=service.config.limits,
        )

    @router.post("/forms", include_in_schema=False)
    def forms(spec: SpecBody) -> Forms:
        models = service.validator.models.names()
        subsets = {one.name: form(one, models) for one in service.validator.subset_specs(spec)}
        tables = {
            name: {"preset": each.name} | shown_in(spec["subsets"][name], each.settings)
            for name, each in subsets.items()
        }
        values = [value for table in tables.values() for value in table.values()]
        texts = {item for value in values for item in as_list(value) if isinstance(item, str)}
        uploads = {text: name for text in texts if (name := service.uploads.name_of(text))}
        return Forms(subsets=subsets, spec={"subsets": tables}, uploads=uploads)

    @router.put("/uploads/{name:path}", status_code=201, openapi_extra={"requestBody": FILE})
    async def upload(name: str, request: Request) -> Upload:
        """Takes one file as the body: `LABEL.png`, `LABEL/NAME.png`, `scenes.txt` or a CSV."""
        return await to_thread.run_sync(service.uploads.add, name, await request.body())

    @router.post("/preview")
    async def preview(
        spec: SpecBody, rows: Annotated[int, Query(ge=1, le=24)] = 6
    ) -> previews.Preview:
        """Checks a spec, forecasts its rows and time, and draws a few. It loads no model."""
        return await to_thread.run_sync(previews.preview, service, spec, rows, limiter=drawing)

    return router
