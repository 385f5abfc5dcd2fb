"""Listening."""

from __future__ import annotations

import os
import socket
from urllib.parse import urlencode

import uvicorn

from prompt_better.errors import InputError
from prompt_better.web.access import Access
from prompt_better.web.app import create_app
from prompt_better.web.project import Project

_ANY_ADDRESS = {"0.0.0.0": "127.0.0.1", "::": "::1"}


class Server:
    """The port is open from the start, so `url` can be visited before `run` is called."""

    def __init__(self, project: Project, access: Access, host: str, port: int) -> None:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        try:
            self._socket = socket.create_server((host, port), family=family)
        except OSError as error:
            code = error.errno or 0
            reason = os.strerror(code) if code > 0 else "No such address"
            raise InputError(
                f"Cannot listen on {host}, port {port}: {reason}. Choose with --port or --host."
            ) from error
        name = _ANY_ADDRESS.get(host, host)
        self.url = f"http://{f'[{name}]' if ':' in name else name}:{self._socket.getsockname()[1]}/"
        if access.token:
            self.url += f"?{urlencode({'token': access.token})}"
        self._server = uvicorn.Server(
            uvicorn.Config(
                create_app(project, access),
                log_level="warning",
                ws="none",
                proxy_headers=False,
                timeout_graceful_shutdown=2,
            )
        )

    def run(self) -> None:
        self._server.run([self._socket])

    def stop(self) -> None:
        self._server.should_exit = True
