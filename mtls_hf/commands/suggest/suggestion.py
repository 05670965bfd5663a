"""`suggest`: what to correct first."""

import logging
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from mtls_hf.commands.predict.corpus_files import find_documents
from mtls_hf.commands.predict.prediction import CHUNK_WORDS, Reading, in_chunks
from mtls_hf.commands.predict.writer import Writer, check_output_format
from mtls_hf.commands.suggest.doubts import Doubt, find_doubts
from mtls_hf.commands.suggest.selection import choose_sentences
from mtls_hf.data import Block, TextLine
from mtls_hf.data.cells import spell_tag
from mtls_hf.data.detect.names import LabelColumn
from mtls_hf.data.lines import as_list, display_name
from mtls_hf.data.plain_text import SplitSentence, split_lines
from mtls_hf.data.writing.as_conllu import block_text
from mtls_hf.errors import MTLSError
from mtls_hf.evaluation.gold import read_gold
from mtls_hf.files import PathLike
from mtls_hf.tagger.opening import open_tagger
from mtls_hf.tagger.tagging import Tagger
from mtls_hf.text.word_boundaries import Token, Word

logger = logging.getLogger(__name__)

COUNT = 50
MOST_WORDS = 2_000_000
MOST_SENTENCES = 10_000


def suggest(
    model: PathLike | Tagger,
    file: PathLike | Sequence[PathLike],
    *,
    count: int = COUNT,
    doubts: bool = False,
    format: str | None = None,
    label_column: LabelColumn = None,
    pretokenized: bool = False,
    lines: str | None = None,
    output_format: str | None = None,
    int8: bool = False,
) -> list[str]:
    """The `count` sentences of `file` whose correction should teach `model` most, each tagged and ready to write.

    `file` may also be a folder or a list. `output_format` is `"conllu"`, or by default for entities `"columns"`.
    With `doubts`, `file` is one labelled file, and the result is a table of its `count` most doubtful labels.
    `format`, `label_column`, `pretokenized`, `lines` and `int8` are as in `predict`.
    """
    if not 1 <= count <= MOST_SENTENCES:
        raise MTLSError(f"--count must be from 1 to {MOST_SENTENCES:,}, not {count}.")
    check_output_format(output_format)
    files = as_list(file)
    if doubts and (len(files) != 1 or pretokenized or lines or output_format):
        raise MTLSError("--doubts takes one labelled file and writes a table. Leave out the options for plain text.")
    reading = Reading(format, label_column, pretokenized, lines)
    paths = [] if doubts else [document.path for document in find_documents(files)]
    tagger = model if isinstance(model, Tagger) else open_tagger(model, int8, None)
    if doubts:
        return _doubt_table(tagger, files[0], count, reading)

    usual = "columns" if tagger.field.is_entities and not tagger.has_fields else "conllu"
    writer = Writer(tagger, output_format or usual, label_column)
    if writer.format != "conllu" and tagger.has_fields:
        raise MTLSError("finetune reads several fields from CoNLL-U only. Leave --output-format out.")
    pool, unsure = _read_pool(tagger, paths, reading)
    chosen = [pool[index] for index in choose_sentences([one.words for one in pool], unsure, count)]
    if len(chosen) < count:
        logger.warning("There are only %d sentences that differ enough from each other.", len(chosen))
    alone = list(map(_alone, chosen))
    written = writer.sentences(alone, [one.line for one in alone])
    sources = (f"# source = {Path(one.line.location).name}" for one in chosen)
    return [writer.finished(text, [source]) for text, source in zip(written, sources, strict=True)]


def doubts_about(tagger: Tagger, sentences: list[list[str]]) -> list[np.ndarray]:
    """For each word, how many of its fields are likely to be wrong."""
    answers = tagger.annotate(sentences, with_scores=True)
    return [(1 - np.array(list(answer.scores.values()), np.float32)).sum(0) for answer in answers]


def _read_pool(tagger: Tagger, paths: list[Path], reading: Reading) -> tuple[list[SplitSentence], list[list[float]]]:
    pool: list[SplitSentence] = []
    words = 0
    for path in paths:
        for chunk in in_chunks(reading.items(path, tagger), CHUNK_WORDS, display_name(path)):
            is_labelled = isinstance(chunk[0], Block)
            pool += (
                new := list(
                    _of_blocks(chunk, tagger)
                    if is_labelled
                    else split_lines(chunk, tagger.splitter, reading.pretokenized)
                )
            )
            if (words := words + sum(len(one.words) for one in new)) > MOST_WORDS:
                raise MTLSError(f"suggest chooses among {MOST_WORDS:,} words at most. Give it a part of the text.")
    starts = range(0, len(pool), CHUNK_WORDS)
    parts = (doubts_about(tagger, [one.words for one in pool[start : start + CHUNK_WORDS]]) for start in starts)
    return pool, [own.tolist() for part in parts for own in part]


def _of_blocks(blocks: list[Block], tagger: Tagger) -> Iterator[SplitSentence]:
    for block in (block for block in blocks if block.words):
        text, tokens = block_text(block, tagger.splitter.characters)
        yield SplitSentence(TextLine(text, block.lines[0].location), tokens, block.words)


def _alone(sentence: SplitSentence) -> SplitSentence:
    """Without the rest of its line."""
    start, line = sentence.tokens[0].start, sentence.line
    tokens = [
        Token(
            token.start - start,
            token.end - start,
            tuple(Word(w.text, w.start - start, w.end - start) for w in token.words),
        )
        for token in sentence.tokens
    ]
    return SplitSentence(TextLine(line.text[start : sentence.tokens[-1].end], line.location), tokens, sentence.words)


def _doubt_table(tagger: Tagger, file: PathLike, count: int, reading: Reading) -> list[str]:
    sentences = read_gold(tagger, file, format=reading.format, label_column=reading.label_column)
    if not (tagger.has_fields or any(tag in tagger.labels for sentence in sentences for tag in sentence.tags)):
        raise MTLSError(f"the model has none of the tags of {display_name(file)}. --label-column picks another column.")
    rows = [Doubt._fields, *((f"{one.score:.4f}", *one[1:]) for one in find_doubts(tagger, sentences, count))]
    return ["\t".join(spell_tag(" ".join(str(cell).split()), "\t", False) for cell in row) + "\n" for row in rows]
