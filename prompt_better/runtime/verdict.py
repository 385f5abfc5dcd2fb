"""Judging an output by an expectation in words, for tests and for calls in production."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from prompt_better.models import Client
from prompt_better.render import Renderer
from prompt_better.render.request import ChatMessage
from prompt_better.runtime.answer import Answer, ask
from prompt_better.runtime.own_prompts import own_prompt, teacher_sampling


class ExpectationJudge:
    def __init__(self, client: Client) -> None:
        self.client = client
        sampling = teacher_sampling(client.endpoint, client.endpoint.eval_temperature)
        self._renderer = Renderer(own_prompt("expectation", sampling))

    def judge(self, messages: Sequence[ChatMessage], output: Any, expectation: str) -> Answer:
        """Its value is a `Verdict`, unless the judge gave none."""
        evidence = {"messages": messages, "output": output, "expectation": expectation}
        return ask(self.client, self._renderer, evidence)
