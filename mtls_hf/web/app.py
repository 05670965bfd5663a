"""Makes a guarded Starlette app that also serves the shared styles and the fonts.

A page links `shared/fonts.css`, `shared/page.css`, `shared/sentence.css` and `shared/icon.svg`.
"""

import mimetypes
from collections.abc import Collection, Sequence
from typing import Any

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles

from mtls_hf.errors import MTLSError, as_text
from mtls_hf.web.fonts import font_file, font_names, font_styles
from mtls_hf.web.guard import Guard

_KEPT_FOR_A_DAY = {"Cache-Control": "max-age=86400"}


def guarded_app(
    routes: Sequence[BaseRoute], most_bytes: int, names: Collection[str] | None = (), **options: Any
) -> Starlette:
    """An `MTLSError` becomes a plain-text 400. See `Guard` for `names`; `options` are Starlette's."""
    shared = [
        Route("/shared/fonts.css", lambda _: Response(font_styles(), media_type="text/css")),
        Route("/shared/fonts/{name}", _font),
        static_files("/shared", __package__),
    ]
    handlers = {MTLSError: _bad_request, ClientDisconnect: _bad_request} | options.pop("exception_handlers", {})
    guard = Middleware(Guard, most_bytes=most_bytes, names=names)
    return Starlette(routes=[*shared, *routes], middleware=[guard], exception_handlers=handlers, **options)


def static_files(path: str, package: str) -> Mount:
    """Serves the package's folder `static` under `path`."""
    # Windows' registry may call these plain text, which a browser would refuse to use.
    for kind, suffix in (("text/javascript", ".js"), ("text/css", ".css"), ("image/svg+xml", ".svg")):
        mimetypes.add_type(kind, suffix)
    return Mount(path, StaticFiles(packages=[(package, "static")]))


def _font(request: Request) -> Response:
    if (name := request.path_params["name"]) not in font_names():
        raise HTTPException(404)
    return Response(font_file(name), headers=_KEPT_FOR_A_DAY, media_type="font/ttf")


def _bad_request(_: Request, error: Exception) -> Response:
    return PlainTextResponse(as_text(str(error)).encode(errors="backslashreplace"), 400)
