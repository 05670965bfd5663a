"""`/annotate`: texts as JSON records, with offsets and scores."""

import json
from collections.abc import Iterator
from typing import Any

from mtls_hf.commands.predict.prediction import CHUNK_WORDS, in_chunks
from mtls_hf.commands.serve.models import Models
from mtls_hf.commands.serve.parameters import Call
from mtls_hf.data.writing.output_formats import make_writer
from mtls_hf.errors import MTLSError, located, quoted
from mtls_hf.split.line_joining import Paragraph
from mtls_hf.tagger.tagging import Tagger
from mtls_hf.text.format_names import LINE_KINDS
from mtls_hf.text.limits import check_text

MAX_TEXTS = 10_000
_KEYS = ("texts", "language", "lines")
_EXAMPLE = 'Send JSON such as {"texts": ["A first text.", "A second."]}.'


def annotate(models: Models, call: Call) -> str:
    """JSON. Each record becomes text at once, since its objects take several times as much memory."""
    texts, language, lines = _read(call.body)
    groups: dict[str | None, tuple[Tagger, list[Paragraph]]] = {}
    for number, text in enumerate(texts):
        with located(name := f"texts[{number}]"):
            check_text(text)
        tagger = models.pick(language, text.strip, name)
        own = {"language": tagger.language} if models.names else {}
        groups.setdefault(tagger.language, (tagger, []))[1].append(Paragraph(text, text, name, record=own))
    records = dict(pair for tagger, paragraphs in groups.values() for pair in _records(tagger, paragraphs, lines))
    return '{"documents": [' + ", ".join(records[f"texts[{number}]"] for number in range(len(texts))) + "]}"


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


def _records(tagger: Tagger, paragraphs: list[Paragraph], lines: str | None) -> Iterator[tuple[str, str]]:
    """Those of `predict`'s JSON Lines, with every field's score, each after its place in the request."""
    writer = make_writer("jsonl", tagger.heads, tagger.splitter.characters, None, origin=tagger.origin)
    for chunk in in_chunks(paragraphs, CHUNK_WORDS):
        documents = tagger.annotate([paragraph.text for paragraph in chunk], lines, with_scores=True)
        for paragraph, document in zip(chunk, documents, strict=True):
            record: dict[str, Any] = json.loads(writer.drafts(paragraph, document)[0].text)
            del record["label"]  # doccano's copy of the spans
            for own, word in zip(record["words"], document.words(), strict=True):
                own |= {"id": word.id, "scores": {name: round(score, 4) for name, score in word.scores.items()}}
            yield paragraph.location, json.dumps(record, ensure_ascii=False)
