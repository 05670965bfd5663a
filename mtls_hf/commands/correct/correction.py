"""`correct`: opens a file in the browser."""

import logging
import os
import secrets
import sys
import threading
import webbrowser
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from typing import Any

from starlette.types import ASGIApp

from mtls_hf.commands.correct import opening
from mtls_hf.commands.correct.advice import Adviser
from mtls_hf.commands.correct.desk import Desk
from mtls_hf.commands.correct.first_draft import first_draft
from mtls_hf.commands.correct.labels import Labels
from mtls_hf.commands.correct.learning import Learner, is_learned, learned_folder
from mtls_hf.commands.correct.routes import make_app
from mtls_hf.commands.predict.corpus_files import Corpus, Sources
from mtls_hf.commands.suggest.suggestion import opening_of
from mtls_hf.data.field_values import Fields, in_order, parse_fields
from mtls_hf.data.lines import as_list
from mtls_hf.data.plain_text import Reading
from mtls_hf.data.writing.new_files import check_are_new, write_new
from mtls_hf.errors import MTLSError
from mtls_hf.files import PathLike, display_name
from mtls_hf.text.fields import ALL
from mtls_hf.web.server import LOOPBACK, WebServer, is_loopback

logger = logging.getLogger(__name__)

PORT = 8770


def correct(
    file: Sources,
    *,
    output: PathLike | None = None,
    model: PathLike | None = None,
    language: str | None = None,
    fast: bool = False,
    guess: bool = False,
    fields: Fields | None = None,
    unchecked: bool = False,
    format: str | None = None,
    pretokenized: bool = False,
    lines: str | None = None,
    text_column: str | int | None = None,
    host: str = LOOPBACK,
    port: int | None = None,
    browser: bool = True,
) -> Path:
    """Serves a page that corrects the CoNLL-U `file` in place until Ctrl-C, and returns that file's path.

    With `output`, `file` is a text, a folder or a list of them, and `output` is the CoNLL-U file that is made of them.
    If an earlier call has made it, the work goes on there.
    The labels are suggested by `model` or the ready model. With `fast` that is the small one, and learning is quick.
    `fields`, such as `"upos,deps"`, are those to check. With `unchecked`, labels without a mark count as a model's.
    `language`, `guess`, `format`, `pretokenized`, `lines` and `text_column` are as in `predict`.
    The page is at `host` and `port`, and opens by itself unless `browser` is false.
    """
    files, asked = as_list(file), parse_fields(fields) if fields is not None else (ALL,)
    choice = {"language": language, "fast": fast, "guess": guess}
    reading = Reading(format, None, pretokenized, lines, text_column=text_column)
    if output is None and len(files) != 1:
        raise MTLSError("correct opens one CoNLL-U file. To start from several texts, give --output corpus.conllu.")
    if output is None and reading != Reading():
        raise MTLSError("the options for reading texts need --output, such as corpus.conllu.")
    is_new = output is not None and not _was_begun(output)
    adviser = _write_draft(files, output, reading, model, choice, asked) if output is not None and is_new else None
    opened = opening.open_file(files[0] if output is None else output)
    sample = opening.sample_of(opened)
    if not is_new:
        is_repeated = output is not None and is_learned(learned_folder(opened.path))
        adviser = opening.adviser_for_file(opened, sample, None if is_repeated else model, choice)
    labels = Labels(_fields(asked, opening.fields_in(sample), adviser), sample)
    desk = Desk(opened, labels, adviser)
    if unchecked:
        desk.mark_unchecked()
    desk.asks_about_labels = not unchecked and opening.has_labels_without_marks(opened, sample)
    with closing(Learner(desk, model, fast)) as learner:
        key = "" if is_loopback(host) else secrets.token_urlsafe(16)
        server = _listening(make_app(desk, learner, key, host), host, port)
        url = server.url + f"?key={key}" * bool(key)
        print(f"Correct {opened.name} at {url}\nEach change is saved at once. Ctrl-C stops.", file=sys.stderr)
        if browser and (sys.platform != "linux" or os.environ.keys() & {"DISPLAY", "WAYLAND_DISPLAY", "BROWSER"}):
            threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()
        server.run()
    return opened.path


def _was_begun(output: PathLike) -> bool:
    """Any other file of that name is someone's work, and is refused."""
    with suppress(MTLSError):
        if any(entry.marks.names_fields for entry in opening.sample_of(opening.open_file(output))):
            logger.info("%s exists, so the work goes on there and the texts are not read again.", display_name(output))
            return True
    if Path(output).suffix.lower() != ".conllu":
        raise MTLSError(f"the result is CoNLL-U, so its name {display_name(output)} must end in .conllu.")
    check_are_new(output)
    return False


def _write_draft(
    files: list[PathLike],
    output: PathLike,
    reading: Reading,
    model: PathLike | None,
    choice: dict[str, Any],
    asked: tuple[str, ...],
) -> Adviser | None:
    corpus = Corpus(files)
    adviser = opening.adviser_for_texts(model, choice, partial(opening_of, files, reading=reading))
    write_new(output, first_draft(corpus, reading, adviser, _fields(asked, [], adviser)))
    return adviser


def _fields(asked: tuple[str, ...], in_file: list[str], adviser: Adviser | None) -> list[str]:
    usual = in_file or list(adviser.heads if adviser else opening.BLANK_FIELDS)
    return in_order([name for one in asked for name in (usual if one == ALL else [one])])


def _listening(app: ASGIApp, host: str, port: int | None) -> WebServer:
    """At the usual port if that is free, so that an open tab goes on working after a restart."""
    if port is None:
        with suppress(MTLSError):
            return WebServer(app, host, PORT)
    return WebServer(app, host, port or 0)
