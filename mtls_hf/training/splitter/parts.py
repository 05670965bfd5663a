"""Labelled sentences as the stretches of text between two cuts."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise

from mtls_hf.data.surface import surface_tokens
from mtls_hf.split.expansions import divide
from mtls_hf.text.characters import Characters, nfc
from mtls_hf.text.sentence import Sentence
from mtls_hf.text.word_boundaries import with_plain_apostrophes

MAX_CHARACTERS = 1_200_000  # it bounds time and memory


@dataclass
class Part:
    """A stretch of a token between two cuts. It is one word as written, or else it needs an expansion rule."""

    form: str
    words: list[str]
    tag: str
    is_first: bool
    is_last: bool
    space_after: bool
    is_masked: bool = False  # its form is made up, so it is no word to remember


def read_parts(sentences: Sequence[Sentence], characters: Characters, one_apostrophe: bool) -> list[list[list[Part]]]:
    """For each paragraph, for each sentence."""
    paragraphs: list[list[list[Part]]] = []
    for sentence in _sample(sentences):
        if sentence.starts_paragraph or not paragraphs:
            paragraphs.append([])
        paragraphs[-1].append(_parts(sentence, characters, one_apostrophe))
    return paragraphs


def tokens_of(sentence: list[Part]) -> list[list[Part]]:
    stops = [stop for stop, part in enumerate(sentence, 1) if part.is_last or stop == len(sentence)]
    return [sentence[start:stop] for start, stop in pairwise([0, *stops])]


def _sample(sentences: Sequence[Sentence]) -> Iterator[Sentence]:
    """Sentences from all over the file, up to about `MAX_CHARACTERS`."""
    sizes = [sum(map(len, sentence.words)) + len(sentence.words) for sentence in sentences]
    share = MAX_CHARACTERS / max(1, sum(sizes))
    taken = 0
    for sentence, size, seen in zip(sentences, sizes, accumulate(sizes), strict=True):
        if taken <= seen * share:
            taken += size
            yield sentence


def _parts(sentence: Sentence, characters: Characters, one_apostrophe: bool) -> list[Part]:
    parts: list[Part] = []
    first = 0
    for token in surface_tokens(sentence, characters):
        form = nfc(" ".join(token.form.split()))
        words = [nfc(word) for word in sentence.words[first : first + token.word_count]]
        if one_apostrophe:
            form, *words = map(with_plain_apostrophes, [form, *words])
        divided = [(form, [form])] if len(words) == 1 else divide(form, words, characters)
        for index, (text, its_words) in enumerate(divided):
            is_last = index == len(divided) - 1
            tag = sentence.tags[first] if first < len(sentence.tags) else ""
            if text:
                parts.append(Part(text, its_words, tag, index == 0, is_last, is_last and token.space_after))
            first += len(its_words)
    return parts
