"""Answers requests a few at a time. Each is tagged alone, so its answer does not depend on the others."""

import asyncio
import json
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import cache

from anyio import BrokenWorkerProcess, CapacityLimiter, to_process
from starlette.requests import ClientDisconnect, Request
from starlette.responses import PlainTextResponse, Response

from mtls_hf.commands.serve.models import Choice, Models
from mtls_hf.commands.serve.parameters import Call

MAX_WAITING = 128  # requests, whose bodies are held meanwhile

Answer = Callable[[Models, Call], Mapping[str, object] | bytes]  # JSON, which may be encoded already


class Workers:
    """One thread, or else `count` processes, which start only when that many requests come at once."""

    def __init__(self, models: Models, count: int) -> None:
        # With a backbone one request fills all cores. Without, most of the time is Python's, which needs processes.
        self._models, self._count = models, count if models.is_small else 1
        self._turns, self._waiting = asyncio.Semaphore(self._count), 0
        # Python waits for this thread when it exits. One of anyio's would be cut off, and ONNX Runtime then aborts.
        self._thread = ThreadPoolExecutor(1)

    async def respond(self, answer: Answer, request: Request) -> Response:
        if self._waiting >= MAX_WAITING:
            return _unavailable(f"{MAX_WAITING} requests are waiting already.")
        self._waiting += 1
        try:
            call = Call(request.scope["query_string"], request.headers.get("content-type", ""), await request.body())
            async with self._turns:
                if await request.is_disconnected():
                    raise ClientDisconnect
                return Response(await self._run(answer, call), media_type="application/json")
        except BrokenWorkerProcess:
            return _unavailable("A worker was killed, perhaps for lack of memory.")
        except asyncio.CancelledError:  # by Ctrl-C, for which uvicorn would print a traceback
            self._models.is_stopping = True
            return _unavailable("The server is stopping.")
        finally:
            self._waiting -= 1

    async def _run(self, answer: Answer, call: Call) -> bytes:
        if self._count == 1:
            return await asyncio.wrap_future(self._thread.submit(_encoded, answer, self._models, call))
        arguments = answer, self._models.choice, call
        # The turns set the limit, in place of anyio's own.
        return await to_process.run_sync(_in_process, *arguments, cancellable=True, limiter=CapacityLimiter(1))


def _unavailable(reason: str) -> Response:
    return PlainTextResponse(f"{reason} Try again.", 503, {"Retry-After": "1"})


def _encoded(answer: Answer, models: Models, call: Call) -> bytes:
    result = answer(models, call)
    return result if isinstance(result, bytes) else json.dumps(result, ensure_ascii=False).encode(errors="replace")


_opened = cache(Models)


def _in_process(answer: Answer, choice: Choice, call: Call) -> bytes:
    return _encoded(answer, _opened(choice), call)
