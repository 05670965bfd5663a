"""A plain text, with the labels that a teacher gives it."""

import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

from mtls_hf.data import Block
from mtls_hf.data.plain_text import CHUNK_WORDS, Reading, in_chunks
from mtls_hf.errors import MTLSError
from mtls_hf.heads.base import Head
from mtls_hf.split.line_joining import Paragraph
from mtls_hf.tagger.tagging import Tagger
from mtls_hf.text.characters import Characters, nfc
from mtls_hf.text.document import Document
from mtls_hf.text.sentence import UNLABELLED, Sentence
from mtls_hf.training.engine.loop import progress_bar
from mtls_hf.training.engine.sampler import as_examples, random_for

logger = logging.getLogger(__name__)

Item = Block | Paragraph | Sequence[str]

_MOST_ITEMS = 200_000  # paragraphs or sentences, which are held in memory


def read_text(text: Any, reading: Reading, characters: Characters, is_file: bool, seed: int) -> list[Item]:
    """The paragraphs or sentences of a file, or else a program's lists of words, in random order."""
    given = iter(reading.items(text, characters) if is_file else text)
    items = list(islice(given, _MOST_ITEMS))
    if not is_file and any(isinstance(words, str) for words in items):
        raise MTLSError("the text must be a file, or a list of sentences that are each a list of words.")
    if next(given, None) is not None:
        logger.warning("Only the first %s paragraphs or sentences of the text are read.", f"{_MOST_ITEMS:,}")
    return [items[index] for index in random_for(seed, 0).permutation(len(items))]


def labelled_by(
    teacher: Tagger, items: list[Item], reading: Reading, most_words: int, with_scores: bool
) -> list[Sentence]:
    """Different sentences of about so many words, with the teacher's `fields`."""
    found: dict[tuple[str, ...], Sentence] = {}
    words = 0
    with progress_bar("labelling the text", most_words, 0, "word", logger.isEnabledFor(logging.INFO)) as bar:
        for chunk in _split(teacher, items, reading):
            examples = as_examples(Sentence(own, [UNLABELLED] * len(own)) for own in chunk if own)
            new = [own for own in dict.fromkeys(tuple(one.words) for one in examples) if own not in found]
            found.update(zip(new, teacher.fill([Document.of_words(new)], with_scores)[0], strict=True))
            bar.update(added := sum(map(len, new)))
            if (words := words + added) >= most_words:
                logger.info("The text is long, so a random %s of its words are used.", f"{words:,}")
                break
        bar.total = bar.n
    if not found:
        raise MTLSError("the text has no words.")
    return list(found.values())


def _split(teacher: Tagger, items: list[Any], reading: Reading) -> Iterator[Iterable[list[str]]]:
    if not (items and isinstance(items[0], (Block, Paragraph))):
        yield from (items[start : start + 200] for start in range(0, len(items), 200))
        return
    for chunk in in_chunks(items, CHUNK_WORDS):
        if isinstance(chunk[0], Block):
            yield (block.words for block in chunk)
        else:
            yield (sentence.words for document in reading.split(chunk, teacher.splitter) for sentence in document)


def without_doubts(
    sentence: Sentence, heads: Sequence[Head], least_chance: float, word_list: Mapping[str, list[str]]
) -> Sentence:
    """A doubtful label is left blank. A listed word keeps only a tag that its list allows."""
    sure = [1.0] * len(sentence.words)
    fields = {
        column: [
            label if chance >= least_chance else UNLABELLED
            for label, chance in zip(sentence.fields[column], sentence.scores.get(head.name, sure), strict=True)
        ]
        for head in heads
        for column in head.columns
    }
    tags = fields[heads[0].columns[0]]
    for place, word in enumerate(sentence.words if word_list else ()):
        if allowed := word_list.get(nfc(word)):
            tags[place] = allowed[0] if len(allowed) == 1 else tags[place] if tags[place] in allowed else UNLABELLED
    plain = Sentence(sentence.words, tags)
    plain.fields = fields
    return plain
