"""Grading some of an app's calls in the background."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Unpack

from prompt_better.models.team import required
from prompt_better.runtime.connections import ModelOptions, settings_for, shared_client
from prompt_better.runtime.events import Hook, RunEvent, deliver
from prompt_better.runtime.verdict import ExpectationJudge
from prompt_better.settings import OptimizationConfig

FOLLOWS_THE_PROMPT = "The output does what the messages ask, and is right."


class Sampled:
    """Passes on every event of a share of the runs."""

    def __init__(self, hook: Hook, rate: float = 0.1) -> None:
        self._hook, self._rate = hook, rate

    def __call__(self, event: RunEvent) -> None:
        if int(event.run_id[:8], 16) < self._rate * 16**8:  # The id is random.
            deliver(self._hook, event)


@dataclass(frozen=True)
class RunEvaluation:
    run_id: str
    prompt_name: str
    model: str
    score: float | None
    """None if the judge gave no grade. `rationale` then says why."""
    rationale: str
    inputs: dict[str, Any] | None = None
    output: Any = None


class JudgeHook:
    """Has the teacher, or the model given here, grade every Nth response."""

    def __init__(
        self,
        sink: Callable[[RunEvaluation], Any],
        every: int = 5,
        expectation: str = FOLLOWS_THE_PROMPT,
        *,
        content: bool = False,
        settings: OptimizationConfig | None = None,
        **judge: Unpack[ModelOptions],
    ) -> None:
        self._sink, self._every, self._expectation = sink, max(every, 1), expectation
        self._content, self._responses = content, 0
        config = settings or settings_for([], judge)
        endpoint = required(config.student if judge else config.teacher, "teacher")
        self._judge = ExpectationJudge(shared_client(endpoint, "teacher"))

    def __call__(self, event: RunEvent) -> None:
        self._responses += event.type == "response"
        if event.type != "response" or self._responses % self._every:
            return
        answer = self._judge.judge(event.messages, event.output, self._expectation)
        verdict = answer.value
        grade = (verdict.score, verdict.rationale) if verdict else (None, str(answer.problem))
        content = (event.inputs, event.output) if self._content else (None, None)
        run = event.run_id, event.prompt_name, event.model
        deliver(self._sink, RunEvaluation(*run, *grade, *content))
