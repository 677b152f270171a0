"""Submitting, watching, cancelling and pushing builds."""

from typing import Annotated

from fastapi import APIRouter, Body, Query, Response
from pydantic import Field

from trompe.service.jobs import Build, Destination, Push
from trompe.service.routes.specs import SpecBody
from trompe.service.service import Service
from trompe.service.validation import Spec

Offset = Annotated[int, Query(ge=0, le=10**9)]
Limit = Annotated[int, Query(ge=1, le=200)]
Ids = Annotated[
    dict[str, Annotated[list[str], Field(min_length=1)]],
    Body(
        min_length=1, description="Ids by subset.", examples=[{"slant": ["7b5b1bc47163ebc64590"]}]
    ),
]


def routes(service: Service) -> APIRouter:
    router = APIRouter(prefix="/builds", tags=["builds"])

    @router.post("", status_code=202)
    def submit(spec: SpecBody, response: Response) -> Build:
        """Queues a build. If the spec was submitted before, it returns or resumes that build."""
        build = service.submit(spec)
        response.headers["Location"] = f"/api/builds/{build.id}"
        return build

    @router.get("")
    def list_builds(offset: Offset = 0, limit: Limit = 50) -> list[Build]:
        """Lists the builds, the newest first."""
        return [service.build(build.id) for build in service.builds.newest(offset, limit)]

    @router.get("/{id}")
    def read_build(id: str) -> Build:
        return service.build(id)

    @router.get("/{id}/spec")
    def read_spec(id: str) -> Spec:
        """A spec for the same rows. A random seed is replaced by the number that was drawn."""
        return service.spec(id)

    @router.post("/{id}/exclude", status_code=202)
    def exclude(id: str, ids: Ids) -> Build:
        """Queues a new build without these rows. The other rows are copied, not drawn again."""
        return service.exclude(id, ids)

    @router.post("/{id}/cancel")
    def cancel(id: str) -> Build:
        """Stops the build, and keeps its finished rows."""
        service.builds.cancel(id)
        return service.build(id)

    @router.post("/{id}/resume", status_code=202)
    def resume(id: str) -> Build:
        """Queues a cancelled, failed or missing build again, with the seed that it had."""
        return service.resume(id)

    @router.post("/{id}/push", status_code=202)
    def push(id: str, to: Destination) -> Push:
        """Publishes the dataset as a version on the Hub, with the server's own token."""
        return service.push(id, to)

    @router.get("/{id}/push")
    def read_push(id: str) -> Push | None:
        """The latest push of this build, if any."""
        return service.pushes[id] if service.builds[id].id in service.pushes.jobs else None

    return router
