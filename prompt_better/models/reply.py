"""What comes back from a model, and what it cost."""

from __future__ import annotations

from typing import Literal

from pydantic import BaseModel

Ending = Literal["stop", "length", "refused", "overflow", "error"]


class Reply(BaseModel):
    """One call's result. For `refused`, `overflow` and `error`, `text` is the reason."""

    ending: Ending
    text: str
    prompt_tokens: int = 0
    cached_tokens: int = 0
    completion_tokens: int = 0
    is_estimated: bool = False
    """The server gave no token counts, so these are ours."""
    seconds: float = 0.0
    """The time that the model was busy with this call, not counting a wait behind others."""


class Usage(BaseModel):
    """Totals over a run's distinct calls, those replayed from the journal included."""

    calls: int = 0
    replayed: int = 0
    prompt_tokens: int = 0
    cached_tokens: int = 0
    completion_tokens: int = 0
    seconds: float = 0.0
    weights: str | None = None
    """What answered: a model file's hash, or an Apple device's OS build."""
    context_size: int | None = None
    """The window that the model reported."""
    caveats: list[str] = []
    """What a reader of the scores should know about how the calls went."""

    def add(self, reply: Reply, *, replayed: bool) -> None:
        self.calls += 1
        self.replayed += replayed
        self.prompt_tokens += reply.prompt_tokens
        self.cached_tokens += reply.cached_tokens
        self.completion_tokens += reply.completion_tokens
        self.seconds += reply.seconds
