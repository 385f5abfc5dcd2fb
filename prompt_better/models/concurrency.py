"""Running calls side by side without holding up Ctrl-C."""

from __future__ import annotations

import threading
from collections.abc import Callable, Sequence
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


def map_concurrently(
    work: Callable[[Item], Result], items: Sequence[Item], threads: int
) -> list[Result]:
    """Results in order. The first error stops new work and is raised once the rest has landed."""
    if threads == 1 or len(items) < 2:
        return [work(item) for item in items]
    results: dict[int, Result] = {}
    errors: list[BaseException] = []
    queue = enumerate(items)

    def worker() -> None:
        try:
            for index, item in queue:
                if errors:
                    return
                results[index] = work(item)
        except BaseException as error:
            errors.append(error)

    # Daemons, unlike an executor's threads, do not make an interrupted process wait for them.
    workers = [threading.Thread(target=worker, daemon=True) for _ in items[:threads]]
    try:
        for thread in workers:
            thread.start()
        for thread in workers:
            thread.join()
    except KeyboardInterrupt as interrupt:
        errors.append(interrupt)
        raise
    if errors:
        raise errors[0]
    return [results[index] for index in range(len(items))]
