"""`/annotate`: texts as JSON records, with offsets and scores."""

import json
from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np

from mtls_hf.commands.serve.models import Models
from mtls_hf.commands.serve.parameters import Call
from mtls_hf.data.plain_text import CHUNK_WORDS, in_chunks
from mtls_hf.data.writing.as_json import entity_records
from mtls_hf.errors import MTLSError, located, quoted
from mtls_hf.split.line_joining import Paragraph
from mtls_hf.tagger.tagging import Tagger
from mtls_hf.text.document import Document
from mtls_hf.text.format_names import LINE_KINDS
from mtls_hf.text.limits import check_text

MAX_TEXTS = 10_000
_KEYS = ("texts", "language", "lines")
_EXAMPLE = 'Send JSON such as {"texts": ["A first text.", "A second."]}.'


def annotate(models: Models, call: Call) -> bytes:
    """JSON, put together from encoded parts, since its objects would take several times as much memory."""
    texts, language, lines = _read(call.body)
    groups: dict[str | None, tuple[Tagger, list[Paragraph]]] = {}
    for number, text in enumerate(texts):
        with located(name := f"texts[{number}]"):
            check_text(text)
        tagger = models.pick(language, text.strip, name)
        groups.setdefault(tagger.language, (tagger, []))[1].append(Paragraph(text, text, name))
    records = dict(pair for group in groups.values() for pair in _records(models, *group, lines))
    return b'{"documents": [%s]}' % b", ".join(records.pop(f"texts[{number}]") for number in range(len(texts)))


def _read(body: bytes) -> tuple[list[str], str | None, str | None]:
    try:
        request = json.loads(body)
    except (ValueError, RecursionError) as error:
        raise MTLSError(f"the request is not JSON in UTF-8: {quoted(str(error), 100)}. {_EXAMPLE}") from None
    texts = request.get("texts") if isinstance(request, dict) else None
    if not isinstance(texts, list) or not all(isinstance(text, str) for text in texts):
        raise MTLSError(f"`texts` must be a list of strings. {_EXAMPLE}")
    if len(texts) > MAX_TEXTS:
        raise MTLSError(f"a request may have {MAX_TEXTS:,} texts, and this has {len(texts):,}. Send them in parts.")
    if unknown := [key for key in request if key not in _KEYS]:
        raise MTLSError(f"the key {quoted(unknown[0])} has no use. The keys are {', '.join(_KEYS)}.")
    if not isinstance(language := request.get("language"), str | None):
        raise MTLSError('`language` must be a name or a code, such as "fra".')
    if (lines := request.get("lines")) not in (None, *LINE_KINDS):
        raise MTLSError(f"`lines` must be {' or '.join(LINE_KINDS)}.")
    return texts, language, lines


def _records(models: Models, tagger: Tagger, texts: list[Paragraph], lines: str | None) -> Iterator[tuple[str, bytes]]:
    """Each after its place in the request."""
    entity_field = next((head.name for head in tagger.heads if head.field.is_entities), None)
    about = {"language": tagger.language, "model_labelled": f"by {tagger.origin}"} if tagger.origin else {}
    for chunk in in_chunks(texts, CHUNK_WORDS):
        documents = []
        for one in chunk:
            with located(one.location):
                documents.append(Document.of_tokens(one.text, tagger.splitter.sentences(one.text, lines)))
        for one, document in zip(chunk, models.fill(tagger, documents, with_scores=True), strict=True):
            entities = list(entity_records(document, entity_field)) if entity_field else []
            opening = _encoded({"text": document.text, **about, "entities": entities}).removesuffix(b"}")
            yield one.location, b'%s, "words": [%s]}' % (opening, b", ".join(_words(document)))


def _words(document: Document) -> Iterator[bytes]:
    """Runs of them, without brackets."""
    for sentence in document:  # which is far quicker than rounding each alone
        sentence.scores = dict(zip(sentence.scores, np.round([*sentence.scores.values()], 4).tolist(), strict=True))
    words = document.words()
    while run := [word._asdict() for word in islice(words, CHUNK_WORDS)]:
        yield _encoded(run)[1:-1]


def _encoded(value: Any) -> bytes:
    return json.dumps(value, ensure_ascii=False).encode()
