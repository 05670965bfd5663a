"""`suggest`: what to correct first."""

import logging
from collections.abc import Collection, Sequence
from contextlib import suppress
from functools import partial

import numpy as np

from mtls_hf.commands.predict.corpus_files import Corpus, Sources
from mtls_hf.commands.suggest.doubts import Doubt, find_doubts
from mtls_hf.commands.suggest.pool import Candidate, Labelled, read_pool
from mtls_hf.commands.suggest.selection import choose_sentences
from mtls_hf.data import read_labelled
from mtls_hf.data.cells import spell_tag
from mtls_hf.data.detect.names import LabelColumn, listed
from mtls_hf.data.entry import Entry
from mtls_hf.data.field_values import Fields, parse_fields
from mtls_hf.data.lines import as_list, check_can_be_read_twice
from mtls_hf.data.plain_text import CHUNK_WORDS, Reading, in_chunks, text_of
from mtls_hf.data.writing import output_formats
from mtls_hf.data.writing.as_conllu import ConlluWriter
from mtls_hf.data.writing.new_files import check_are_new, write_new
from mtls_hf.data.writing.writer import Writer
from mtls_hf.errors import MTLSError
from mtls_hf.files import PathLike, display_name
from mtls_hf.heads.base import Head
from mtls_hf.heads.several import note_uncalibrated
from mtls_hf.split.line_joining import Paragraph
from mtls_hf.tagger.choosing import Taggers, open_taggers
from mtls_hf.tagger.tagging import Tagger
from mtls_hf.text.fields import ALL, plain_name

logger = logging.getLogger(__name__)

COUNT = 50
MOST_SENTENCES = 10_000


def suggest(
    model: PathLike | Tagger | None = None,
    file: Sources = (),
    *,
    language: str | None = None,
    fast: bool = False,
    guess: bool = False,
    count: int = COUNT,
    exclude: Sources = (),
    output: PathLike | None = None,
    fields: Fields | None = None,
    doubts: bool = False,
    format: str | None = None,
    label_column: LabelColumn = None,
    pretokenized: bool = False,
    lines: str | None = None,
    text_column: str | int | None = None,
    output_format: str | None = None,
    int8: bool | None = None,
) -> list[str]:
    """The `count` sentences of `file` whose correction should teach `model` most, each tagged and ready to write.

    `file` may also be a folder or a list, and so may `exclude`, whose labelled sentences are left out.
    The result also goes into `output`, a new file, whose extension gives the format. Or `output_format` does:
    by default it is `"conllu"`, and for entities `"columns"`.
    With `fields`, such as `"upos,deps"`, only those are labelled, and only they decide the choice.
    With `doubts`, `file` is one labelled file, and the result is a table of its `count` most doubtful labels.
    `language`, `fast`, `guess`, `format`, `label_column`, `pretokenized`, `lines`, `text_column` and `int8` are as
    in `predict`.
    """
    if not 1 <= count <= MOST_SENTENCES:
        raise MTLSError(f"--count must be from 1 to {MOST_SENTENCES:,}, not {count}.")
    files = as_list(file)
    if doubts and (len(files) != 1 or pretokenized or lines or text_column or output_format or exclude):
        raise MTLSError("--doubts takes one labelled file and writes a table. Leave out the options for plain text.")
    check_are_new(output)
    names = (ALL,) if fields is None else parse_fields(fields)
    asked = output_formats.asked_format(output_format, output)
    reading = Reading(format, label_column, pretokenized, lines, text_column=text_column)
    corpora = [] if doubts else [Corpus(files), *map(Corpus, as_list(exclude))]
    taggers = open_taggers(model, language=language, fast=fast, guess=guess, int8=int8)
    tagger = taggers.for_text(partial(opening_of, files, taggers, reading))
    heads = _heads_of(tagger, names)
    if doubts:
        texts = _doubt_table(tagger, heads, files[0], count, reading)
    else:
        output_formats.check_labels(heads)
        usual = "columns" if output_formats.is_one_tag(heads) and heads[0].field.is_entities else "conllu"
        writer = output_formats.make_writer(
            asked or usual, heads, tagger.splitter.characters, label_column, origin=tagger.origin
        )
        output_formats.check_suits(output, writer.extension)
        labelled = Labelled(tagger, corpora[1:])
        chosen = _choose(tagger, heads, read_pool(tagger, corpora[0], reading), labelled, count)
        texts = _written(tagger, heads, chosen, writer)
    if output is not None:
        write_new(output, texts)
    return texts


