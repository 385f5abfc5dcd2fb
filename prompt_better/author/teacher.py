"""Asking the teacher: our own prompts, and the user's prompt for a label."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from prompt_better.errors import ModelError, OutputError
from prompt_better.files import cache_dir, digest, read_text
from prompt_better.models import Client
from prompt_better.models.journal import Journal
from prompt_better.models.team import required
from prompt_better.progress import Progress
from prompt_better.render import Renderer
from prompt_better.runtime import Answer, ask, own_prompt, read_answer, teacher_sampling
from prompt_better.runtime.providers import judge_of, with_own_model
from prompt_better.settings import OptimizationConfig
from prompt_better.spec import Message, PromptConfig, PromptSpec
from prompt_better.spec.formats.toml_text import parse_toml

TRIES = 3
RETRY_TEMPERATURE = 0.7
Schema = dict[str, Any]

_SAMPLES_PER_SEED = 1_000_000
_UP_TO_LAST_SENTENCE = re.compile(r".*[.!?。](?=\s|\Z)", re.DOTALL)


class Teacher:
    """An unusable reply comes back as an `Answer`. A teacher that cannot be reached raises."""

    def __init__(self, client: Client, config: OptimizationConfig) -> None:
        self.client, self.endpoint = client, client.endpoint
        is_serial = self.endpoint.is_embedded or self.endpoint.is_apple
        self.threads = 1 if is_serial else config.num_threads
        self._first_sample = config.seed * _SAMPLES_PER_SEED

    def ask(
        self,
        name: str,
        inputs: Mapping[str, Any],
        sample: int = 0,
        *,
        schema: Schema | None = None,
        temperature: float = 0,
        max_tokens: int = 0,
    ) -> Answer:
        """`schema` narrows the prompt's own. `temperature` and `max_tokens` are floors."""
        usual = teacher_sampling(self.endpoint, max(temperature, self.endpoint.temperature))
        sampling = usual.replace(max_tokens=max(max_tokens, usual.max_tokens or 0))
        renderer = _renderer(name)
        request = replace(renderer.render(inputs), sampling=sampling)
        if schema:  # Strict servers refuse a bound on a text's length.
            request = replace(request, schema={"name": name, "strict": False, "schema": schema})
        reply = self.client.complete(request, self._first_sample + sample)
        return self._reached(read_answer(renderer.spec, reply))

    def labeller(
        self, spec: PromptSpec, temperature: float
    ) -> Callable[[Mapping[str, Any], Sequence[Message]], Answer]:
        """The user's own prompt, answered by the teacher."""
        renderer = Renderer(spec.replace(config=teacher_sampling(self.endpoint, temperature)))
        return lambda inputs, history: self._reached(ask(self.client, renderer, inputs, history))

    def too_weak(self, what: str) -> OutputError:
        return OutputError(
            f"The teacher, {self.endpoint.model}, {what.rstrip('.')}. Nothing was written. "
            "Try plainer words, another --seed or a stronger teacher."
        )

    def _reached(self, answer: Answer) -> Answer:
        if answer.outcome == "error":
            raise ModelError(
                f"The teacher, {self.endpoint.model}, did not answer: {answer.problem}. "
                "The same command resumes from here."
            )
        return answer


@contextmanager
def open_teachers(
    config: OptimizationConfig, run: Sequence[object], progress: Progress
) -> Iterator[Callable[[str | None], Teacher]]:
    """Gives the teacher, or another model in its place. Repeating a broken `run` resumes it."""
    usual = required(config.teacher, "teacher")
    with ExitStack() as stack:
        journal = stack.enter_context(closing(Journal(cache_dir(), digest(list(map(str, run))))))

        @cache
        def connect(model: str) -> Teacher:
            endpoint = required(usual.with_model(model), "teacher")
            client = Client(
                endpoint, "teacher", journal=journal, cache=config.cache, progress=progress
            )
            return Teacher(stack.enter_context(closing(client)), config)

        try:
            yield lambda model: connect(model or usual.model)
        except OutputError:  # Resuming would only replay the replies that were of no use.
            journal.finish()
            raise
        journal.finish()


def with_models(
    config: OptimizationConfig, spec: PromptSpec, model: str | None = None
) -> OptimizationConfig:
    """A prompt that names a hosted model needs no settings, and `model` replaces the teacher."""
    config = with_own_model(config, [spec])
    if not (model or config.student.provider):
        return config
    return config.model_copy(update={"teacher": judge_of(config, model)})


@cache
def _renderer(name: str) -> Renderer:
    return Renderer(own_prompt(name, PromptConfig()))


def variations(name: str) -> list[str]:
    path = Path(__file__).parents[1] / "prompts" / "variations.toml"
    return list(parse_toml(read_text(path))[name])


def closed(properties: Mapping[str, Schema]) -> Schema:
    return {
        "type": "object",
        "properties": dict(properties),
        "required": list(properties),
        "additionalProperties": False,
    }


def text_of_at_most(length: int) -> Schema:
    return {"type": "string", "maxLength": length}


def uncut(text: str, limit: int) -> str:
    """A server ends a text at its limit, even within a word. This drops the broken sentence."""
    if len(text) < limit - 1:
        return text.strip()
    whole = _UP_TO_LAST_SENTENCE.match(text[:limit])
    return whole[0].strip() if whole else ""
