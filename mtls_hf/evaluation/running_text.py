"""Turns gold sentences back into running text, splits that anew, and pairs the two sides' words and sentences."""

from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

from mtls_hf.data.surface import surface_tokens, text_between_sentences, written_text
from mtls_hf.evaluation.conll2018 import aligned_words
from mtls_hf.heads.comparison import f1
from mtls_hf.split.splitter import Splitter
from mtls_hf.text.sentence import Sentence

_LONGEST_PARAGRAPH = 500_000  # characters; one is ended at the next sentence end after that


class Resplit(NamedTuple):
    sentences: list[list[str]]
    pairs: dict[int, int]  # from its words to the gold ones, each numbered through all sentences
    word_f1: float
    sentence_f1: float


def split_anew(splitter: Splitter, gold: Sequence[Sentence]) -> Resplit:
    sentences: list[list[str]] = []
    pairs: dict[int, int] = {}
    gold_words = words = matches = 0
    for paragraph in _paragraphs(gold):
        surfaces = [surface_tokens(sentence, splitter.characters) for sentence in paragraph]
        texts = list(map(written_text, surfaces))
        text = "".join(own + text_between_sentences(tokens[-1]) for own, tokens in zip(texts, surfaces, strict=True))
        split = splitter.sentences(text)
        whole = Sentence([word for s in paragraph for word in s.words], [], [t for tokens in surfaces for t in tokens])
        found = aligned_words(whole, text, [token for tokens in split for token in tokens])
        pairs |= {words + ours: gold_words + theirs for theirs, ours in found}
        matches += len(_spans(texts) & _spans([text[tokens[0].start : tokens[-1].end] for tokens in split]))
        sentences += (new := [[word.text for token in tokens for word in token.words] for tokens in split])
        gold_words, words = gold_words + len(whole.words), words + sum(map(len, new))
    return Resplit(sentences, pairs, f1(len(pairs), gold_words + words), f1(matches, len(gold) + len(sentences)))


def _paragraphs(sentences: Sequence[Sentence]) -> Iterator[list[Sentence]]:
    paragraph: list[Sentence] = []
    size = 0
    for sentence in sentences:
        if paragraph and (sentence.starts_paragraph or size > _LONGEST_PARAGRAPH):
            yield paragraph
            paragraph, size = [], 0
        paragraph.append(sentence)
        size += sum(map(len, sentence.words)) + len(sentence.words)
    if paragraph:
        yield paragraph


def _spans(texts: Sequence[str]) -> set[tuple[int, int]]:
    """In the text without whitespace."""
    return set(pairwise(accumulate((len("".join(text.split())) for text in texts), initial=0)))
