"""Times one task in one tool's own environment: `worker.py TOOL TASK FOLDER` prints seconds."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

CALLS = 2000
VALUES = {"name": "Ada", "order": 1815, "message": "My parcel has not come. Where is it?"}


def _render(tool: Any, folder: Path) -> Callable[[], Any]:
    (path,) = folder.glob("reply_0.*")
    values = VALUES | ({"vip": True, "items": ["tea", "jam"]} if folder.name == "jinja" else {})
    if tool.__name__ == "prompt_ninja":
        return partial(tool.PromptNinja.from_file(path).prepare, values)
    return partial(tool.load_prompt(path).render_messages, values)


def _load_all(tool: Any, folder: Path) -> Any:
    if tool.__name__ == "prompt_ninja":
        return tool.PromptCollection(folder)
    return tool.PromptRegistry(folder).all()


def _run(tool: Any, folder: Path) -> Callable[[], Any]:
    """A whole call with a typed output and a hook, on a model that takes no time."""
    prompt = tool.load_prompt(folder, executor=lambda _: '{"mood": "praise"}', hooks=[bool])
    return partial(prompt.run, {"review": VALUES["message"], "stars": 4})


def main(name: str, task: str, folder: Path) -> None:
    tool = import_module(name)
    if task == "load":
        _render(tool, folder)()  # Imports are not counted.
        work, calls = partial(_load_all, tool, folder), 1
    else:
        work, calls = partial({"render": _render, "run": _run}[task](tool, folder)), CALLS
        work()
    started = time.process_time()
    for _ in range(calls):
        result = work()
    seconds = time.process_time() - started
    assert task != "load" or len(result) == len(list(folder.iterdir()))
    print(seconds / calls)


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], Path(sys.argv[3]))
