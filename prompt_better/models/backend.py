"""What the client needs from a way of reaching a model."""

from __future__ import annotations

from typing import Any, Protocol

from prompt_better.models.reply import Reply


class TransientError(Exception):
    """The same request may well work later."""

    weight = 1
    """How many attempts it counts as."""

    def __init__(self, reason: str, retry_after: float | None = None) -> None:
        super().__init__(reason)
        self.retry_after = retry_after


class TimedOutError(TransientError):
    weight = 4


class CrowdedError(TransientError):
    """Parallel requests filled a window that they share."""


class Backend(Protocol):
    """Makes one attempt. Retries, the journal and the budget are the client's."""

    address: str
    """Where the model is, fit to be shown."""

    @property
    def weights(self) -> str | None:
        """A name for the exact weights, where there is one."""

    @property
    def context_size(self) -> int | None:
        """The window in tokens, if the model reports one."""
        return None

    def caveats(self, body: dict[str, Any]) -> list[str]:
        """How what the model gets differs from what an app would send."""
        return []

    @property
    def devices(self) -> int:
        """More than one for a pool."""
        return 1

    def served_model(self) -> str | None:
        """What the device says that it runs, if it says."""
        return self.weights

    def check(self) -> None:
        """Raise `ModelError` if the model cannot be used."""

    def send(self, body: dict[str, Any]) -> Reply:
        """Raises `TransientError`, or `ModelError` when no request can work."""

    def close(self) -> None: ...
