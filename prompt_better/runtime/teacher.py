"""Asking the teacher: our own prompts, and the user's prompt for a label."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from prompt_better.errors import ModelError, OutputError
from prompt_better.files import read_text
from prompt_better.formats.toml_text import parse_toml
from prompt_better.models import ModelSession
from prompt_better.models.session import required
from prompt_better.runtime.own_prompts import own_prompt, teacher_sampling
from prompt_better.runtime.program import Answer, PromptProgram, ask
from prompt_better.spec import Message, PromptConfig, PromptSpec

TRIES = 3
RETRY_TEMPERATURE = 0.7
SchemaEdit = dict[str, Any]

_SAMPLES_PER_SEED = 1_000_000
_UP_TO_LAST_SENTENCE = re.compile(r".*[.!?。](?=\s|\Z)", re.DOTALL)


class Unanswered(ModelError):
    """One call to the teacher failed, even with retries."""


class Teacher:
    """The teacher, or another model in its place. It raises if it cannot be reached."""

    def __init__(self, models: ModelSession, model: str | None = None) -> None:
        usual = required(models.config.teacher, "teacher")
        self.endpoint = usual.with_model(model) if model else usual
        self.client = models.client(self.endpoint, "teacher")
        self.threads = self.client.threads
        self._first_sample = models.config.seed * _SAMPLES_PER_SEED

    def ask(
        self,
        name: str,
        inputs: Mapping[str, Any],
        sample: int = 0,
        *,
        schema: SchemaEdit | None = None,
        temperature: float = 0,
        max_tokens: int = 0,
    ) -> Answer:
        """`schema` narrows the prompt's own. `temperature` and `max_tokens` are floors."""
        usual = teacher_sampling(self.endpoint, max(temperature, self.endpoint.temperature))
        sampling = usual.replace(max_tokens=max(max_tokens, usual.max_tokens or 0))
        request, read = _program(name).step(inputs)
        request = replace(request, sampling=sampling)
        if schema:  # Strict servers refuse a bound on a text's length.
            request = replace(request, schema={"name": name, "strict": False, "schema": schema})
        reply = self.client.complete(request, self._first_sample + sample)
        return self._reached(read(reply))

    def labeller(
        self, spec: PromptSpec, temperature: float
    ) -> Callable[[Mapping[str, Any], Sequence[Message]], Answer]:
        """The user's own prompt, answered by the teacher."""
        if any(demo.consent for demo in spec.demos.all):  # Copies of cases may be sealed.
            spec = spec.replace(demos=spec.demos.mapped(lambda d: None if d.consent else d))
        program = PromptProgram(spec.replace(config=teacher_sampling(self.endpoint, temperature)))
        return lambda inputs, history: self._reached(
            ask(self.client, program, inputs, history).answer
        )

    def too_weak(self, what: str) -> OutputError:
        return OutputError(
            f"The teacher, {self.endpoint.model}, {what.rstrip('.')}. Nothing was written. "
            "Try plainer words, another --seed or a stronger teacher."
        )

    def _reached(self, answer: Answer) -> Answer:
        if answer.outcome == "error":
            raise Unanswered(
                f"The teacher, {self.endpoint.model}, did not answer: {answer.problem}. "
                "The same command resumes from here."
            )
        return answer


@cache
def _program(name: str) -> PromptProgram:
    return PromptProgram(own_prompt(name, PromptConfig()))


def variations(name: str) -> list[str]:
    path = Path(__file__).parents[1] / "prompts" / "variations.toml"
    return list(parse_toml(read_text(path))[name])


def text_of_at_most(length: int) -> SchemaEdit:
    return {"type": "string", "maxLength": length}


def drop_cut_sentence(text: str, limit: int) -> str:
    """A server ends a text at its limit, even within a word. This drops the broken sentence."""
    if len(text) < limit - 1:
        return text.strip()
    whole = _UP_TO_LAST_SENTENCE.match(text[:limit])
    return whole[0].strip() if whole else ""
