"""Turns spans over text into tagged sentences. A span that begins or ends inside a word splits that word."""

import logging
import re
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise

from mtls_hf.data.blocks import Block, Columns
from mtls_hf.data.formats.annotation_tools import (
    JOINER,
    Record,
    doccano_spans,
    is_partial,
    joined,
    record_spans,
    record_text,
)
from mtls_hf.data.formats.span_offsets import Span, doccano_countings
from mtls_hf.data.lines import Line
from mtls_hf.data.request import Request
from mtls_hf.data.surface import surface_of
from mtls_hf.errors import MTLSError, located
from mtls_hf.render.font_archive import bundled_fonts
from mtls_hf.split.splitter import Splitter
from mtls_hf.text.entity_tags import OUTSIDE, split_tag
from mtls_hf.text.fields import UNIVERSAL_TAGS
from mtls_hf.text.limits import check_sentence_length, check_word
from mtls_hf.text.word_boundaries import Token, Word

logger = logging.getLogger(__name__)

_MARKED = re.compile("[BI]-.")
_COVERED_SHARE, _FEWEST_SPANS_PER_TEXT = 0.95, 4  # where each word has its span


def span_blocks(records: Iterator[tuple[Line, Record]], request: Request) -> Iterator[Block]:
    texts = _labelled_texts(list(records), request)
    if not request.is_for_tags:
        logger.warning("%s has spans, so only their one field is read. Use CoNLL-U for several.", texts[0][0].file)
    are_words = not request.field.is_entities if request.field else _label_words([own[2:] for own in texts])
    splitter = request.splitter or Splitter(bundled_fonts().characters)
    for line, record, text, spans in texts:
        with located(line.location):
            sentences = _given_sentences(record, text) or splitter.sentences(text, "sentences")
            for tokens, tags in _tagged(sentences, text, spans, are_words):
                known = ["_" if tag == OUTSIDE else tag for tag in tags] if is_partial(record) else tags
                yield _block(line, text, tokens, known)


def _labelled_texts(records: list[tuple[Line, Record]], request: Request) -> list[tuple[Line, Record, str, list[Span]]]:
    """Each task once, though it has a record for each annotator, or in Prodigy for each span that was accepted."""
    countings = doccano_countings(list(doccano_spans([record for _, record in records])))
    tasks: dict[object, tuple[Line, Record, str, list[Span]]] = {}
    skipped = []
    for number, (line, record) in enumerate(records):
        with located(line.location):
            text = record_text(record)
            if (spans := record_spans(record, text, request.column, countings)) is None:
                skipped.append(line)
                continue
            name = record.get("_input_hash", record.get("id"))
            task = number if name is None else (str(name), text, is_partial(record))
            tasks[task] = line, record, text, joined(tasks[task][3], spans, record, text) if task in tasks else spans
    if skipped and not tasks:
        raise MTLSError(f"{skipped[0].file} has no labels: none of its texts has accepted spans.")
    if skipped:
        logger.warning(
            "%d texts are left out, since they are unlabelled, skipped or rejected. The first is at %s. "
            "To learn from a text without entities in doccano, give one of its words the label O.",
            len(skipped),
            skipped[0].location,
        )
    return list(tasks.values())


def _label_words(texts: Sequence[tuple[str, list[Span]]]) -> bool:
    """Whether the spans give words their tags, such as parts of speech, and are no entities."""
    labels = Counter(tag for _, spans in texts for span in spans for tag in span.label.split(JOINER))
    if 2 * sum(labels[tag] for tag in UNIVERSAL_TAGS) > labels.total():
        return True
    covered = sum(len("".join(text[span.start : span.end].split())) for text, spans in texts for span in spans)
    letters = sum(len("".join(text.split())) for text, _ in texts)
    return covered > _COVERED_SHARE * letters and labels.total() >= _FEWEST_SPANS_PER_TEXT * len(texts)


