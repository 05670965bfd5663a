"""A text with all that a tagger says of it. `pipeline` and every output format are views of one."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Any, NamedTuple, Self

from mtls_hf.errors import MTLSError
from mtls_hf.text.sentence import Sentence
from mtls_hf.text.word_boundaries import Token, Word


class AnnotatedSentence(Sentence):
    """A sentence that knows where it lies in its document's text."""

    start = 0

    @cached_property
    def tokens(self) -> Sequence[Token]:
        """The span of each token, with its words. A multiword token has several."""
        return joined_tokens(self.words, self.start)  # for given words; those of a text come from its splitter

    @property
    def offsets(self) -> list[tuple[int, int]]:
        """Each word's start and end. Words that are not written out, as in Spanish `del`, share their span."""
        return [(start, end) for token in self.tokens for _, start, end in token.words]


class AnnotatedWord(NamedTuple):
    """`sentence` and `token` count through the document, and `id` through the sentence, all from 1."""

    text: str
    start: int
    end: int
    sentence: int
    token: int
    id: int
    fields: dict[str, Any]  # in which `head` is a number
    scores: dict[str, float]

    @property
    def tag(self) -> str:
        return next(iter(self.fields.values()))

    @property
    def score(self) -> float:
        """Of its tag."""
        if not self.scores:
            raise MTLSError("these words have no scores. Give `annotate` `with_scores=True`.")
        return next(iter(self.scores.values()))


class Document(list[AnnotatedSentence]):
    """A list of sentences, whose offsets point into `text`."""

    @classmethod
    def of_tokens(cls, text: str, sentences: Iterable[Sequence[Token]]) -> Self:
        """Not yet annotated, from the tokens of each sentence of `text`."""
        document = cls()
        document.text = text
        for tokens in sentences:
            document.append(sentence := AnnotatedSentence([word for token in tokens for word, _, _ in token.words], []))
            sentence.tokens, sentence.start = tokens, tokens[0].start if tokens else 0
        return document

    @classmethod
    def of_words(cls, sentences: Iterable[Sequence[str]]) -> Self:
        """Not yet annotated. Its text and offsets are made only if they are asked for."""
        document, start = cls(AnnotatedSentence(list(words), []) for words in sentences), 0
        for sentence in document:
            sentence.start = start
            start += len(" ".join(sentence.words)) + 1
        return document

    @cached_property
    def text(self) -> str:
        """As it was given. Given words are joined by spaces, with a line for each sentence."""
        return "\n".join(" ".join(sentence.words) for sentence in self)

    def words(self) -> Iterator[AnnotatedWord]:
        """Each word of each sentence, with its offsets, fields and scores."""
        next_token = 1
        for number, sentence in enumerate(self, 1):
            placed = [(word, at) for at, token in enumerate(sentence.tokens, next_token) for word in token.words]
            next_token += len(sentence.tokens)
            for index, (word, token) in enumerate(placed):
                fields = {
                    name: int(own[index]) if name == "head" else own[index] for name, own in sentence.fields.items()
                }
                scores = {name: own[index] for name, own in sentence.scores.items()}
                yield AnnotatedWord(*word, number, token, index + 1, fields, scores)


def joined_tokens(words: Sequence[str], start: int = 0, delimiter: str = " ") -> list[Token]:
    """A token for each word of `delimiter.join(words)`, which lies at `start`."""
    starts = accumulate((len(word) + len(delimiter) for word in words), initial=start)
    placed = (Word(word, at, at + len(word)) for word, at in zip(words, starts, strict=False))
    return [Token(word.start, word.end, (word,)) for word in placed]


def record_answers(
    sentences: Sequence[Sentence], columns: Mapping[str, list[str]], chances: Mapping[str, list[float]]
) -> None:
    """Deals out values that run through all the `sentences`. The first column gives their tags."""
    first, edges = next(iter(columns)), accumulate((len(sentence.words) for sentence in sentences), initial=0)
    for sentence, (start, stop) in zip(sentences, pairwise(edges), strict=True):
        sentence.fields = {name: values[start:stop] for name, values in columns.items()}
        sentence.scores = {name: values[start:stop] for name, values in chances.items()}
        sentence.tags, sentence.tags_field = sentence.fields[first], first
