"""The web app on loopback, serving the `project` fixture's folder."""

import re
import threading
from contextlib import contextmanager
from pathlib import Path

import httpx2
import pytest

pytest.importorskip("fastapi")

from prompt_better.web.access import Access
from prompt_better.web.app import Server
from prompt_better.web.project import Project

MARKUP = "</textarea></pre><img id=injected src=x onerror=\"throw 'ran'\">&amp;"


@contextmanager
def serving(access=None):
    server = Server(Project(Path("prompts")), access or Access.on("127.0.0.1"), "127.0.0.1", 0)
    thread = threading.Thread(target=server.run)
    thread.start()
    try:
        with httpx2.Client(base_url=server.url.partition("/?")[0], trust_env=False) as client:
            yield client
    finally:
        server.stop()
        thread.join()


def seen(response):
    """The version of the file that an editing page shows."""
    assert response.status_code == 200, response.text
    return re.search(r'name="seen" value="(\w+)"', response.text)[1]


class Held:
    """A model that keeps each reply after the first `free` until it is released."""

    def __init__(self, script, free=0):
        self._script, self._free, self._released = script, free, threading.Event()
        self.release = self._released.set

    def __call__(self, body):
        self._free -= 1
        if self._free < 0:
            self._released.wait(60)
        return self._script(body)
