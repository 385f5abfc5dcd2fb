"""A reply that is read as it arrives."""

from __future__ import annotations

from collections.abc import Generator
from typing import Any, Self

from prompt_better.errors import ModelError
from prompt_better.runtime.run import Result


class Stream:
    """Iterate with `for` or `async for`. The pieces are raw text; only `value` is validated."""

    def __init__(self, pieces: Generator[str, None, Result]) -> None:
        self._pieces = pieces
        self._result: Result | None = None

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> str:
        try:
            return next(self._pieces)
        except StopIteration as end:
            self._result = self._result or end.value
            raise StopIteration from None

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> str:
        import asyncio

        if (piece := await asyncio.to_thread(next, self, None)) is None:
            raise StopAsyncIteration
        return piece

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Stop early, and free the connection."""
        self._pieces.close()

    @property
    def result(self) -> Result:
        """Reads what is left of the reply."""
        for _ in self:
            pass
        if self._result is None:
            raise ModelError("The stream ended early, so it has no value.")
        return self._result

    @property
    def value(self) -> Any:
        return self.result.value
