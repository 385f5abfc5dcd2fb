"""The one judge: a model that grades an output against an expectation in words."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from pydantic_core import from_json

from prompt_better.cases import Case
from prompt_better.models import Model
from prompt_better.render.request import ChatMessage, turn
from prompt_better.runtime.own_prompts import Grade, own_prompt, teacher_sampling
from prompt_better.runtime.program import PromptProgram, ask, json_part
from prompt_better.spec import PromptSpec
from prompt_better.spec.values import to_json


class Score(NamedTuple):
    """A value from 0 to 1, or None if it could not be found, with the reason for either."""

    value: float | None
    reason: str = ""
    details: Mapping[str, Any] | None = None


class Judge:
    def __init__(self, model: Model, instructions: str | None = None) -> None:
        self.model, endpoint = model, model.endpoint
        prompt = own_prompt("judge", teacher_sampling(endpoint, endpoint.eval_temperature))
        self._program = PromptProgram(
            prompt.with_fixed_text(instructions) if instructions else prompt
        )

    def judge(self, messages: Sequence[ChatMessage], output: Any, expectation: str) -> Score:
        evidence = {"messages": messages, "output": output, "expectation": expectation}
        answer = ask(self.model, self._program, evidence).answer
        grade = answer.value
        if grade is None and answer.reply.ending == "stop":
            with suppress(ValueError, TypeError):  # A grade with no reason is still a grade.
                grade = Grade(**{"rationale": ""} | from_json(json_part(answer.reply.text)))
        if grade is None:
            return Score(None, f"not graded: {answer.problem}")
        advice = grade.model_dump(
            include={"prompt_suggestion", "test_suggestion"}, exclude_defaults=True
        )
        return Score(grade.score, grade.rationale, advice)

    def grade(self, task: PromptSpec, case: Case, output: Mapping[str, Any]) -> Score:
        """Judge an answer by the case's label and rubric. `task` is the same for all candidates."""
        names = [field.name for field in task.scored_outputs]
        reference = to_json({name: case.reference_output.get(name) for name in names})
        wanted = [f"The output means the same as {reference}, in any words.", *case.rubric]
        messages = [turn(earlier.role, earlier.content) for earlier in case.turns]
        messages.append(turn("user", task.build_instructions(case.inputs)))
        return self.judge(messages, {name: output.get(name) for name in names}, "\n".join(wanted))
