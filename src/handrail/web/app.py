"""The web application, put together."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from fastapi import FastAPI, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException

from handrail import HandrailError, extras
from handrail.web import api, forms, pages, sign_in
from handrail.web.access import Access, Viewer
from handrail.web.errors import explain
from handrail.web.guard import Guard
from handrail.web.rendering import compile_templates
from handrail.web.service import Service

MAX_BODY_BYTES = 2 * 1024 * 1024
MAX_FORM_FIELDS = 50_000
STOP_SECONDS = 10.0


def create_app(service: Service, access: Access) -> FastAPI:
    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        await run_in_threadpool(compile_templates)
        if service.drivers:
            service.drivers.start()
        yield
        if service.drivers:
            await run_in_threadpool(service.drivers.stop, STOP_SECONDS)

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
    app.state.service, app.state.access = service, access
    app.add_middleware(Guard, access=access)
    for kind in (HTTPException, RequestValidationError, HandrailError):
        app.add_exception_handler(kind, explain)
    app.include_router(api.router)
    for router in (pages.router, forms.router, sign_in.router):
        app.include_router(router, include_in_schema=False)
    app.mount("/static", StaticFiles(packages=[("handrail.web", "static")]))

    @app.get("/openapi.json", include_in_schema=False)
    def describe(_: Viewer) -> Response:
        return JSONResponse(app.openapi())

    return app
