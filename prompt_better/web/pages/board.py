"""From a goal to a tested prompt."""

from __future__ import annotations

import re
from functools import partial
from pathlib import Path

from fastapi import APIRouter
from starlette.responses import Response

from prompt_better import author
from prompt_better.author.board import DEFAULT_TESTS, FEWEST_TESTS, MOST_TESTS
from prompt_better.errors import InputError
from prompt_better.formats.paths import PROMPT_JSON, TOML_SUFFIX
from prompt_better.models.session import required
from prompt_better.settings import LOCAL, Settings
from prompt_better.web.forms import Form, Posted
from prompt_better.web.project import Project
from prompt_better.web.site import Here, download_all, go, job_link, prompt_link

router = APIRouter()

_ENDINGS = {"json": f"/{PROMPT_JSON}", "toml": TOML_SUFFIX, "yaml": ".yaml"}
_NAME = re.compile(r"[^\W_][\w-]{0,79}")


@router.get("/board")
def show(site: Here, again: str = "") -> Response:
    earlier = site.jobs.get(again, "board").given if again else {}
    return site.page(
        "board",
        config=site.project.settings(),
        again=again,
        brief=earlier.get("brief"),
        options=earlier.get("options") or author.BoardOptions(),
        approaches=author.default_approaches(),
        test_range=(FEWEST_TESTS, MOST_TESTS),
    )


@router.post("/board")
def start(site: Here, form: Posted) -> Response:
    config = site.project.settings()
    required(config.student, "student")
    required(config.teacher, "teacher")
    earlier = site.jobs.get(form["again"], "board").given["brief"] if form["again"] else None
    attached = earlier.attachments if earlier else ()
    kept = [file for at, file in enumerate(attached) if str(at) in form.all("keep")]
    brief = author.Brief(
        goal=form["goal"],
        context=form["context"],
        constraints=form["constraints"],
        expected_output=form["expected_output"],
        attachments=[*kept, *(author.Attachment.from_bytes(*file) for file in form.files)],
    )
    options = _options(form, config)
    task = partial(author.run_board, config, brief, options)
    job = site.jobs.start("board", brief.goal, task, name="Board", brief=brief, options=options)
    return go(job_link(job))


@router.get("/board/{job_id}")
def watch(site: Here, job_id: str) -> Response:
    job = site.jobs.get(job_id, "board")
    return site.page("board_session", job=job, endings=_ENDINGS)


@router.post("/board/{job_id}/save")
def save(site: Here, form: Posted, job_id: str) -> Response:
    job, path = site.jobs.get(job_id, "board"), _target(site.project, form["name"], form["format"])
    result = _named(job.outcome(), form["name"])
    for file in author.board_files(result, path):
        if site.project.inside(file).exists():
            raise InputError(f"{site.project.shown(file)} exists already. Choose another name.")
    job.written = author.save_board(result, path)
    return go(prompt_link(site.project.key_of(path)))


@router.get("/board/{job_id}/download")
def fetch(site: Here, job_id: str, name: str, format: str) -> Response:
    project, result = site.project, site.jobs.get(job_id, "board").outcome()
    files = author.board_files(_named(result, name), _target(project, name, format))
    return download_all(
        name, {path.relative_to(project.prompts_dir).as_posix(): files[path] for path in files}
    )


def _named(result: author.BoardResult, name: str) -> author.BoardResult:
    wanted = result.requirements.model_copy(update={"name": name})
    return result.model_copy(update={"requirements": wanted})


def _target(project: Project, name: str, kind: str) -> Path:
    if not _NAME.fullmatch(name):
        raise InputError("A name starts with a letter or digit, and has only those, - and _.")
    if kind not in _ENDINGS:
        raise InputError(f"Choose a format from: {', '.join(_ENDINGS)}.")
    return project.inside(project.prompts_dir / (name + _ENDINGS[kind]))


def _options(form: Form, config: Settings) -> author.BoardOptions:
    creators, judge = [name.strip() for name in form.all("creator")], form["judge"].strip()
    known = [endpoint.model for endpoint in (config.student, config.teacher) if endpoint]
    for model in (*creators, judge):
        if model.startswith(LOCAL) and model not in known:  # It could name any file.
            raise InputError(f"Here, a {LOCAL} model has to be the student or the teacher.")
    try:
        tests = int(form["tests"] or DEFAULT_TESTS)
    except ValueError as error:
        raise InputError("The number of tests has to be a whole number.") from error
    return author.BoardOptions(creators, form.all("approach"), judge or None, tests)
