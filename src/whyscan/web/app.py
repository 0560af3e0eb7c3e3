"""The routes, joined into one application behind the guard."""

import mimetypes
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.staticfiles import StaticFiles
from starlette.formparsers import MultiPartParser

from whyscan.api.desk.desk import Desk
from whyscan.errors import BusyError, MissingError, OutsideError, UnreadableImageError, WhyscanError, first_problem
from whyscan.web import jobs, reading, teaching, training, triage
from whyscan.web.guard import MOST_UPLOAD, Access, Guard, too_large
from whyscan.web.replies import Json, html, refusal, render

STATUSES: dict[type[Exception], int] = {OutsideError: 403, MissingError: 404, BusyError: 409}


def make_app(desk: Desk, access: Access) -> FastAPI:
    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        yield
        desk.jobs.close()

    MultiPartParser.spool_max_size = MOST_UPLOAD  # or an upload would pass through a temporary file
    mimetypes.add_type("text/javascript", ".js")  # Windows' registry may say otherwise
    app = FastAPI(
        title="whyscan",
        version=version("whyscan"),
        docs_url=None,  # FastAPI's own pages load their scripts from outside
        redoc_url=None,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        lifespan=lifespan,
        exception_handlers=dict.fromkeys((WhyscanError, OSError, RequestValidationError), _refused),
    )
    app.state.desk = desk
    app.add_middleware(Guard, access=access)
    app.mount("/static", StaticFiles(packages=[("whyscan.web", "static")]))

    @app.get("/api/health", tags=["Server"])
    async def health() -> Json:
        """`status` is ok once the first model is loaded."""
        return Json({"status": "ok", "version": app.version})

    for part in (reading, training, triage, teaching, jobs):
        app.include_router(part.router, prefix="/api")

    @app.get("/", include_in_schema=False)
    def page() -> Response:
        return html(render("page.html", most=MOST_UPLOAD, too_large=too_large(MOST_UPLOAD)))

    @app.get("/docs", include_in_schema=False)
    def docs() -> Response:
        return html(render("api.html", api=app.openapi(), most=MOST_UPLOAD))

    return app


async def _refused(request: Request, error: Exception) -> Response:
    if isinstance(error, RequestValidationError):
        return refusal(422, f"The request is not as /docs describes it ({first_problem(error)}).")
    if isinstance(error, UnreadableImageError):
        return refusal(422, f"The image cannot be read: {error.cause}.", status="unreadable", error=error.cause)
    if isinstance(error, OSError):
        return refusal(409, f"{error}. Mend that, and try again. A table that is open in Excel cannot be saved.")
    return refusal(STATUSES.get(type(error), 400), str(error))
