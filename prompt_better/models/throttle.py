"""Fewer calls at once, for a server whose parallel requests share one window."""

from __future__ import annotations

import math
import threading
from collections.abc import Iterator
from contextlib import contextmanager


class Throttle:
    def __init__(self) -> None:
        self._limit, self._running = math.inf, 0
        self._freed = threading.Condition()

    @contextmanager
    def turn(self) -> Iterator[bool]:
        """Gives whether the call is sure to be the only one."""
        with self._freed:
            self._freed.wait_for(lambda: self._running < self._limit)
            self._running += 1
            is_alone = self._limit == 1
        try:
            yield is_alone
        finally:
            with self._freed:
                self._running -= 1
                self._freed.notify_all()

    def narrow(self) -> None:
        """Call it from inside a turn."""
        with self._freed:
            self._limit = max(1, min(self._limit, self._running // 2))
