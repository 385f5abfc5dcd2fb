"""Browsing prompts, running one, and downloading it."""

from __future__ import annotations

import tempfile
from contextlib import suppress
from pathlib import Path

from fastapi import APIRouter
from starlette.responses import Response

from prompt_better.errors import InputError
from prompt_better.files import read_text
from prompt_better.formats import companion_files
from prompt_better.review.lint import lint_spec
from prompt_better.runtime.once import Call, Given
from prompt_better.spec.values import as_data
from prompt_better.web.forms import Posted
from prompt_better.web.project import Entry
from prompt_better.web.site import Chosen, Here, download, download_all

router = APIRouter()


@router.get("/")
def listing(site: Here) -> Response:
    found, latest = site.project.prompts(), {}
    entries = [entry for entry in found.values() if isinstance(entry, Entry)]
    for entry in entries:
        with suppress(InputError, StopIteration):  # Other kinds score what may never have shipped.
            runs = (run for run in site.project.runs(entry) if run.kind == "evaluate")
            run = next(run for run in runs if run.score is not None)
            latest[entry.key] = run, entry.path.stat().st_mtime > run.created.timestamp()
    return site.page(
        "prompts",
        entries=entries,
        problems={key: str(e) for key, e in found.items() if isinstance(e, InputError)},
        latest=latest,
        config=site.project.settings(),
    )


@router.get("/prompts/{key:path}/run")
def show(site: Here, entry: Chosen, case: str | None = None) -> Response:
    config = site.project.settings(entry)
    return site.page(
        "prompt_run",
        entry=entry,
        config=config,
        values=site.project.labels(entry).case(case).inputs if case else {},
        findings=[f for f in lint_spec(entry.spec, config) if f.severity != "info"],
    )


@router.post("/prompts/{key:path}/run")
def run(site: Here, entry: Chosen, form: Posted) -> Response:
    config = site.project.settings(entry)
    inputs = {n: v for n, v in form.values(entry.spec.inputs).items() if v is not None}
    call = Call(config, Given(inputs))
    is_graded = bool(form["grade"])
    call.prompt = call.prompt.using(hooks=site.activity.hooks(config if is_graded else None))
    result = call.run()
    return site.page(
        "reply",
        value=as_data(result.value),
        result=result,
        messages=call.request().messages if result.attempts else [],
        is_graded=is_graded,
    )


@router.get("/prompts/{key:path}/code")
def code(site: Here, entry: Chosen, language: str = "swift") -> Response:
    from prompt_better.codegen.job import LANGUAGES

    files, problem = {}, ""
    try:
        files = _generated(entry, language)
    except InputError as error:
        problem = str(error)
    return site.page(
        "prompt_code",
        entry=entry,
        languages=LANGUAGES,
        language=language,
        files=files,
        problem=problem,
    )


@router.get("/prompts/{key:path}/download")
def save(entry: Chosen, language: str | None = None) -> Response:
    if language is None:
        if companions := companion_files(entry.spec):
            return download_all(
                entry.path.stem, {entry.path.name: read_text(entry.path)} | companions
            )
        return download(entry.path.name, entry.path.read_bytes())
    files = _generated(entry, language)
    return download_all(f"{Path(next(iter(files))).stem}-{language}", files)


def _generated(entry: Entry, language: str) -> dict[str, str]:
    """The prompt's own file comes first."""
    from prompt_better import codegen

    with tempfile.TemporaryDirectory() as folder:
        changes = codegen.generate(entry.path, Path(folder), language=language)
        return {change.path.name: change.path.read_text("utf-8") for change in changes}
