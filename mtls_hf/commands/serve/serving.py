"""`serve`: a page for pasted text, `/annotate`, and UDPipe's REST protocol."""

import logging
import os
from functools import partial

from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, Response
from starlette.routing import Route

from mtls_hf.commands.serve.annotating import annotate
from mtls_hf.commands.serve.front_page import front_page, view
from mtls_hf.commands.serve.models import Choice, Models
from mtls_hf.commands.serve.udpipe import process
from mtls_hf.commands.serve.workers import Workers
from mtls_hf.data.writing.output_formats import check_labels
from mtls_hf.errors import MTLSError, as_text
from mtls_hf.files import PathLike
from mtls_hf.tagger import choosing
from mtls_hf.web.app import guarded_app, static_files
from mtls_hf.web.server import LOOPBACK, WebServer, is_loopback

logger = logging.getLogger(__name__)

PORT = 8001
MAX_REQUEST_BYTES = 1_000_000


def serve(
    model: PathLike | None = None,
    *,
    language: str | None = None,
    fast: bool = False,
    guess: bool = False,
    int8: bool | None = None,
    host: str = LOOPBACK,
    port: int = PORT,
    workers: int = 1,
    max_request_bytes: int = MAX_REQUEST_BYTES,
) -> None:
    """Answers over HTTP with `model`, or else the ready model, or the small one if `fast`, until it is interrupted.

    `language` is that of requests that name none. Without it, each text's is told, and one in which the model would be
    mostly wrong is refused unless it is to `guess`. `int8` is as in `predict`.
    It listens on `host` and `port`, where 0 is any free one, and refuses a request over `max_request_bytes`.
    If the model has no backbone, `workers` processes share the requests.
    """
    for option, value in (("--workers", workers), ("--max-request-bytes", max_request_bytes)):
        if value < 1:
            raise MTLSError(f"{option} must be 1 or more, not {value}.")
    models = Models(Choice(None if model is None else os.fspath(model), language, fast, guess, int8))
    server = WebServer(make_app(models, workers, max_request_bytes, is_loopback(host)), host, port)
    if not is_loopback(host):
        logger.warning("Anyone who can reach this computer can use the server: it has no password and no encryption.")
    logger.info("Serving %s at %s (Ctrl-C stops it).", as_text(models.title), server.url)
    # Each answer names its language, so the log need not, for every text.
    level = choosing.logger.level
    choosing.logger.setLevel(logging.ERROR)
    try:
        server.run()
    finally:
        choosing.logger.setLevel(level)


def make_app(models: Models, workers: int = 1, most_bytes: int = MAX_REQUEST_BYTES, is_local: bool = True) -> Starlette:
    check_labels(models.taggers.heads)
    respond, page, listing = Workers(models, workers).respond, front_page(models, most_bytes), models.listing()

    async def show_page(_: Request) -> Response:
        return HTMLResponse(page.encode(errors="replace"))

    async def list_models(_: Request) -> Response:
        return JSONResponse(listing)

    routes = [
        Route("/", show_page),
        Route("/view", partial(respond, view), methods=["POST"]),
        Route("/annotate", partial(respond, annotate), methods=["POST"]),
        Route("/models", list_models, methods=["GET", "POST"]),
        Route("/process", partial(respond, process), methods=["GET", "POST"]),
        static_files("/static", __package__),
    ]
    # Other computers may know this one by any name.
    return guarded_app(routes, most_bytes, names=() if is_local else None)
