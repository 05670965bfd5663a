"""Makes a `Doc` of a split text. Its tokens add up to the text, as spaCy's must."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from spacy.tokens import Doc
from spacy.vocab import Vocab

from mtls_hf.text.word_boundaries import Token


def split_doc(vocab: Vocab, text: str, sentences: Sequence[Sequence[Token]]) -> Doc:
    """Whitespace beyond one space is a token, which belongs to the sentence before it."""
    forms: list[str] = []
    spaces: list[bool] = []
    firsts, unwritten, position = [], {}, 0

    def add_gap(gap: str) -> None:
        if forms and gap.startswith(" "):
            spaces[-1], gap = True, gap[1:]
        if gap:
            forms.append(gap)
            spaces.append(False)

    for sentence in sentences:
        for number, (start, end, words) in enumerate(_stretches(text, sentence)):
            add_gap(text[position:start])
            if number == 0:
                firsts.append(len(forms))
            if words != [text[start:end]]:
                unwritten[len(forms)] = words
            forms.append(text[start:end])
            spaces.append(False)
            position = end
    add_gap(text[position:])
    starts = {0, *firsts[1:]}
    doc = Doc(vocab, forms, spaces, sent_starts=[index in starts for index in range(len(forms))] or None)
    for index, words in unwritten.items():
        doc[index]._.mtls_words = [{"text": word} for word in words]
    return doc


def _stretches(text: str, tokens: Sequence[Token]) -> Iterator[tuple[int, int, list[str]]]:
    """One for each word, but words that are not written out, as in Spanish `del`, share one."""
    for (start, end), group in groupby((word for token in tokens for word in token.words), lambda word: word[1:]):
        words = [word.text for word in group]
        if "".join(words) != text[start:end]:
            yield start, end, words
            continue
        for word in words:
            yield start, (start := start + len(word)), [word]
