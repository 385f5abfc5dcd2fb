"""Rewriting a prompt from feedback, and promoting the rewrite."""

from __future__ import annotations

from functools import partial

from fastapi import APIRouter
from starlette.responses import Response

from prompt_better.author import promote, propose_update
from prompt_better.web.forms import Posted
from prompt_better.web.site import Chosen, Here, go, job_link

router = APIRouter()


@router.get("/prompts/{key:path}/update")
def show(site: Here, entry: Chosen, feedback: str = "") -> Response:
    job = site.jobs.latest("update", entry.key)
    unused = job.given["feedback"] if job and not job.written else ""
    config = site.project.settings(entry)
    return site.page(
        "prompt_update", entry=entry, job=job, feedback=feedback or unused, config=config
    )


@router.post("/prompts/{key:path}/update")
def start(site: Here, entry: Chosen, form: Posted) -> Response:
    feedback = form.needed("feedback", "your feedback")
    task = partial(propose_update, site.project.settings(entry), feedback)
    job = site.jobs.start("update", entry.key, task, name=entry.spec.name, feedback=feedback)
    return go(job_link(job))


@router.post("/update/{job_id}/promote")
def adopt(site: Here, form: Posted, job_id: str) -> Response:
    job = site.jobs.get(job_id, "update")
    entry, proposal = site.project.prompt(job.subject), job.outcome()
    job.written = [entry.path, promote(proposal, allow_untested=bool(form["untested"]))]
    return go(job_link(job))
