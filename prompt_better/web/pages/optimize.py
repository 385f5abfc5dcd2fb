"""Planning a search, watching it, and applying its winner."""

from __future__ import annotations

from functools import partial

from fastapi import APIRouter
from starlette.responses import Response

from prompt_better.cases.spelling import as_boolean
from prompt_better.changes.proposal import promote
from prompt_better.errors import InputError
from prompt_better.report.shipment import CASES_SHOWN
from prompt_better.search.base import BUILT_IN
from prompt_better.search.job import prepare_searches
from prompt_better.settings import Settings, remember_consent, settings_path
from prompt_better.web import worker
from prompt_better.web.forms import Form, Posted
from prompt_better.web.project import Entry, Project
from prompt_better.web.site import Here, download_all, go, job_link

router = APIRouter()

# A plug-in is code, so only the settings can name one.
OPTIMIZERS = tuple(BUILT_IN)
_CHOICES = ("optimizer", "auto_mode", "max_calls", "max_minutes", "max_demos")


@router.get("/optimize")
def show(site: Here, prompt: str = "", again: str = "") -> Response:
    project = site.project
    choices = site.jobs.get(again, "optimize").given["choices"] if again else {"prompt": prompt}
    return site.page(
        "optimize",
        entries=[entry for entry in project.entries() if project.sources(entry)],
        choices=choices,
        config=project.settings(),
        optimizers=OPTIMIZERS,
    )


@router.post("/optimize/plan")
def plan(site: Here, form: Posted) -> Response:
    _, config = _chosen(site.project, form)
    (job,) = prepare_searches(config)
    examples = job.awaiting_consent(CASES_SHOWN)
    return site.page("plan", plan=job.plan, examples=examples, paid=_paid(config))


@router.post("/optimize")
def start(site: Here, form: Posted) -> Response:
    entry, config = _chosen(site.project, form)
    if (paid := _paid(config)) and form["agreed"] != paid:
        raise InputError(f"This asks {paid}, which may cost money. Agree to it in the plan.")
    if config.ship_cases is None and (answer := as_boolean(form["ship_cases"])) is not None:
        site.project.inside(settings_path(config.prompts_dir, config.prompt_name))
        config = remember_consent(config, ship_cases=answer)
    job = site.jobs.start(
        "optimize",
        entry.key,
        partial(worker.optimize, config),
        name=entry.spec.name,
        choices={name: form[name] for name in ("prompt", *_CHOICES)},
    )
    return go(job_link(job))


@router.get("/optimize/{job_id}")
def watch(site: Here, job_id: str) -> Response:
    job = site.jobs.get(job_id, "optimize")
    return site.page("search", job=job)


@router.post("/optimize/{job_id}/apply")
def apply(site: Here, job_id: str) -> Response:
    job = site.jobs.get(job_id, "optimize")
    job.written = [site.project.prompt(job.subject).path, promote(job.outcome().proposal)]
    return go(job_link(job))


@router.get("/optimize/{job_id}/download")
def save(site: Here, job_id: str) -> Response:
    found = site.jobs.get(job_id, "optimize").outcome()
    path, winner = found.proposal.path, found.winner
    return download_all(path.stem, {path.name: winner.text} | winner.companions)


def _chosen(project: Project, form: Form) -> tuple[Entry, Settings]:
    if form["optimizer"] not in ("", *OPTIMIZERS):
        raise InputError(f"Choose an optimizer from: {', '.join(OPTIMIZERS)}.")
    entry = project.prompt(form["prompt"])
    project.labels(entry)
    return entry, project.settings(entry, **{k: form[k] or None for k in _CHOICES})


def _paid(config: Settings) -> str:
    """The endpoints that the user has to agree to, as on the command line."""
    return " and ".join(config.remote_endpoints) if config.requires_permission_to_run else ""
