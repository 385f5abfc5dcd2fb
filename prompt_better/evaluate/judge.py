"""The teacher's grade."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from prompt_better.cases import Case
from prompt_better.models import Client
from prompt_better.render import Renderer
from prompt_better.runtime import own_prompt, read_answer, teacher_sampling
from prompt_better.runtime.own_prompts import GRADES, LONGEST_REASON
from prompt_better.settings import OptimizationConfig
from prompt_better.spec import PromptSpec
from prompt_better.spec.fields import object_schema
from prompt_better.spec.values import to_json

Grade = tuple[float | None, str | None]

_ENFORCEABLE = {
    "rationale": {"type": "string", "maxLength": LONGEST_REASON},
    "score": {"type": "number", "enum": GRADES},
}


class Judge:
    def __init__(self, teacher: Client, config: OptimizationConfig, spec: PromptSpec) -> None:
        """`spec` states the task. Every candidate is graded against the same one."""
        endpoint = teacher.endpoint
        prompt = own_prompt("judge", teacher_sampling(endpoint, endpoint.eval_temperature))
        if instructions := spec.metadata.eval_system_prompt or config.eval_system_prompt:
            prompt = prompt.with_fixed_text(instructions)
        self._teacher, self._spec, self._renderer = teacher, spec, Renderer(prompt)
        self._output_schema = spec.to_json_schema()["schema"]
        enforceable = object_schema(prompt.outputs) | {"properties": _ENFORCEABLE}
        self._grade_schema = {"name": prompt.name, "strict": True, "schema": enforceable}

    def grade(self, case: Case, candidate: Mapping[str, Any]) -> Grade:
        """A score and its reason, or no score and why there is none."""
        scored = [field.name for field in self._spec.scored_outputs]
        evidence = {
            "prompt_name": self._spec.name,
            "instructions": self._spec.instructions.prompt,
            "output_schema": self._output_schema,
            "rubric": case.rubric,
            "history": [dict(turn) for turn in case.turns],
            "inputs": case.inputs,
            "reference_output": {name: case.reference_output.get(name) for name in scored},
            "candidate_output": {name: candidate.get(name) for name in scored},
        }
        request = self._renderer.render({"case": to_json(evidence)})
        reply = self._teacher.complete(replace(request, schema=self._grade_schema))
        answer = read_answer(self._renderer.spec, reply)
        if answer.output is None:
            return None, f"not graded: {answer.problem}"
        return answer.output["score"], answer.output["rationale"]
