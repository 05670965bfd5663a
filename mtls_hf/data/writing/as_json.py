"""Writes a tagged text as a line of JSON, which doccano imports and `finetune` reads."""

import json
from collections.abc import Sequence
from itertools import groupby
from statistics import fmean
from typing import Any

from mtls_hf.data.formats.annotation_tools import JOINER, other_keys, utf16_offsets
from mtls_hf.text.entity_tags import find_entities
from mtls_hf.text.sentence import Sentence
from mtls_hf.text.word_boundaries import Token

# Some readers take the first three for line breaks, and UTF-8 cannot hold the others.
_ESCAPED = {code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029, *range(0xD800, 0xE000))}


def json_line(
    text: str,
    sentences: Sequence[tuple[Sequence[Token], Sentence]],
    entity_field: str | None,
    source: dict[str, Any] | None = None,
) -> str:
    """`sentences` have their scores. `source` is the record that the text came from, whose other keys are kept."""
    words: list[dict[str, Any]] = []
    entities: list[dict[str, Any]] = []
    token_number = 0
    for number, (tokens, sentence) in enumerate(sentences, 1):
        placed = [(index, word) for index, token in enumerate(tokens, token_number + 1) for word in token.words]
        scores, token_number = next(iter(sentence.scores.values())), token_number + len(tokens)
        for index, (token, (form, start, end)) in enumerate(placed):
            word = {"text": form, "start": start, "end": end, "tag": sentence.tags[index]}
            word |= {"score": round(scores[index], 4), "sentence": number, "token": token}
            if len(sentence.fields) > 1:
                word |= {
                    name: int(v[index]) if name == "head" else v[index] for name, v in sentence.fields.items()
                } | word
            words.append(word)
        for kind, first, stop in find_entities(sentence.fields[entity_field]) if entity_field else ():
            start, end = placed[first][1].start, placed[stop - 1][1].end
            if entities and start < entities[-1]["end"]:  # two words that share a span, which has room for one label
                start = entities[-1]["end"]
                start += len(text[start:end]) - len(text[start:end].lstrip())
            if start < end:
                score = round(fmean(sentence.scores[entity_field or ""][first:stop]), 4)
                entities.append(
                    {"text": text[start:end], "start": start, "end": end, "label": kind or "entity", "score": score}
                )
    spans = [(one["start"], one["end"], one["label"]) for one in entities]
    if not entity_field:
        shared = groupby(words, lambda word: (word["start"], word["end"]))
        spans = [(*span, JOINER.join(word["tag"] for word in own)) for span, own in shared]
    offsets = utf16_offsets(text)
    record = other_keys(source or {})
    record |= {"text": text, "words": words, "entities": entities}
    record["label"] = [[offsets[start], offsets[end], label] for start, end, label in spans if text[start:end].strip()]
    return json.dumps(record, ensure_ascii=False).translate(_ESCAPED) + "\n"


def with_identifier(line: str, identifier: str) -> str:
    """Not as `id`, which would replace doccano's own."""
    return f'{{"sent_id": {json.dumps(identifier, ensure_ascii=False)}, {line[1:]}'
