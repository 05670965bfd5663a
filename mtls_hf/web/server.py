"""Runs an app under uvicorn, in the foreground until Ctrl-C, or in the background inside `with`."""

import errno
import ipaddress
import os
import socket
import threading
from contextlib import suppress
from typing import Self

import uvicorn
from starlette.types import ASGIApp

from mtls_hf.errors import MTLSError, quoted

LOOPBACK = "127.0.0.1"
_SECONDS_TO_FINISH = 3  # for requests that are under way at Ctrl-C


class WebServer:
    """It listens from the start, so `url` can be opened at once. Port 0 is any free port."""

    def __init__(self, app: ASGIApp, host: str = LOOPBACK, port: int = 0) -> None:
        self._socket = _listen(host, port)
        address, self.port = self._socket.getsockname()[:2]
        shown = LOOPBACK if address == "0.0.0.0" else "::1" if address == "::" else host
        self.url = f"http://{f'[{shown}]' if ':' in shown else shown}:{self.port}/"
        config = uvicorn.Config(
            app,
            ws="none",
            log_config=None,
            log_level="error",
            access_log=False,  # an address may hold a user's text
            server_header=False,
            proxy_headers=False,
            timeout_graceful_shutdown=_SECONDS_TO_FINISH,
        )
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(target=self.run, daemon=True)

    def run(self) -> None:
        """Ctrl-C is the usual way to stop, so it is no error."""
        with self._socket, suppress(KeyboardInterrupt):
            self._server.run([self._socket])

    def stop(self) -> None:
        """From another thread."""
        self._server.should_exit = True

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
        self._thread.join()


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def _listen(host: str, port: int) -> socket.socket:
    if not 0 <= port < 2**16:
        raise MTLSError(f"--port must be between 0 and 65535, not {port}.")
    try:
        family, kind, protocol, _, address = min(socket.getaddrinfo(host, port, type=socket.SOCK_STREAM))  # IPv4 first
    except (OSError, UnicodeError):
        raise MTLSError(f"--host {quoted(host)} is not an address. Leave it out to use this computer alone.") from None
    # With its protocol named, asyncio sends small answers without delay.
    listener = socket.socket(family, kind, protocol)
    try:
        if os.name == "posix":  # so that a restart can have the same port. On Windows it would share a busy one.
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind(address)
        listener.listen()
    except OSError as error:
        listener.close()
        if error.errno == errno.EADDRINUSE:
            raise MTLSError(f"port {port} is in use. Choose another with --port, or 0 for any free one.") from None
        raise MTLSError(f"cannot listen on {host}, port {port}: {error.strerror}. Check --host and --port.") from None
    return listener
