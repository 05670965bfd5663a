"""Writes a tagger's answers into the attributes of spaCy's tokens."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from spacy.parts_of_speech import IDS as SPACY_TAGS
from spacy.tokens import Doc, Span, Token

from mtls_hf.split.splitter import Splitter
from mtls_hf.tagger.tagging import Tagger
from mtls_hf.text.document import Document
from mtls_hf.text.entity_tags import find_entities
from mtls_hf.text.fields import are_features
from mtls_hf.text.limits import check_words
from mtls_hf.text.sentence import NO_VALUE, Sentence


class _Placed(NamedTuple):
    """The words of a sentence, and the token that holds each."""

    words: list[str]
    tokens: list[Token]


def label_docs(tagger: Tagger, docs: Sequence[Doc]) -> None:
    """In place and together. Whatever the tagger has no field for stays as it was."""
    placed = [_sentences(doc, tagger.splitter) for doc in docs]
    documents = tagger.fill([Document.of_words(sentence.words for sentence in own) for own in placed])
    names = {head.columns[0]: head.field.conllu_name for head in tagger.heads if head.is_tag}
    entity_field = next((head.name for head in tagger.heads if head.field.is_entities), None)
    for doc, own, document in zip(docs, placed, documents, strict=True):
        sentences = [(sentence, tokens) for sentence, (_, tokens) in zip(document, own, strict=True)]
        arcs = {}
        for sentence, tokens in sentences:
            words = _words(sentence, names)
            for token, held in _by_token(words, tokens):
                main = held[0] if len(held) == 1 else min(held, key=lambda word: _depth(word, words))
                _label(token, main)
                token._.mtls_words = held
                if "head" in main:
                    arcs[token.i] = (tokens[main["head"] - 1].i, main["deprel"]) if main["head"] else (token.i, "ROOT")
        _label_spaces(doc, sentences[0][0].fields.keys() | names.values())
        if arcs:
            _set_trees(doc, arcs)
        if entity_field:
            _set_entities(doc, sentences, entity_field)


def _sentences(doc: Doc, splitter: Splitter) -> list[_Placed]:
    if not doc.has_annotation("SENT_START"):  # the tokens are another tokenizer's
        starts = {tokens[0].start for tokens in splitter.sentences(doc.text)[1:]}
        for token in doc:
            token.is_sent_start = token.i == 0 or token.idx in starts
    sentences = []
    for span in doc.sents:
        sentence = _Placed([], [])
        for token in (token for token in span if not token.is_space):
            for word in token._.mtls_words or [{"text": token.text}]:
                sentence.words.append(word["text"])
                sentence.tokens.append(token)
        check_words(sentence.words)
        sentences.append(sentence)
    return [sentence for sentence in sentences if sentence.words]


def _words(sentence: Sentence, names: dict[str, str]) -> list[dict[str, Any]]:
    """Each with its fields as CoNLL-U names and numbers them."""
    columns: dict[str, Sequence[Any]] = {"id": range(1, len(sentence.words) + 1), "text": sentence.words}
    for name, values in sentence.fields.items():
        columns[names.get(name, name)] = list(map(int, values)) if name == "head" else values
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def _by_token(words: list[dict[str, Any]], tokens: list[Token]) -> list[tuple[Token, list[dict[str, Any]]]]:
    held: dict[int, tuple[Token, list[dict[str, Any]]]] = {}
    for word, token in zip(words, tokens, strict=True):
        held.setdefault(token.i, (token, []))[1].append(word)
    return list(held.values())


def _depth(word: dict[str, Any], words: list[dict[str, Any]]) -> int:
    """If each token follows its word that is nearest to the root, the tokens make a tree too."""
    depth = 0
    while word.get("head") and depth < len(words):
        word, depth = words[word["head"] - 1], depth + 1
    return depth


def _label(token: Token, word: dict[str, Any]) -> None:
    if word.get("upos") in SPACY_TAGS:  # spaCy refuses any other
        token.pos_ = word["upos"]
    if tag := next((word[name] for name in ("xpos", "upos") if word.get(name, NO_VALUE) != NO_VALUE), None):
        token.tag_ = tag
    if "lemma" in word:
        token.lemma_ = word["lemma"]
    if "feats" in word:
        features = word["feats"] if are_features([word["feats"]]) else ""
        token.set_morph(features)  # type: ignore[attr-defined]


def _label_spaces(doc: Doc, fields: set[str]) -> None:
    """As spaCy's own pipelines do."""
    for token in doc:
        if token.is_space:
            labels = {"upos": "SPACE", "lemma": token.text, "feats": NO_VALUE}
            own = {name: label for name, label in labels.items() if name in fields}
            _label(token, own | ({"xpos": "_SP"} if fields & {"upos", "xpos"} else {}))


def _set_trees(doc: Doc, arcs: dict[int, tuple[int, str]]) -> None:
    """All at once, since spaCy works out the sentences anew whenever a head is set."""
    rows = []
    for span in doc.sents:
        last = next((token.i for token in span if token.i in arcs), span.start)
        for index in range(span.start, span.end):
            last = index if index in arcs else last
            head, relation = arcs.get(index, (last, "dep"))  # whitespace hangs on the word before it
            rows.append(((head - index) % 2**64, doc.vocab.strings.add(relation)))
    doc.from_array(["HEAD", "DEP"], np.array(rows, np.uint64))  # type: ignore[arg-type]


def _set_entities(doc: Doc, sentences: Sequence[tuple[Sentence, list[Token]]], field: str) -> None:
    """Those that an earlier component has set come first. A token has room for only one."""
    spans = list(doc.ents)
    taken = {token.i for span in spans for token in span}
    for sentence, tokens in sentences:
        for kind, first, stop in find_entities(sentence.fields[field]):
            if taken.isdisjoint(own := range(tokens[first].i, tokens[stop - 1].i + 1)):
                spans.append(Span(doc, own.start, own.stop, kind or "entity"))
                taken.update(own)
    doc.set_ents(spans, default="outside")
