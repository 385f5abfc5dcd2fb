"""The teacher rewrites a prompt's text, and each result meets the gate."""

from __future__ import annotations

from collections.abc import Sequence

from prompt_better.author.gate import Gate
from prompt_better.author.passages import passages, with_passages
from prompt_better.author.proposal import Attempt, AttemptEvent, diff_of, event_for, next_version
from prompt_better.author.teacher import RETRY_TEMPERATURE, Teacher, closed, text_of_at_most, uncut
from prompt_better.cases import Case
from prompt_better.cases.consent import own_words
from prompt_better.cases.quotations import Quotations
from prompt_better.errors import InputError
from prompt_better.files import reworded
from prompt_better.progress import Progress
from prompt_better.settings import OptimizationConfig
from prompt_better.spec import PromptSpec
from prompt_better.spec.discovery import root_for
from prompt_better.spec.formats import loads_spec

FAILURES_SHOWN = 4
_ROOM = 400


class Rewriter:
    def __init__(
        self, gate: Gate, config: OptimizationConfig, progress: Progress, *, must_mend: bool = False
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
            with reworded():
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
            written = loads_spec(text, candidate.format, self._path, self._root)
        except InputError as error:
            return self._record(Attempt(name=name, problems=[str(error).rstrip(".")]))
        diff = diff_of(self._path, self._spec.source_text or "", text)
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
            schema=closed({name: text_of_at_most(room) for name, room in rooms.items()}),
            temperature=RETRY_TEMPERATURE if number else 0,
            max_tokens=sum(rooms.values()) // 2,
        )
        if answer.value is None:
            raise InputError(f"the teacher's reply is unusable: {answer.problem}")
        reply = answer.value.root
        if extra := reply.keys() - texts.keys():
            raise InputError(f"only the prompt's text may change, not {', '.join(sorted(extra))}")
        edited = {
            name: uncut(text, room) if isinstance(text := reply.get(name), str) else ""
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
        tests = [Case(inputs=dict(test.inputs), reference_output={}) for test in gate.tests]
        private = [case for case in gate.cases if not gate.consent.source(case)]
        return Quotations(f"{own_words(self._spec)} {users_words}", [*tests, *gate.cases], private)
