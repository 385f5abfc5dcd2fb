"""`create`: from a brief to the best measured prompt."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from pydantic import BaseModel, computed_field

from prompt_better.author.brief import Brief
from prompt_better.author.case_writer import CaseWriter, describe
from prompt_better.author.expectations import Suite
from prompt_better.author.requirements import Requirements, find_requirements
from prompt_better.cases import Case
from prompt_better.changes.gate import try_tests
from prompt_better.errors import InputError
from prompt_better.models import ModelSession
from prompt_better.models.concurrency import map_concurrently
from prompt_better.models.session import required
from prompt_better.progress import SILENT, Progress, StageEvent
from prompt_better.runs.record import Run
from prompt_better.runs.testing import passes
from prompt_better.runtime.teacher import (
    RETRY_TEMPERATURE,
    Teacher,
    drop_cut_sentence,
    text_of_at_most,
    variations,
)
from prompt_better.settings import Settings
from prompt_better.spec.fields import closed_object

CREATORS = 3
DEFAULT_TESTS, FEWEST_TESTS, MOST_TESTS = 6, 2, 100
MERGE = "merge"
# A long instruction costs the device time on every call, so room comes only with rules.
_ROOM = 400
_SHORTEST_DRAFT = 10

Stage = Literal["requirements", "tests", "creator", "judge", "compiler", "measure"]


@dataclass(frozen=True)
class BoardOptions:
    creators: Sequence[str] = ()
    """Models at the teacher's endpoint, or `local:` ones. They take the three seats in turn."""
    approaches: Sequence[str] = ()
    """What each creator is told, in place of `default_approaches()`."""
    judge_model: str | None = None
    """The model that merges the drafts."""
    tests: int = DEFAULT_TESTS

    def __post_init__(self) -> None:
        if max(len(self.creators), len(self.approaches)) > CREATORS:
            raise InputError(f"There are {CREATORS} creators. Name no more than that.")
        if not FEWEST_TESTS <= self.tests <= MOST_TESTS:
            raise InputError(f"Ask for {FEWEST_TESTS} to {MOST_TESTS} tests.")


