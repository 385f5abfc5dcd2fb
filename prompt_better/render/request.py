"""What is sent to a model."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from prompt_better.spec import PromptConfig

ChatMessage = dict[str, str]
TOKENS_PER_TURN = 6


@dataclass(frozen=True)
class Request:
    messages: list[ChatMessage]
    schema: dict[str, Any] | None
    sampling: PromptConfig

    def body(self, model: str) -> dict[str, Any]:
        """The body of `POST /chat/completions`."""
        body = {
            "model": model or None,
            "messages": self.messages,
            "response_format": self.schema and {"type": "json_schema", "json_schema": self.schema},
            "temperature": self.sampling.temperature,
            "top_p": self.sampling.top_p,
            "top_k": self.sampling.top_k,
            "max_tokens": self.sampling.max_tokens,
            "stop": self.sampling.stop_sequences or None,
        }
        return {key: value for key, value in body.items() if value is not None}


def estimate_tokens(text: str) -> int:
    """An estimate that errs high: three bytes to a token, which is one CJK character."""
    return len(text.encode(errors="replace")) // 3 + 1


def tokens_of(messages: Iterable[ChatMessage]) -> int:
    return sum(estimate_tokens(message["content"]) + TOKENS_PER_TURN for message in messages)
