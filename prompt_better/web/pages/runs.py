"""The history: evaluations, their reports and comparisons, and what hooks have seen."""

from __future__ import annotations

from contextlib import suppress
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Query
from starlette.responses import Response

from prompt_better.errors import InputError
from prompt_better.formats.paths import results_of
from prompt_better.report.page import page_of
from prompt_better.runs.history import load_run
from prompt_better.runs.record import Run
from prompt_better.runs.stored import compare_runs
from prompt_better.web import worker
from prompt_better.web.activity import KEPT
from prompt_better.web.project import Project
from prompt_better.web.site import Chosen, Here, Paged, go, job_link

router = APIRouter()

# A report carries its own script, and a policy that allows no other.
_REPORT_HEADERS = {"Content-Security-Policy": "frame-ancestors 'none'"}


@router.get("/runs")
def listing(site: Here, prompt: str = "", page: int = 1) -> Response:
    runs = []
    for entry in site.project.entries():
        with suppress(InputError):
            runs += [(entry.key, run) for run in site.project.runs(entry)]
    runs.sort(key=lambda pair: pair[1].created, reverse=True)
    return site.page(
        "runs",
        keys=sorted({key for key, _ in runs}),
        chosen=prompt,
        paged=Paged([pair for pair in runs if prompt in ("", pair[0])], page),
    )


@router.get("/runs/report")
def report(site: Here, run: str) -> Response:
    return _report(_load(site.project, run))


@router.get("/runs/compare")
def compare(site: Here, run: Annotated[list[str], Query()]) -> Response:
    if len(run) != 2:
        raise InputError("Choose two runs to compare.")
    pair = sorted((_load(site.project, each) for each in run), key=lambda r: r.summary.created)
    return _report(compare_runs(*pair))


@router.post("/prompts/{key:path}/evaluate")
def evaluate(site: Here, entry: Chosen) -> Response:
    site.project.labels(entry)
    task = partial(worker.evaluate, site.project.settings(entry))
    return go(job_link(site.jobs.start("evaluate", entry.key, task, name=entry.spec.name)))


@router.get("/evaluate/{job_id}")
def watch(site: Here, job_id: str) -> Response:
    return site.page("evaluation", job=site.jobs.get(job_id, "evaluate"))


def _load(project: Project, reference: str) -> Run:
    """A reference is `PROMPT@RUN`."""
    key, _, run_id = reference.rpartition("@")
    return load_run(results_of(project.prompt(key).path), run_id)


def _report(run: Run) -> Response:
    return Response(
        page_of(run, history="/runs").encode(errors="backslashreplace"),
        media_type="text/html",
        headers=_REPORT_HEADERS,
    )


@router.get("/hooks")
def hooks(site: Here, page: int = 1) -> Response:
    overview = site.activity.overview(site.project.inside(site.project.run_log))
    return site.page("hooks", overview=overview, paged=Paged(overview.runs, page), kept=KEPT)
