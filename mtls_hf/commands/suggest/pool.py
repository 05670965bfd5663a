"""The sentences that `suggest` chooses from, and those that are labelled already."""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import count
from pathlib import Path
from typing import NamedTuple

from mtls_hf.commands.predict.corpus_files import Corpus, CorpusFile
from mtls_hf.data import Block, read_labelled
from mtls_hf.data.documents.passages import Place
from mtls_hf.data.plain_text import CHUNK_WORDS, Reading, in_chunks
from mtls_hf.data.writing.as_conllu import block_text
from mtls_hf.data.writing.writer import citation
from mtls_hf.errors import MTLSError
from mtls_hf.split.line_joining import moved
from mtls_hf.tagger.tagging import Tagger
from mtls_hf.text.characters import nfc
from mtls_hf.text.document import Document
from mtls_hf.text.word_boundaries import Token

MOST_WORDS = 2_000_000


class Candidate(NamedTuple):
    identifier: str
    comments: list[str]  # which say where it is from
    place: Place  # the same, for JSON
    text: str  # of its paragraph, which the tokens' offsets point into
    tokens: list[Token]
    words: list[str]

    def alone(self) -> Document:
        """Without the rest of its paragraph."""
        first, last = self.tokens[0].start, self.tokens[-1].end
        tokens = moved(self.tokens, lambda start, end: (start - first, end - first))
        return Document.of_tokens(self.text[first:last], [tokens])


def read_pool(tagger: Tagger, corpus: Corpus, reading: Reading) -> list[Candidate]:
    pool, words = [], 0
    for candidate in corpus.each(lambda file: _candidates(tagger, file, reading)):
        pool.append(candidate)
        if (words := words + len(candidate.words)) > MOST_WORDS:
            raise MTLSError(f"suggest chooses among {MOST_WORDS:,} words at most. Give it a part of the text.")
    if not pool:
        raise MTLSError("none of the files has words that can be read.")
    return pool


def _candidates(tagger: Tagger, file: CorpusFile, reading: Reading) -> Iterator[Candidate]:
    """A sentence of raw text is named by its first character, since the next model may count sentences otherwise."""
    characters, numbers = tagger.splitter.characters, count(1)
    for chunk in in_chunks(reading.items(file.path, characters, tagger.heads), CHUNK_WORDS):
        if isinstance(chunk[0], Block):
            for block in (block for block in chunk if block.words):
                identifier = f"{file.name}-{next(numbers)}"
                yield Candidate(
                    identifier, _source(block.lines[0].location), {}, *block_text(block, characters), block.words
                )
            continue
        for paragraph, document in zip(chunk, reading.split(chunk, tagger.splitter), strict=True):
            comments = citation(paragraph) or _source(paragraph.location)
            place = paragraph.place if paragraph.is_cited else {}
            for sentence in document:
                start = paragraph.start + paragraph.in_source(*sentence.tokens[0][:2])[0]
                identifier = f"{file.name}-c{start + 1}"
                yield Candidate(identifier, comments, place, paragraph.text, list(sentence.tokens), sentence.words)


def _source(location: str) -> list[str]:
    return [f"# source = {Path(location).name}"]


class Labelled:
    """Knows a sentence by its letters, so that it does not matter where its words and its ends have been put since."""

    def __init__(self, tagger: Tagger, corpora: Iterable[Corpus]) -> None:
        read = partial(read_labelled, heads=tagger.heads, splitter=tagger.splitter)
        sentences = [
            sentence
            for corpus in corpora
            for sentence in corpus.each(lambda file: read(file.path) if file.path and file.path.stat().st_size else [])
        ]
        # Both as written and as words, since a multiword token need not spell its words.
        spelt = [_letters(token.form for token in one.surface) for one in sentences]
        spelt += [_letters(one.words) for one in sentences]
        self._whole, self._running = set(spelt), "".join(spelt)

    def __contains__(self, candidate: Candidate) -> bool:
        written = _letters(candidate.text[start:end] for start, end, _ in candidate.tokens)
        return any(one in self._whole or one in self._running for one in {written, _letters(candidate.words)})


def _letters(forms: Iterable[str]) -> str:
    return "".join(nfc("".join(forms)).split())
