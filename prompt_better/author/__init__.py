"""From a goal to a tested prompt, and from feedback or failures to a guarded change."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from prompt_better.author.api import *  # noqa: F403
else:

    def __getattr__(name: str) -> Any:
        """The names of `api`, on first use, so that `init` imports none of them."""
        return getattr(import_module("prompt_better.author.api"), name)
