"""The page's requests. Each is a POST of JSON, and is answered with the sentence to show."""

import json
import secrets
from importlib.resources import files
from typing import Any

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response
from starlette.routing import Route

from mtls_hf.commands.correct.conllu_file import ConflictError
from mtls_hf.commands.correct.desk import Change, Desk
from mtls_hf.commands.correct.learning import Learner
from mtls_hf.commands.correct.view import view
from mtls_hf.errors import MTLSError
from mtls_hf.text.limits import check_text
from mtls_hf.web.app import guarded_app, static_files

_MOST_BYTES = 100_000
_DEFAULTS: dict[str, Any] = {"action": "show", "index": -1, "version": "", "word": 1, "column": "", "value": ""}


def make_app(desk: Desk, learner: Learner, key: str = "", host: str = "") -> Starlette:
    """With a `key`, only a page whose address has it may read or change the file."""
    page = files(__package__).joinpath("page.html").read_text(encoding="utf-8")

    async def act(request: Request) -> Response:
        if not secrets.compare_digest(request.headers.get("x-key", "").encode(), key.encode()):
            raise HTTPException(403, "Open the whole address that `mtls-hf correct` printed, with its key.")
        if request.headers.get("content-type", "").partition(";")[0] != "application/json":
            raise HTTPException(415, "Send JSON.")  # which another site's form cannot
        answer = await run_in_threadpool(_answer, desk, learner, _read(await request.body()))
        return Response(json.dumps(answer), media_type="application/json")

    routes = [Route("/", lambda _: HTMLResponse(page)), Route("/act", act, methods=["POST"])]
    return guarded_app([*routes, static_files("/static", __package__)], _MOST_BYTES, [host] * bool(host))


def _read(body: bytes) -> dict[str, Any]:
    try:
        asked = _DEFAULTS | json.loads(body)
    except (ValueError, TypeError, RecursionError):
        raise MTLSError("the request is not a JSON object.") from None
    if wrong := [
        name for name, value in asked.items() if name not in _DEFAULTS or type(value) is not type(_DEFAULTS[name])
    ]:
        raise MTLSError(f"the request's {wrong[0]!r} is unknown or of the wrong type.")
    check_text(asked["value"])
    return asked


def _answer(desk: Desk, learner: Learner, asked: dict[str, Any]) -> dict[str, Any]:
    if asked["action"] == "progress":
        return {"learning": learner.report}
    with desk.lock:
        desk.file.refresh()
        index, refusal = asked["index"], {}
        try:
            index = _carry_out(desk, learner, asked)
        except MTLSError as error:
            refusal = {"refusal": str(error), "isConflict": isinstance(error, ConflictError)}
            desk.file.refresh()
        return {"sentence": view(desk, index), "learning": learner.report} | refusal


def _carry_out(desk: Desk, learner: Learner, asked: dict[str, Any]) -> int:
    """Returns the sentence to show next."""
    action, index = asked["action"], asked["index"]
    if action == "skip":
        return desk.skip(index)
    if action == "show" and index < 0:
        return next(desk.coming(index), index)
    if action == "find":
        return desk.search(index, asked["value"])
    if action in ("undo", "redo"):
        return desk.undo(is_redo=action == "redo")
    if action in ("trust", "distrust"):
        if action == "distrust":
            desk.mark_unchecked()
        desk.asks_about_labels = False
    elif action == "learn":
        learner.start()
    elif action == "stop":
        learner.stop()
    elif action != "show":
        index = desk.apply(max(index, 0), asked["version"], Change(*(asked[name] for name in Change._fields)))
    if action == "accept":
        learner.warm_up()
        return next(desk.coming(index), index)
    return index
