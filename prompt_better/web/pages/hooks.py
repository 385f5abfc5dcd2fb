"""Quality, tokens and cost of real runs."""

from __future__ import annotations

from fastapi import APIRouter
from starlette.responses import Response

from prompt_better.web.activity import KEPT
from prompt_better.web.site import Here, Paged

router = APIRouter()


@router.get("/hooks")
def show(site: Here, page: int = 1) -> Response:
    overview = site.activity.overview(site.project.inside(site.project.run_log))
    return site.page("hooks", overview=overview, paged=Paged(overview.runs, page), kept=KEPT)
