"""Keeps other web pages away from an app, and refuses requests that are too large."""

import ipaddress
from collections.abc import Collection
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

# No inline script or style runs, so that even a slip in escaping leaves a user's text harmless.
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; font-src 'self'; img-src 'self'; connect-src 'self'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
_HEADERS = {
    "Content-Security-Policy": _POLICY,
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Referrer-Policy": "same-origin",  # under `no-referrer`, a browser would send our own forms with no origin
    "Cache-Control": "no-store",
}


class Guard:
    """`names` are those, beside `localhost` and numeric addresses, under which the app answers. None allows any."""

    def __init__(self, app: ASGIApp, most_bytes: int, names: Collection[str] | None = ()) -> None:
        self.app, self.most_bytes = app, most_bytes
        self.names = None if names is None else {"localhost", *(name.lower() for name in names)}
        self.too_large = f"The request is larger than the limit of {most_bytes:,} bytes. Send it in smaller parts."

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self.app(scope, receive, send)
            return
        received = 0

        async def receive_within_limit() -> Message:  # a chunked request does not state its length
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > self.most_bytes:
                raise HTTPException(413, self.too_large)
            return message

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        await (self._refusal(scope) or self.app)(scope, receive_within_limit, send_with_headers)

    def _refusal(self, scope: Scope) -> ASGIApp | None:
        headers = Headers(scope=scope)
        if not self._is_our_name(headers.get("host", "")):
            return PlainTextResponse("This server answers only at the address that it printed when it started.", 403)
        if _is_from_another_site(scope, headers):
            return PlainTextResponse("This server does not answer other web pages.", 403)
        if (length := headers.get("content-length", "")).isdecimal() and int(length) > self.most_bytes:
            return PlainTextResponse(self.too_large, 413)
        return None

    def _is_our_name(self, host: str) -> bool:
        """A site can point its own name at this computer, and would then count as the same origin."""
        try:
            name = urlsplit(f"//{host}").hostname or ""
            return self.names is None or name in self.names or bool(ipaddress.ip_address(name))
        except ValueError:
            return False


def _is_from_another_site(scope: Scope, headers: Headers) -> bool:
    """Browsers say so in headers that a page cannot set. Other programs send neither."""
    if (origin := headers.get("origin")) and origin.partition("://")[2].lower() != headers.get("host", "").lower():
        return True
    is_link = scope["method"] == "GET" and scope["path"] == "/" and headers.get("sec-fetch-dest") == "document"
    return headers.get("sec-fetch-site", "none") not in ("none", "same-origin") and not is_link
