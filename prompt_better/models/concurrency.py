"""Running calls side by side without holding up Ctrl-C."""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Callable, Sequence
from typing import TypeVar

Item = TypeVar("Item")
Mapped = TypeVar("Mapped")


def map_concurrently(
    work: Callable[[Item], Mapped], items: Sequence[Item], threads: int
) -> list[Mapped]:
    """Results in order. The first error stops new work and is raised once the rest has landed."""
    return map_groups(work, [items], threads)[0]


def map_groups(
    work: Callable[[Item], Mapped], groups: Sequence[Sequence[Item]], threads: int
) -> list[list[Mapped]]:
    """Each thread stays with one group until that is done, and then joins the longest."""
    threads = min(threads, sum(map(len, groups)))
    if threads <= 1:
        return [[work(item) for item in group] for group in groups]
    results: list[dict[int, Mapped]] = [{} for _ in groups]
    queues = [deque(enumerate(group)) for group in groups]
    errors: list[BaseException] = []
    lock = threading.Lock()

    def worker(own: int) -> None:
        try:
            while not errors:
                with lock:
                    own = (
                        own
                        if queues[own]
                        else max(range(len(queues)), key=lambda n: len(queues[n]))
                    )
                    if not queues[own]:
                        return
                    index, item = queues[own].popleft()
                results[own][index] = work(item)
        except BaseException as error:
            errors.append(error)

    # Daemons, unlike an executor's threads, do not make an interrupted process wait for them.
    workers = [
        threading.Thread(target=worker, args=(n % len(groups),), daemon=True)
        for n in range(threads)
    ]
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
    return [[found[index] for index in range(len(found))] for found in results]
