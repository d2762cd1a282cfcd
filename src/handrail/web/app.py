"""The web application, put together."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException

from handrail import HandrailError, extras
from handrail.host import Host
from handrail.web import ag_ui, api, forms, pages, run_pages, sign_in, thread_pages, threads
from handrail.web.access import Door
from handrail.web.errors import explain
from handrail.web.guard import Guard
from handrail.web.rendering import compile_templates, url_of
from handrail.web.service import Viewer

MAX_BODY_BYTES = 2 * 1024 * 1024
MAX_FORM_FIELDS = 50_000
STOP_SECONDS = 10.0


def create_app(host: Host, access: Door) -> FastAPI:
    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        await run_in_threadpool(compile_templates)
        host.start()
        yield
        await run_in_threadpool(host.stop, STOP_SECONDS)

    app = FastAPI(
        title="Handrail",
        summary="Start runs, follow them, and decide what they may write.",
        version=extras.version(),
        lifespan=lifespan,
        openapi_url=None,  # served below, behind a token; FastAPI's own viewers load scripts from other hosts
        generate_unique_id_function=lambda route: route.name,
        max_body_size=MAX_BODY_BYTES,
        form_limits={"max_fields": MAX_FORM_FIELDS, "max_files": 0, "max_part_size": MAX_BODY_BYTES},
        # Its request spans would carry the codes of sign-in links.
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    app.state.host, app.state.access = host, access
    app.add_middleware(Guard, host=host, access=access)
    for kind in (HTTPException, RequestValidationError, HandrailError):
        app.add_exception_handler(kind, explain)
    for router in (api.router, threads.router, ag_ui.router):
        app.include_router(router)
    for router in (pages.router, run_pages.router, thread_pages.router, forms.router):
        app.include_router(router, include_in_schema=False)
    if access.has_sign_in:
        app.include_router(sign_in.router, include_in_schema=False)
    app.mount("/static", StaticFiles(packages=[("handrail.web", "static")]))

    @app.get("/openapi.json", include_in_schema=False)
    def describe(_: Viewer, request: Request) -> Response:
        return JSONResponse(app.openapi() | {"servers": [{"url": url_of(request, "") or "/"}]})

    return app
