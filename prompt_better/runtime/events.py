"""What hooks are told. Each hook has its own thread, so none can hold up or fail a caller."""

from __future__ import annotations

import atexit
import inspect
import logging
import os
import threading
from collections import deque
from collections.abc import Awaitable, Callable, Iterable
from contextvars import Context, copy_context
from dataclasses import dataclass
from typing import Any, Literal

from prompt_better.render.request import ChatMessage

QUEUE_SIZE = 1000
_SECONDS_IDLE = 5
_SECONDS_AT_EXIT = 2

log = logging.getLogger("prompt_better")


@dataclass(frozen=True)
class RunEvent:
    """A run gives a `request`, a `retry` for each invalid reply, and a `response` or an `error`."""

    type: Literal["request", "retry", "response", "error"]
    run_id: str
    prompt_name: str
    version: str
    provider: str
    model: str
    started_at: float
    """Seconds since 1970."""
    seconds: float
    attempts: int
    input_tokens: int
    output_tokens: int
    inputs: dict[str, Any]
    messages: list[ChatMessage]
    output: Any = None
    """As JSON data."""
    error_type: str | None = None
    error: str | None = None
    """May quote the reply."""

    @property
    def total_tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    @property
    def is_last(self) -> bool:
        return self.type in ("response", "error")


Hook = Callable[[RunEvent], Any]
_Delivery = tuple[Context, RunEvent]

_changed = threading.Condition()
_queues: dict[int, deque[_Delivery]] = {}
"""By the hook's identity. An event stays in its queue until it has been handled."""
_dropped = 0


def emit(hooks: Iterable[Hook], event: RunEvent) -> None:
    global _dropped
    with _changed:
        for hook in hooks:
            key = _identity(hook)
            if key not in _queues:
                queue: deque[_Delivery] = deque()
                try:
                    threading.Thread(target=_serve, args=(hook, queue), daemon=True).start()
                except RuntimeError:  # The process is ending, or has no threads left.
                    _dropped += 1
                    continue
                _queues[key] = queue
            if len(_queues[key]) < QUEUE_SIZE:
                _queues[key].append((copy_context(), event))
                continue
            _dropped += 1
            if _dropped.bit_count() == 1:
                log.warning("A hook is too slow: %d events were dropped so far.", _dropped)
        _changed.notify_all()


def drain(timeout: float | None = None) -> bool:
    """Wait until hooks have handled every event. False if the time ran out."""
    with _changed:
        return _changed.wait_for(lambda: not any(_queues.values()), timeout)


def dropped_events() -> int:
    return _dropped


def deliver(receiver: Callable[[Any], Any], message: Any) -> None:
    """Call a function that may be async."""
    result = receiver(message)
    if inspect.isawaitable(result):
        import asyncio

        asyncio.run(_awaited(result))


async def _awaited(result: Awaitable[Any]) -> None:
    await result


def _identity(hook: Hook) -> int:
    """`events.append` is a new object each time that it is written."""
    is_method = inspect.ismethod(hook) or inspect.isbuiltin(hook)
    return hash(hook) if is_method else id(hook)


def _serve(hook: Hook, queue: deque[_Delivery]) -> None:
    while True:
        with _changed:
            if not _changed.wait_for(lambda: queue, _SECONDS_IDLE):
                del _queues[_identity(hook)]
                return
        context, event = queue[0]
        try:
            context.run(deliver, hook, event)  # The caller's, where its current span is.
        except BaseException:
            log.warning("The hook %r failed.", hook, exc_info=True)
        with _changed:
            queue.popleft()
            _changed.notify_all()


def _forget_threads() -> None:
    global _changed
    _changed = threading.Condition()
    _queues.clear()


atexit.register(drain, _SECONDS_AT_EXIT)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_threads)
