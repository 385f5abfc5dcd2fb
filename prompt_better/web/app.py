"""The routes, and how errors end a request."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.responses import PlainTextResponse, Response
from starlette.staticfiles import StaticFiles

from prompt_better.errors import ModelError, PromptBetterError, PromptNotFoundError
from prompt_better.report.page import stylesheet
from prompt_better.spec.snapshot import ChangedOnDisk
from prompt_better.web.access import Access, Guard
from prompt_better.web.pages import board, cases, hooks, optimize, prompts, runs, testing, update
from prompt_better.web.project import OutsideProject, Project
from prompt_better.web.site import Here, Site, go
from prompt_better.web.worker import describe_bug

_STATUSES: dict[type[Exception], int] = {
    OutsideProject: 403,
    PromptNotFoundError: 404,
    ChangedOnDisk: 409,
    ModelError: 502,
    PromptBetterError: 400,
    OSError: 500,
}


def create_app(project: Project, access: Access) -> FastAPI:
    site = Site(project)

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        yield
        await asyncio.to_thread(site.jobs.close)

    app = FastAPI(lifespan=lifespan, openapi_url=None, redirect_slashes=False)
    app.state.site = site
    app.add_middleware(Guard, access=access)
    for kind in (PromptBetterError, OSError, HTTPException, RequestValidationError, Exception):
        app.add_exception_handler(kind, _explain)
    for page in (prompts, testing, cases, update, optimize, runs, board, hooks):
        app.include_router(page.router)

    @app.get("/health")
    def health() -> dict[str, str]:
        return {"status": "ok"}

    @app.get("/theme.css")
    def theme() -> Response:
        return Response(stylesheet(), media_type="text/css")

    @app.get("/jobs")
    def active(site: Here) -> Response:
        return site.page("active")

    @app.post("/jobs/{job_id}/stop")
    def stop(site: Here, job_id: str) -> Response:
        site.jobs.get(job_id).stop()
        return go()

    app.mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))
    return app


def _explain(request: Request, error: Exception) -> Response:
    """A form gets a sentence, which it shows in place, so that nothing typed is lost."""
    status, text = 500, describe_bug(error)
    if isinstance(error, HTTPException):
        status = error.status_code
        text = "There is no such page." if status == 404 else error.detail
    elif isinstance(error, RequestValidationError):
        status, text = 400, f'"{error.errors()[0]["loc"][-1]}" is missing or wrong in this address.'
    elif known := [code for kind, code in _STATUSES.items() if isinstance(error, kind)]:
        status, text = known[0], str(error)
    if request.method != "GET":
        return PlainTextResponse(text, status)
    site: Site = request.app.state.site
    return site.page("error", status, problem=text, is_missing=status == 404)
