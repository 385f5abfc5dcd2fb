"""The teacher rewrites a prompt's text from feedback, and each result meets the gate."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence

from prompt_better.cases.case import Test
from prompt_better.cases.consent import own_words
from prompt_better.cases.quotations import Quotations
from prompt_better.changes.gate import Gate
from prompt_better.changes.proposal import (
    Attempt,
    AttemptEvent,
    Proposal,
    diff_of,
    event_for,
    next_version,
    promote,
)
from prompt_better.errors import InputError
from prompt_better.files import plain_errors
from prompt_better.formats import reread, select_prompt
from prompt_better.formats.discovery import root_for
from prompt_better.models import ModelSession
from prompt_better.progress import SILENT, Progress
from prompt_better.runtime.providers import with_models
from prompt_better.runtime.teacher import (
    RETRY_TEMPERATURE,
    TRIES,
    Teacher,
    drop_cut_sentence,
    text_of_at_most,
)
from prompt_better.settings import Settings
from prompt_better.spec import PromptSpec
from prompt_better.spec.fields import closed_object
from prompt_better.spec.template import Turn

INSTRUCTION = "instruction"
_TAG = re.compile(r"\{\{.*?\}\}|\{%.*?%\}|\{#.*?#\}", re.DOTALL)
_HEADING = re.compile(r"^[^\s:]+(?: [^\s:]+)?:", re.MULTILINE)


def passages(spec: PromptSpec) -> dict[str, str]:
    """The fixed text alone, unless the part with the variables says something too."""
    if _is_all_in_fixed_text(spec):
        return {INSTRUCTION: spec.template.fixed}
    if not spec.template.has_roles:
        return {INSTRUCTION: spec.instructions.prompt}
    roles = [turn.role for turn in spec.template.turns]
    return {
        role if roles.count(role) == 1 else f"{role}_{number}": text
        for number, (role, text) in enumerate(spec.template.turns, start=1)
    }


def with_passages(spec: PromptSpec, edited: Mapping[str, str]) -> PromptSpec:
    """Raises if a variable, or any other tag, is lost or added."""
    before = passages(spec)
    for name, text in before.items():
        old, new = _tags(text), _tags(edited[name])
        if lost := old - new:
            raise InputError(f"it loses {', '.join(sorted(lost))}")
        if added := new - old:
            raise InputError(f"it adds {', '.join(sorted(added))}")
    if _is_all_in_fixed_text(spec):
        return spec.with_fixed_text(edited[INSTRUCTION])
    texts = [edited[name].rstrip() + old[len(old.rstrip()) :] for name, old in before.items()]
    turns = [Turn(turn.role, text) for turn, text in zip(spec.template.turns, texts, strict=True)]
    return spec.with_template(spec.template.with_turns(turns))


def _is_all_in_fixed_text(spec: PromptSpec) -> bool:
    rest = _HEADING.sub("", _TAG.sub("", spec.template.variable_text))
    return bool(spec.template.fixed) and not re.search(r"\w", rest)


def _tags(text: str) -> set[str]:
    return {"".join(tag.split()) for tag in _TAG.findall(text)}


FAILURES_SHOWN = 4
_ROOM = 400


class Rewriter:
    def __init__(
        self, gate: Gate, config: Settings, progress: Progress, *, must_mend: bool = False
    ) -> None:
        """With `must_mend`, a candidate has to do better on the regression cases."""
        assert gate.spec.source_path
        self._gate, self._progress, self._must_mend = gate, progress, must_mend
        self._spec, self._path = gate.spec, gate.spec.source_path
        self._root = root_for(self._path, config.prompts_dir)
        self._tried = {self._spec.fingerprint: "it changes nothing"}
        self.attempts: list[Attempt] = []

    def rewrite(
        self, teacher: Teacher, change: str, failures: Sequence[str] = (), *, is_users: bool = False
    ) -> Attempt:
        """One more try from the original, told what went wrong in the last one."""
        name = f"rewrite {len(self.attempts) + 1}"
        self._progress.stage(AttemptEvent(agent=name, status="started"))
        try:
            with plain_errors():
                request = self._request(change, failures)
                candidate = self._candidate(teacher, request, change if is_users else "")
        except InputError as error:
            return self._record(Attempt(name=name, problems=[str(error).rstrip(".")]))
        return self.attempt(name, candidate)

    def attempt(self, name: str, candidate: PromptSpec) -> Attempt:
        """What is tested is read back from the very text that would be written."""
        if repeat := self._tried.get(candidate.fingerprint):
            return self._record(Attempt(name=name, problems=[repeat]))
        self._tried[candidate.fingerprint] = f"it repeats {name}"
        try:
            text = next_version(candidate)
            written = reread(text, self._path, self._root)
        except InputError as error:
            return self._record(Attempt(name=name, problems=[str(error).rstrip(".")]))
        diff = diff_of(self._path, self._spec.as_read.text or "", text)
        gate = self._gate.check(written, must_mend=self._must_mend)
        return self._record(
            Attempt(name=name, text=text, diff=diff, gate=gate, problems=gate.problems)
        )

    def _record(self, attempt: Attempt) -> Attempt:
        self.attempts.append(attempt)
        self._progress.stage(event_for(attempt))
        return attempt

    def _request(self, change: str, failures: Sequence[str]) -> str:
        lines = [change, *failures[:FAILURES_SHOWN]]
        if self.attempts and (last := self.attempts[-1]).problems:
            lines.append(f"Your last edit was refused: {'; '.join(last.problems)}.")
        measured = [attempt.gate for attempt in self.attempts if attempt.gate]
        if measured and measured[-1].failures:
            lines += ["These must work too:", *measured[-1].failures[:FAILURES_SHOWN]]
        return "\n".join(lines)

    def _candidate(self, teacher: Teacher, request: str, users_words: str) -> PromptSpec:
        texts, number = passages(self._spec), len(self.attempts)
        growth = _ROOM + 2 * len(users_words)
        rooms = {name: len(text) * 3 // 2 + growth for name, text in texts.items()}
        answer = teacher.ask(
            "update",
            {"prompt": texts, "change": request},
            number,
            schema=closed_object({name: text_of_at_most(room) for name, room in rooms.items()}),
            temperature=RETRY_TEMPERATURE if number else 0,
            max_tokens=sum(rooms.values()) // 2,
        )
        if answer.value is None:
            raise InputError(f"the teacher's reply is unusable: {answer.problem}")
        reply = answer.value.root
        if extra := reply.keys() - texts.keys():
            raise InputError(f"only the prompt's text may change, not {', '.join(sorted(extra))}")
        edited = {
            name: drop_cut_sentence(text, room) if isinstance(text := reply.get(name), str) else ""
            for name, room in rooms.items()
        }
        if empty := [name for name, text in edited.items() if not text]:
            raise InputError(f"it leaves {empty[0]} empty")
        if self._quotations(users_words).found_in("\n".join(edited.values())):
            raise InputError("it quotes a test or a case")
        return with_passages(self._spec, edited)

    def _quotations(self, users_words: str) -> Quotations:
        """A prompt that holds its own tests proves nothing, and its text ships."""
        gate = self._gate
        tests = [Test.of(test) for test in gate.tests]
        private = [case for case in gate.task.cases if not gate.task.consent.source(case)]
        return Quotations(
            f"{own_words(self._spec)} {users_words}", [*tests, *gate.task.cases], private
        )


__all__ = ["Attempt", "AttemptEvent", "Proposal", "promote", "propose_update"]

LONGEST_FEEDBACK = 6000


def propose_update(
    config: Settings,
    feedback: str,
    progress: Progress = SILENT,
    *,
    tries: int = TRIES,
    model: str | None = None,
) -> Proposal:
    """A rewrite of the prompt that `config` names. `model` stands in for the teacher."""
    if not 0 < len(feedback.strip()) <= LONGEST_FEEDBACK:
        raise InputError(f"Say what should change, in at most {LONGEST_FEEDBACK:,} characters.")
    spec, specs = select_prompt(config.prompts_dir, config.prompt_name)
    config = with_models(config, spec, model)
    with ModelSession(config, ["update", spec.fingerprint, feedback], progress) as models:
        teacher, proposal = Teacher(models), Proposal.about(spec, config)
        rewriter = Rewriter(Gate.of(spec, specs, models, progress), config, progress)
        for number in range(tries):
            if not rewriter.rewrite(teacher, feedback.strip(), is_users=True).problems:
                proposal.chosen = number
                break
        proposal.attempts = rewriter.attempts
    return proposal
