"""Assembles the web application, and runs it with uvicorn."""

import socket
import sys

import uvicorn
from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from fastapi_offline import FastAPIOffline
from starlette.types import ASGIApp

from trompe import __version__
from trompe.errors import InputError, TrompeError
from trompe.io.locks import lock_or_refuse
from trompe.io.outputs.refusals import refuse_public
from trompe.ray_jobs.executor import Executor
from trompe.service.config import Config
from trompe.service.errors import HttpError, redacted
from trompe.service.guard import Access, Guard
from trompe.service.routes import builds, datasets, pages, specs, studies
from trompe.service.service import FILES_MISSING, Service


def application(service: Service, access: Access) -> ASGIApp:
    app: FastAPI = FastAPIOffline(
        title="trompe",
        version=__version__,
        description="Build, inspect, download and publish perception benchmarks.",
        redoc_url=None,
        swagger_ui_parameters={"validatorUrl": None},
    )
    for part in (specs, builds, datasets):
        app.include_router(part.routes(service), prefix="/api")
    app.include_router(pages.routes(access))
    app.include_router(studies.routes(service.studies))
    app.mount("/static", StaticFiles(directory=pages.FOLDER))

    @app.exception_handler(TrompeError)
    def explain(_: Request, error: TrompeError) -> JSONResponse:
        status = 422 if isinstance(error, InputError) else 500
        status = error.status if isinstance(error, HttpError) else status
        return JSONResponse({"detail": redacted(error, service.config)}, status)

    @app.exception_handler(FileNotFoundError)
    def explain_missing(request: Request, error: FileNotFoundError) -> JSONResponse:
        if "subset" not in request.path_params:
            raise error
        return explain(request, HttpError(410, FILES_MISSING))

    @app.exception_handler(RequestValidationError)
    def explain_request(request: Request, error: RequestValidationError) -> JSONResponse:
        first = error.errors()[0]
        if first["type"] == "json_invalid":
            where, cause = first["loc"][1], first["ctx"]["error"]
            message = f"The body is not JSON at character {where}: {cause}."
        elif first["loc"] == ("body",) and first["type"] != "too_short":
            message = "The body must be a JSON object, with `Content-Type: application/json`."
        else:
            message = f"{first['loc'][:2][-1]}: {first['msg']}."
        return explain(request, InputError(message))

    return Guard(app, access, service.config.limits)


def serve(config: Config, access: Access, port: int) -> None:
    Executor(config.workers, config.address)  # so that bad flags fail now, and not in each build
    if config.studies and access.token is None:
        raise InputError(
            "--study needs a token, or participants could open every build; set TROMPE_TOKEN."
        )
    refuse_public(config.root)
    config.state.mkdir(parents=True, exist_ok=True)
    with lock_or_refuse(
        config.state / "lock", f"Another server uses {config.root}; give another --root."
    ):
        service = Service(config)
        settings = uvicorn.Config(
            application(service, access),
            lifespan="off",
            ws="none",
            log_level="warning",
            timeout_graceful_shutdown=3,
        )
        with _listener(access.host, port) as listener:
            service.builds.start()
            service.pushes.start()
            host = f"[{access.host}]" if ":" in access.host else access.host
            url = f"http://{host}:{listener.getsockname()[1]}"
            print(f"Serving {config.root} at {url}", file=sys.stderr)
            for name, study in service.studies.items():
                print(f"Study at {url}/study/{name}/, answers in {study.answers}", file=sys.stderr)
            uvicorn.Server(settings).run([listener])


def _listener(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except (OSError, OverflowError) as error:
        raise TrompeError(
            f"Could not listen on port {port} of {host} ({error}); give another --host or --port."
        ) from None
    # asyncio sets this only on sockets that it creates. Without it, each reply waits 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
