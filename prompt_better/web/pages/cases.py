"""Looking through a prompt's cases, and correcting a label or a `ship` mark."""

from __future__ import annotations

from fastapi import APIRouter
from starlette.responses import Response

from prompt_better.cases import Case
from prompt_better.cases.spelling import as_boolean
from prompt_better.changes.proposal import prune_demos
from prompt_better.formats.discovery import WithOthers
from prompt_better.review.demos import DemoReview
from prompt_better.spec.values import to_text
from prompt_better.web.forms import Posted
from prompt_better.web.project import Entry
from prompt_better.web.site import PAGE_SIZE, Chosen, Here, Paged, Site, go, prompt_link
from prompt_better.writing import Snapshot

router = APIRouter()


@router.get("/prompts/{key:path}/cases")
def listing(
    site: Here, entry: Chosen, q: str = "", page: int = 1, saved: str = "", ships: str = ""
) -> Response:
    sources = site.project.sources(entry)
    cases = site.project.labels(entry).cases if sources else []
    review, words = _review(site, entry), q.casefold().split()
    shipped = set(review.shipment.case_ids)
    found = [case for case in cases if not words or _has(case, words)]
    found = [case for case in found if not ships or case.example_id in shipped]
    ids = [case.example_id for case in found]
    number = ids.index(saved) // PAGE_SIZE + 1 if saved in ids else page
    return site.page(
        "prompt_cases",
        review=review,
        shipped=shipped,
        ships=ships,
        entry=entry,
        sources=sources,
        total=len(cases),
        model_labelled=sum(case.labelled_by == "model" for case in cases),
        paged=Paged(found, number),
        q=q,
        saved=saved,
    )


@router.get("/prompts/{key:path}/case")
def show(site: Here, entry: Chosen, id: str, q: str = "") -> Response:
    file = site.project.labels(entry).file_of(id)
    seen = Snapshot.take(file)  # Before the case is read, so that a change in between is noticed.
    case = site.project.labels(entry).case(id)
    return site.page("prompt_case", entry=entry, case=case, file=seen, q=q)


@router.post("/prompts/{key:path}/case")
def correct(site: Here, entry: Chosen, form: Posted, id: str, q: str = "") -> Response:
    labels = site.project.labels(entry)
    label = form.values(entry.spec.scored_outputs, labels.case(id).reference_output)
    labels.correct(id, label, form["seen"])
    return go(prompt_link(entry.key, "cases", q=q, saved=id) + "#saved")


@router.post("/prompts/{key:path}/mark")
def mark(site: Here, entry: Chosen, form: Posted, id: str, q: str = "") -> Response:
    site.project.labels(entry).mark(id, as_boolean(form["ship"]), form["seen"])
    return go(prompt_link(entry.key, "cases", q=q, saved=id) + "#saved")


@router.post("/prompts/{key:path}/prune")
def prune(site: Here, entry: Chosen) -> Response:
    prune_demos(_review(site, entry), site.project.settings(entry))
    return go()


def _review(site: Site, entry: Entry) -> DemoReview:
    config = site.project.settings(entry)
    return DemoReview.of(entry.spec, WithOthers(entry.spec, config.prompts_dir), config)


def _has(case: Case, words: list[str]) -> bool:
    values = (case.example_id, *case.inputs.values(), *case.reference_output.values())
    text = " ".join(map(to_text, values)).casefold()
    return all(word in text for word in words)