class Draft(BaseModel):
    name: str
    """`creator 1` to `creator 3`, or `merge`."""
    model: str
    instruction: str
    report: Run | None = None
    """Its tests on the student, once they have run."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def passed(self) -> int:
        return passes(self.report) if self.report else 0


class BoardEvent(StageEvent):
    """A stage of the Board has begun or ended. If it is done, the event carries what it made."""

    stage: Stage
    requirements: Requirements | None = None
    tests: list[Case] = []
    draft: Draft | None = None


class BoardResult(BaseModel):
    """The drafts and their tests. `save_board` writes them as files."""

    format_version: Literal[1] = 1
    requirements: Requirements
    tests: list[Case]
    drafts: list[Draft]
    """The best first."""
    notes: list[str]

    @property
    def winner(self) -> Draft:
        return self.drafts[0]

    @computed_field  # type: ignore[prop-decorator]
    @property
    def passed(self) -> bool:
        """Whether the winner passed every test, and a constant answer would not have."""
        return self.winner.passed == len(self.tests) and _tell_apart(self.tests)


def _tell_apart(tests: Sequence[Case]) -> bool:
    return any(test.reference_output != tests[0].reference_output for test in tests)


def default_approaches() -> list[str]:
    return variations("approaches")


def run_board(
    config: Settings,
    brief: Brief,
    options: BoardOptions | None = None,
    progress: Progress = SILENT,
) -> BoardResult:
    """Raises if the teacher cannot do a step. Tests that fail are in the result."""
    required(config.student, "student")
    with ModelSession(config, ["create", brief], progress) as models:
        return _Board(models, options or BoardOptions(), progress).run(brief)


class _Board:
    def __init__(
        self,
        models: ModelSession,
        options: BoardOptions,
        progress: Progress,
    ) -> None:
        self._models, self._options, self._progress = models, options, progress
        self._teacher, self._judge = Teacher(models), Teacher(models, options.judge_model)
        named = list(options.creators) or [""]
        self._creators = [Teacher(models, named[seat % len(named)]) for seat in range(CREATORS)]
        self._notes: list[str] = []

    def run(self, brief: Brief) -> BoardResult:
        self._tell("requirements", "started")
        wanted = find_requirements(self._teacher, brief, self._progress)
        names = (", ".join(f.name for f in fields) for fields in (wanted.inputs, wanted.outputs))
        self._tell("requirements", "done", summary=" -> ".join(names), requirements=wanted)
        cases = self._write_tests(wanted)
        drafts = self._write_drafts(wanted)
        drafts = self._compile(wanted, [*self._merge(wanted, drafts), *drafts])
        measured = self._measure(wanted, drafts, cases)
        measured.sort(key=lambda draft: -draft.passed)  # Stable, so a tie goes to the merge.
        return BoardResult(requirements=wanted, tests=cases, drafts=measured, notes=self._notes)

    def _write_tests(self, wanted: Requirements) -> list[Case]:
        self._tell("tests", "started")
        writer = CaseWriter(self._teacher, wanted.spec())
        cases = writer.write_cases(self._options.tests, self._progress)
        if len(cases) < FEWEST_TESTS:
            raise writer.too_few()
        if len(cases) < self._options.tests:
            self._notes.append(f"Only {len(cases)} of {self._options.tests} tests were usable.")
        if writer.uncovered:
            self._notes.append(f"No test expects {', '.join(writer.uncovered)}.")
        if not _tell_apart(cases):
            self._notes.append("Every test expects the same answer, so passing proves nothing.")
        self._tell("tests", "done", summary=f"{len(cases)} tests, model-labelled", tests=cases)
        return cases

    def _write_drafts(self, wanted: Requirements) -> list[Draft]:
        chosen, task = dict(enumerate(self._options.approaches)), describe(wanted.spec())

        def write(seat: int) -> list[Draft]:
            inputs = {"task": task, "approach": chosen.get(seat) or default_approaches()[seat]}
            return self._draft(f"creator {seat + 1}", self._creators[seat], inputs, wanted)

        threads = max(creator.threads for creator in self._creators)
        drafts = [d for found in map_concurrently(write, range(CREATORS), threads) for d in found]
        if not drafts:
            raise self._creators[0].too_weak("wrote no usable draft")
        return drafts

    def _merge(self, wanted: Requirements, drafts: list[Draft]) -> list[Draft]:
        inputs = {"task": describe(wanted.spec()), "drafts": [d.instruction for d in drafts]}
        return self._draft(MERGE, self._judge, inputs, wanted)

    def _draft(
        self, name: str, author: Teacher, inputs: Mapping[str, Any], wanted: Requirements
    ) -> list[Draft]:
        """One draft, or none if two tries give nothing usable."""
        stage: Stage = "judge" if name == MERGE else "creator"
        self._tell(stage, "started", agent=name, summary=author.endpoint.model)
        room = _ROOM + 2 * len(wanted.spec().instructions.prompt)
        for sample, temperature in enumerate((0, RETRY_TEMPERATURE)):
            answer = author.ask(
                MERGE if name == MERGE else "creator",
                inputs,
                sample,
                schema=closed_object({"instruction": text_of_at_most(room)}),
                temperature=temperature,
                max_tokens=room // 2,
            )
            text = drop_cut_sentence(answer.value.instruction, room) if answer.value else ""
            if len(text) >= _SHORTEST_DRAFT:
                draft = Draft(name=name, model=author.endpoint.model, instruction=text)
                self._tell(stage, "done", agent=name, summary=text, draft=draft)
                return [draft]
        self._tell(stage, "failed", agent=name, summary=answer.problem or "the draft is empty")
        self._notes.append(f"There is no usable draft from {name}.")
        return []

    def _compile(self, wanted: Requirements, drafts: list[Draft]) -> list[Draft]:
        """Code joins each draft to the typed fields, so that no draft can change them."""
        self._tell("compiler", "started")
        distinct: dict[str, Draft] = {}
        for draft in drafts:
            text = wanted.spec(draft.instruction).instructions.prompt
            distinct.setdefault(text, draft.model_copy(update={"instruction": text}))
        self._tell("compiler", "done", summary=f"{len(distinct)} different, valid prompts")
        return list(distinct.values())

    def _measure(self, wanted: Requirements, drafts: list[Draft], cases: list[Case]) -> list[Draft]:
        tests, measured = Suite(wanted.spec(), cases).tests, []
        for draft in drafts:
            self._tell("measure", "started", agent=draft.name)
            report = try_tests(wanted.spec(draft.instruction), tests, self._models, self._progress)
            measured.append(tried := draft.model_copy(update={"report": report}))
            summary = f"{tried.passed} of {len(tests)} tests pass"
            self._tell("measure", "done", agent=draft.name, summary=summary, draft=tried)
        return measured

    def _tell(self, stage: Stage, status: Any, **parts: Any) -> None:
        self._progress.stage(BoardEvent(stage=stage, status=status, **parts))
