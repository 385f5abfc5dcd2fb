"""Who may use the app. Any site that the user visits can send requests to a loopback port."""

from __future__ import annotations

import ipaddress
import secrets
from contextlib import suppress
from dataclasses import dataclass
from typing import Self

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from prompt_better.errors import InputError
from prompt_better.settings import PREFIX, is_loopback

TOKEN_VARIABLE = f"{PREFIX}UI_TOKEN"
MAX_REQUEST_BYTES = 32 << 20
_SHORTEST_TOKEN = 16
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "img-src 'self'; connect-src 'self'; form-action 'self'; base-uri 'none'; "
    "frame-ancestors 'none'",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


@dataclass(frozen=True)
class Access:
    host: str
    token: str | None

    @classmethod
    def on(cls, host: str, token: str | None = None) -> Self:
        """For an app that listens on `host`. Off loopback there is always a token."""
        if token and len(token) < _SHORTEST_TOKEN:
            raise InputError(
                f"{TOKEN_VARIABLE} is easy to guess. Use at least {_SHORTEST_TOKEN} characters."
            )
        return cls(host, token or (None if is_loopback(host) else secrets.token_urlsafe(24)))

    def knows(self, name: str) -> bool:
        """Another name may be one that a site has pointed at this machine, to read our pages."""
        if is_loopback(name) or is_loopback(self.host):
            return is_loopback(name)
        return name == self.host.lower() or _is_address(name)

    def accepts(self, token: str) -> bool:
        return self.token is None or secrets.compare_digest(token.encode(), self.token.encode())


def _is_address(name: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(name) is not None
    return False


class Guard:
    """Middleware before every route."""

    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app, self._access = app, access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        refusal = self._refusal(Request(scope)) if scope["type"] == "http" else None
        await (refusal or self._app)(scope, receive, send_with_headers)

    def _refusal(self, request: Request) -> Response | None:
        headers = request.headers
        host = headers.get("host", "").lower()
        name, port = _split(host)
        if not self._access.knows(name):
            return PlainTextResponse("This host name is refused. Use the printed address.", 403)
        if _is_from_another_site(request, host):
            return PlainTextResponse("Requests from other sites are refused.", 403)
        cookie = f"prompt_better_{port}"  # Browsers share cookies between the ports of a host.
        offered = request.query_params.get("token")
        if self._access.token and offered and self._access.accepts(offered):
            response = RedirectResponse("/", 303)  # Out of the address bar.
            response.set_cookie(cookie, offered, httponly=True, samesite="lax")
            return response
        tokens = request.cookies.get(cookie, ""), headers.get("authorization", "")
        if not any(self._access.accepts(token.removeprefix("Bearer ")) for token in tokens):
            return PlainTextResponse("This needs a token. Open the printed address.", 401)
        if "transfer-encoding" in headers:
            return PlainTextResponse("A request has to state its length.", 411)
        if int(headers.get("content-length", 0)) > MAX_REQUEST_BYTES:
            return PlainTextResponse(f"That is over {MAX_REQUEST_BYTES >> 20} MB.", 413)
        return None


def _split(host: str) -> tuple[str, str]:
    name, _, port = host.rpartition(":")
    name, port = (name, port) if name and port.isdigit() else (host, "")
    return name.strip("[]"), port


def _is_from_another_site(request: Request, host: str) -> bool:
    """A link from elsewhere may open a page, since that changes nothing and cannot be read."""
    headers = request.headers
    if headers.get("origin") not in (None, f"http://{host}", f"https://{host}"):
        return True
    is_link = request.method == "GET" and headers.get("sec-fetch-dest") == "document"
    return not is_link and headers.get("sec-fetch-site", "none") not in ("none", "same-origin")