def _heads_of(tagger: Tagger, names: Sequence[str]) -> list[Head]:
    own = {head.conllu_name: head for head in tagger.heads}
    wanted = {plain_name(name) for name in (own if ALL in names else names)}
    if missing := [name for name in names if name != ALL and plain_name(name) not in map(plain_name, own)]:
        raise MTLSError(f"the model has not learned {listed(missing)}. Give --fields some of {listed(list(own))}.")
    return [head for name, head in own.items() if plain_name(name) in wanted]


def opening_of(files: list[PathLike], taggers: Taggers, reading: Reading) -> str:
    """Of the first file that can be read. The others are reported when the pool is."""
    for file in Corpus(files).files:
        check_can_be_read_twice(file.path or "")
        with suppress(MTLSError, OSError):
            return text_of(next(in_chunks(reading.items(file.path, taggers.characters, taggers.heads), CHUNK_WORDS)))
    return ""


def doubts_about(tagger: Tagger, sentences: list[list[str]], heads: Collection[Head]) -> list[np.ndarray]:
    """For each word, how many of these heads' fields are likely to be wrong."""
    answers = tagger.annotate(sentences, with_scores=True)
    return [(1 - np.array([answer.scores[head.name] for head in heads], np.float32)).sum(0) for answer in answers]


def _choose(
    tagger: Tagger, heads: list[Head], pool: list[Candidate], labelled: Labelled, count: int
) -> list[Candidate]:
    words = [one.words for one in pool]
    parts = (
        doubts_about(tagger, words[start : start + CHUNK_WORDS], heads) for start in range(0, len(pool), CHUNK_WORDS)
    )
    unsure = [own.tolist() for part in parts for own in part]
    chosen = choose_sentences(words, unsure, count, lambda index: pool[index] in labelled)
    if len(chosen) < count:
        logger.warning("There are only %d new sentences that differ enough from each other.", len(chosen))
    return [pool[index] for index in chosen]


def _written(tagger: Tagger, heads: list[Head], chosen: list[Candidate], writer: Writer) -> list[str]:
    if writer.shows_scores:
        note_uncalibrated(heads)
    documents = tagger.fill([one.alone() for one in chosen], writer.shows_scores)
    for (sentence,) in documents:
        sentence.fields = {column: sentence.fields[column] for head in heads for column in head.columns}
        sentence.scores = {head.name: sentence.scores[head.name] for head in heads if sentence.scores}
    texts = [
        writer.finished(draft, one.comments, one.identifier)
        for one, document in zip(chosen, documents, strict=True)
        for draft in writer.drafts(Paragraph(document.text, document.text, place=one.place), document)
    ]
    if isinstance(writer, ConlluWriter):
        texts = list(map(_with_checksum, texts))
    return [writer.header + texts[0], *texts[1:]] if texts else []


def _with_checksum(text: str) -> str:
    """By which `finetune` and `correct` can tell whether anyone has changed the sentence."""
    entry = Entry.parse(text)
    entry.set_marks(entry.marks._replace(checksum=entry.checksum))
    return str(entry)


def _doubt_table(tagger: Tagger, asked: list[Head], file: PathLike, count: int, reading: Reading) -> list[str]:
    heads, format, column = tagger.heads, reading.format, reading.label_column
    sentences = read_labelled(file, format=format, label_column=column, heads=heads, splitter=tagger.splitter)
    if output_formats.is_one_tag(heads) and not any(tag in tagger.labels for one in sentences for tag in one.tags):
        raise MTLSError(f"the model has none of the tags of {display_name(file)}. --label-column picks another column.")
    note_uncalibrated(heads)
    rows = [Doubt._fields, *((f"{one.score:.4f}", *one[1:]) for one in find_doubts(tagger, asked, sentences, count))]
    return ["\t".join(spell_tag(" ".join(str(cell).split()), "\t", False) for cell in row) + "\n" for row in rows]