def _given_sentences(record: Record, text: str) -> list[list[Token]]:
    """Prodigy's tokens, or the words of `predict`. None, unless they hold all of the text in order."""
    try:
        items = [one for one in record.get("words") or record.get("tokens") or () if one["text"].strip()]
        words = [Word(one["text"], int(one["start"]), int(one["end"])) for one in items]
        numbered = list(zip(items, words, strict=True))
        sentences = [
            [_token([word for _, word in own]) for _, own in groupby(sentence, lambda p: p[0].get("token", p[1][1:]))]
            for _, sentence in groupby(numbered, lambda pair: pair[0].get("sentence"))
        ]
    except (AttributeError, KeyError, TypeError, ValueError):
        return []
    tokens = [token for sentence in sentences for token in sentence]
    is_whole = "".join("".join(text[token.start : token.end].split()) for token in tokens) == "".join(text.split())
    is_ordered = all(first.end <= second.start for first, second in pairwise(tokens))
    is_spelt = all(len(token.words) > 1 or token.words[0].text == text[token.start : token.end] for token in tokens)
    return sentences if is_whole and is_ordered and is_spelt else []


def _token(words: Sequence[Word]) -> Token:
    return Token(words[0].start, words[-1].end, tuple(words))


def _tagged(
    sentences: list[list[Token]], text: str, spans: list[Span], are_words: bool
) -> Iterator[tuple[list[Token], list[str]]]:
    """No sentence ends inside a span."""
    edges, starts = sorted({edge for span in spans for edge in span[:2]}), [span.start for span in spans]

    def span_at(offset: int) -> Span | None:
        index = bisect_right(starts, offset) - 1
        return spans[index] if index >= 0 and offset < spans[index].end else None

    tokens: list[Token] = []
    for sentence in sentences:
        tokens += (part for token in sentence for part in _cut(token, text, edges))
        if not ((last := span_at(tokens[-1].end - 1)) and last.end > tokens[-1].end):
            yield (_word_tags if are_words else _entity_tags)(
                tokens, text, [span_at(w.start) for t in tokens for w in t.words]
            )
            tokens = []


def _cut(token: Token, text: str, edges: list[int]) -> list[Token]:
    """A multiword token stays one, and the parts of a plain token are tokens."""
    words: list[Word] = []
    for (start, end), own in groupby(token.words, lambda word: word[1:]):
        inside = edges[bisect_right(edges, start) : bisect_left(edges, end)]
        parts = ((first, text[first:stop]) for first, stop in pairwise([start, *inside, end]))
        pieces = [(first + len(part) - len(part.lstrip()), part.strip()) for first, part in parts if part.strip()]
        words += [Word(piece, first, first + len(piece)) for first, piece in pieces] if inside else own
    return [_token(words)] if len(token.words) > 1 else [_token([word]) for word in words]


def _entity_tags(tokens: list[Token], text: str, spans: list[Span | None]) -> tuple[list[Token], list[str]]:
    """Some projects name their labels `B-PER` and `I-PER`."""
    tags = []
    for before, span in pairwise([None, *spans]):
        mark, kind = split_tag(span.label) if span and _MARKED.match(span.label) else ("B", span and span.label)
        tags.append(OUTSIDE if kind in (None, OUTSIDE) else f"{'I' if span == before else mark}-{kind}")
    return tokens, tags


def _word_tags(tokens: list[Token], text: str, spans: list[Span | None]) -> tuple[list[Token], list[str]]:
    """A span is one word, unless its label has a part for each word in it. Words outside spans are unlabelled."""
    placed = zip(((index, word) for index, token in enumerate(tokens) for word in token.words), spans, strict=True)
    words: list[tuple[int, Word]] = []
    tags: list[str] = []
    token_of = {index: index for index in range(len(tokens))}
    for span, group in groupby(placed, lambda pair: pair[1]):
        own = [place for place, _ in group]
        labels = span.label.split(JOINER) if span else ["_"] * len(own)
        if span and len(labels) != len(own):
            token_of[own[-1][0]] = token_of[own[0][0]]
            is_one = len(own) == 1
            own, labels = own if is_one else [(own[0][0], Word(text[span.start : span.end], *span[:2]))], [span.label]
        words += own
        tags += labels
    return [_token([word for _, word in own]) for _, own in groupby(words, lambda place: token_of[place[0]])], tags


def _block(line: Line, text: str, tokens: list[Token], tags: list[str]) -> Block:
    words = [word.text for token in tokens for word in token.words]
    check_sentence_length(len(words))
    for word in (*words, *set(tags)):
        check_word(word)
    columns: Columns = {"tags": tags}
    surface = surface_of(text, tokens)
    return Block(words, [line] * len(words), len(text), lambda _: "", surface, lambda: columns, {"tag": "tags"}, True)
