"""Writes each paragraph or labelled sentence as a line of JSON, which doccano imports and `finetune` reads."""

import json
from collections.abc import Iterator, Sequence
from itertools import groupby
from statistics import fmean
from typing import Any

from mtls_hf.data.blocks import Block
from mtls_hf.data.documents.passages import place_of
from mtls_hf.data.formats.annotation_tools import JOINER, other_keys, utf16_offsets
from mtls_hf.data.writing.as_conllu import block_text
from mtls_hf.data.writing.writer import Draft, Writer
from mtls_hf.split.line_joining import Paragraph
from mtls_hf.text.document import AnnotatedWord, Document
from mtls_hf.text.entity_tags import find_entities

# Some readers take the first three for line breaks, and UTF-8 cannot hold the others.
_ESCAPED = {code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029, *range(0xD800, 0xE000))}
_PLACE, _SOURCE = "source_place", "# source = "  # the key, and the comment that gives the same


class JsonWriter(Writer):
    extension = ".jsonl"
    shows_scores = True

    def drafts(self, paragraph: Paragraph, document: Document) -> list[Draft]:
        return [self._record(document, paragraph.record or {}, paragraph.place)]

    def blocks(self, blocks: Sequence[Block], document: Document) -> Iterator[str]:
        for block, sentence in zip(blocks, document, strict=True):
            if block.words:
                alone = Document([sentence])
                alone.text, sentence.tokens = block_text(block, self.characters)
                yield self.finished(self._record(alone, {}, place_of(block.lines[0].location)))

    def finished(self, draft: Draft, comments: Sequence[str] = (), identifier: str | None = None) -> str:
        keys: dict[str, Any] = {"sent_id": identifier or self._next_identifier()}  # not `id`, which is doccano's own
        source = next((one.removeprefix(_SOURCE) for one in comments if one.startswith(_SOURCE)), None)
        if source and not draft.text.startswith(f'{{"{_PLACE}"'):
            keys[_PLACE] = place_of(source)
        return f"{json.dumps(keys, ensure_ascii=False)[:-1]}, {draft.text[1:]}"

    def _record(self, document: Document, source: dict[str, Any], place: dict[str, Any]) -> Draft:
        """`source` is the record that the text came from, whose other keys are kept."""
        text, words = document.text, list(map(_word, document.words()))
        if self.entity_field:
            entities = list(entity_records(document, self.entity_field))
            spans = [(one["start"], one["end"], one["label"]) for one in entities]
        else:
            entities, shared = [], groupby(words, lambda word: (word["start"], word["end"]))
            spans = [(*span, JOINER.join(word["tag"] for word in own)) for span, own in shared]
        offsets = utf16_offsets(text)
        label = [[offsets[start], offsets[end], tag] for start, end, tag in spans if text[start:end].strip()]
        # A record that is tagged again keeps its place in the document that it first came from.
        record = ({_PLACE: place} if place else {}) | other_keys(source)
        record |= {"text": text, "words": words, "entities": entities, "label": label}
        record |= {"model_labelled": f"by {self.origin}"} if self.origin else {}
        return Draft(json.dumps(record, ensure_ascii=False).translate(_ESCAPED) + "\n")


def _word(word: AnnotatedWord) -> dict[str, Any]:
    own = {"text": word.text, "start": word.start, "end": word.end, "tag": word.tag}
    own |= {"score": round(word.score, 4), "sentence": word.sentence, "token": word.token}
    return own | word.fields | own if len(word.fields) > 1 else own


def entity_records(document: Document, field: str) -> Iterator[dict[str, Any]]:
    text, taken = document.text, 0
    for sentence in document:
        offsets = sentence.offsets
        for kind, first, stop in find_entities(sentence.fields[field]):
            start, end = offsets[first][0], offsets[stop - 1][1]
            if start < taken:  # two words that share a span, which has room for one label
                start = end - len(text[taken:end].lstrip())
            if start < end:
                score, taken = round(fmean(sentence.scores[field][first:stop]), 4), end
                yield {"text": text[start:end], "start": start, "end": end, "label": kind or "entity", "score": score}
