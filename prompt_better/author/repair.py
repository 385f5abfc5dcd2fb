"""`validate --fix`: small edits by the teacher, each checked against what it may touch."""

from __future__ import annotations

import re
from pathlib import Path

from prompt_better.changes.gate import Gate
from prompt_better.changes.proposal import (
    Attempt,
    AttemptEvent,
    Proposal,
    diff_of,
    event_for,
    hashes,
    next_version,
)
from prompt_better.errors import InputError
from prompt_better.files import read_text
from prompt_better.formats import reread
from prompt_better.formats.discovery import root_for
from prompt_better.formats.paths import suites_of
from prompt_better.formats.prompt_files import check_name
from prompt_better.formats.safeguards import check_repair
from prompt_better.models import ModelSession
from prompt_better.progress import SILENT, Progress
from prompt_better.review.validate import check_spec
from prompt_better.runtime.providers import judge_of
from prompt_better.runtime.teacher import (
    RETRY_TEMPERATURE,
    TRIES,
    SchemaEdit,
    Teacher,
    text_of_at_most,
)
from prompt_better.settings import Settings
from prompt_better.spec import PromptSpec
from prompt_better.spec.fields import closed_object
from prompt_better.spec.reply_format import mentions

MOST_EDITS = 8
_WHOLE, _LINES_AROUND, _LINE_GROWTH = 4000, 6, 200


def propose_repair(
    config: Settings, path: Path, progress: Progress = SILENT, *, model: str | None = None
) -> Proposal:
    """A valid version of an invalid file. `model` stands in for the teacher."""
    check_name(path)
    if model:
        config = config.model_copy(update={"teacher": judge_of(config, model)})
    read, mender = hashes([path, *suites_of(path)]), _Mender(path, config, progress)
    with ModelSession(config, ["repair", read], progress) as models:
        mended = mender.mend(Teacher(models))
        proposal = Proposal(path=path.absolute(), attempts=mender.refused, read=read)
        if mended is None:
            return proposal
        spec = mender.load(text := next_version(mended))
        # An invalid prompt has no score that could fall, so only its tests count.
        result = Gate.of(spec, {spec.name: spec}, models, progress).check_tests(spec)
    diff = diff_of(path, mender.original, text)
    attempt = Attempt(name="repair", text=text, diff=diff, gate=result, problems=result.problems)
    progress.stage(event_for(attempt))
    proposal.add(attempt)
    return proposal


class _Mender:
    def __init__(self, path: Path, config: Settings, progress: Progress) -> None:
        self._path, self._root, self._progress = path, root_for(path, config.prompts_dir), progress
        self.original = read_text(path)
        self.refused: list[Attempt] = []

    def load(self, text: str) -> PromptSpec:
        spec = reread(text, self._path, self._root)
        check_spec(spec, self._path)
        return spec

    def mend(self, teacher: Teacher) -> PromptSpec | None:
        """One fault at a time, until the file is valid or too many edits were refused."""
        text, problem, misses = self.original, self._problem(self.original), 0
        if problem is None:
            raise InputError(f"{self._path} is valid already.")
        if problem.startswith(tuple(map(str, suites_of(self._path)))):
            raise InputError(f"{problem} Tests are never edited for you.")
        for number in range(1, MOST_EDITS + 1):
            name = f"edit {number}"
            self._progress.stage(AttemptEvent(agent=name, status="started"))
            try:
                edited = self._edited(teacher, text, problem, misses)
                if (remaining := self._problem(edited)) == problem:
                    raise InputError("the error stays the same")
            except InputError as error:
                self._refuse(name, str(error))
                if (misses := misses + 1) == TRIES:
                    return None
                continue
            if remaining is None:
                return self.load(edited)
            text, problem, misses = edited, remaining, 0
        self._refuse("repair", f"it is still invalid after {MOST_EDITS} edits: {problem}")
        return None

    def _edited(self, teacher: Teacher, text: str, problem: str, misses: int) -> str:
        shown = _around(text, problem)
        inputs = {"text": shown, "problem": problem}
        temperature = RETRY_TEMPERATURE if misses else 0
        likely = [] if misses else _suspects(shown, problem)
        schema = _line_edit(likely or shown.splitlines())
        answer = teacher.ask("repair", inputs, misses, schema=schema, temperature=temperature)
        if (edit := answer.value) is None:
            raise InputError(f"the teacher's reply is unusable: {answer.problem}")
        line = re.search(rf"^[ \t]*({re.escape(edit.old)})\s*$", text, re.MULTILINE)
        if not edit.old or not (line or text.count(edit.old) == 1):
            raise InputError("it does not name one place in the file")
        start = line.start(1) if line else text.index(edit.old)
        edited: str = text[:start] + edit.new + text[start + len(edit.old) :]
        check_repair(self._path, text, edited, problem)
        return edited

    def _problem(self, text: str) -> str | None:
        try:
            self.load(text)
        except InputError as error:
            return str(error).removeprefix(f"{self._path}: ")
        return None

    def _refuse(self, name: str, reason: str) -> None:
        self.refused.append(Attempt(name=name, problems=[reason.rstrip(".")]))
        self._progress.stage(event_for(self.refused[-1]))


def _line_edit(lines: list[str]) -> SchemaEdit | None:
    """A small teacher corrects a line while it copies it, unless it has to pick one."""
    choices = list(dict.fromkeys(line for line in lines if line.strip()))
    if not 0 < sum(map(len, choices)) <= _WHOLE:
        return None
    longest = max(map(len, choices))
    return closed_object({"old": {"enum": choices}, "new": text_of_at_most(longest + _LINE_GROWTH)})


def _suspects(text: str, problem: str) -> list[str]:
    """Lines with an open quote, or else with a word that the error quotes."""
    lines, words = text.splitlines(), re.findall(r"""["'](\w+)["']""", problem)
    unclosed = [line for line in lines if line.count('"') % 2 and '"""' not in line]
    return unclosed or [line for line in lines if any(mentions(line, word) for word in words)]


def _around(text: str, problem: str) -> str:
    place = re.search(r"\bline (\d+)", problem)
    if len(text) <= _WHOLE or place is None:
        return text
    line = int(place[1])
    return "\n".join(text.split("\n")[max(0, line - _LINES_AROUND) : line + _LINES_AROUND])
