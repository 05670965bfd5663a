"""`predict`: tags plain text, documents or labelled files as a stream."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path

from mtls_hf.commands.predict.corpus_files import Corpus, CorpusFile, Sources
from mtls_hf.commands.predict.workers import in_order
from mtls_hf.data import Block
from mtls_hf.data.datasets import is_dataset_file
from mtls_hf.data.detect.names import LabelColumn
from mtls_hf.data.formats.registry import named_format
from mtls_hf.data.plain_text import CHUNK_WORDS, Reading, in_chunks, text_of
from mtls_hf.data.writing import output_formats
from mtls_hf.data.writing.new_files import check_are_new, fitting_name, write_new
from mtls_hf.data.writing.writer import Draft, Writer
from mtls_hf.errors import MTLSError
from mtls_hf.files import PathLike, check_is_empty, display_name
from mtls_hf.garbage import collector_paused
from mtls_hf.heads.base import Head
from mtls_hf.heads.several import note_uncalibrated
from mtls_hf.split.line_joining import Paragraph, paragraphs_of
from mtls_hf.tagger.choosing import Taggers, open_taggers
from mtls_hf.tagger.tagging import Tagger
from mtls_hf.text.document import Document


def predict(
    model: PathLike | Tagger | None = None,
    file: Sources | None = None,
    *,
    language: str | None = None,
    fast: bool = False,
    guess: bool = False,
    sentence: str | None = None,
    output: PathLike | None = None,
    format: str | None = None,
    label_column: LabelColumn = None,
    text_column: str | int | None = None,
    pretokenized: bool = False,
    lines: str | None = None,
    output_format: str | None = None,
    int8: bool | None = None,
    onnx: bool | None = None,
    workers: int = 1,
    chunk_words: int = CHUNK_WORDS,
) -> Iterator[str]:
    """Tags `file`, or the text `sentence`, with `model`, and yields the output a sentence at a time.

    Without a `model` it takes the ready model, or with `fast` the small one. A model of several languages tells each
    file's `language` unless it is given, and refuses one in which it would be mostly wrong unless it is to `guess`.
    `file` is a file, a folder, a list of those, or `None` for standard input. `format` and `label_column` say how to
    read them. Of XML, HTML and Word files the text is read, and of a table with a text in each row the `text_column`,
    by its name or number. `output` is a new file such as `story.conllu`, or a new folder that gets a file for each.
    With it, all is written before the call returns, and it yields the paths.
    Plain text gives `word<TAB>tag` lines, and a labelled file comes back with only the tagger's fields changed.
    `output_format` may be `"conllu"`, the default for documents and for several texts or fields, or `"jsonl"`.
    With `pretokenized`, whitespace separates the words of a text. `lines` says whether each line ends a sentence
    (`"sentences"`) or not (`"wrapped"`). About `chunk_words` words are tagged at a time.
    On a CPU a checkpoint runs in ONNX Runtime, unless `onnx` is `False`. There `int8` says whether it computes in 8-bit
    integers. By default the ready models do, and new ones from `finetune` that have no backbone or a frozen LaBSE.
    If it has no backbone, `workers` processes share a long plain text.
    """
    if workers < 1:
        raise MTLSError(f"--workers must be 1 or more, not {workers}.")
    if int8 and onnx is False:
        raise MTLSError("--int8 runs in ONNX Runtime, so it cannot go with --no-onnx.")
    if sentence is not None and (file is not None or not sentence.strip()):
        raise MTLSError("--sentence takes some text, in place of a file.")
    folder, target = (Path(output), None) if output is not None and _is_folder(output) else (None, output)
    if folder and file is None:
        raise MTLSError("this text has no name for a file in a folder. Give --output one, such as tagged.conllu.")
    if folder:
        check_is_empty(folder)
    check_are_new(target)
    output_formats.asked_format(output_format, target)
    reading, corpus = Reading(format, label_column, pretokenized, lines, text_column), Corpus(file)
    taggers = open_taggers(model, language=language, fast=fast, guess=guess, int8=int8, onnx=onnx)
    output_formats.check_labels(taggers.heads)
    job = _Job(taggers, reading, sentence, output_format, target, workers, chunk_words)
    if folder:
        paths = list(corpus.each(lambda one: [job.write_into(folder, one)]))
    else:
        texts = corpus.each(job.alone if corpus.is_one_file else job.among_others)
        if target is None:
            return _checked(texts, corpus)
        paths = [write_new(target, texts)]
    corpus.check()
    return map(str, paths)


def _is_folder(output: PathLike) -> bool:
    is_named_as_file = named_format(output, None) or Path(output).suffix.lower() in (".txt", ".conll")
    if is_named_as_file and Path(output).suffix.lower() == ".gz":
        raise MTLSError("predict does not pack its output. Leave .gz out of the name.")
    return not is_named_as_file or Path(output).is_dir() or os.fspath(output).endswith(("/", os.sep))


def _checked(texts: Iterator[str], corpus: Corpus) -> Iterator[str]:
    yield from texts
    corpus.check()


@dataclass
class _Job:
    taggers: Taggers
    reading: Reading
    sentence: str | None
    output_format: str | None
    target: PathLike | None  # the one file for all the output
    workers: int
    chunk_words: int
    has_shown_scores = False

    def alone(self, file: CorpusFile) -> Iterator[str]:
        return self._tagged(file.path, "")[1]

    def among_others(self, file: CorpusFile) -> Iterator[str]:
        """It ends its last sentence, even at a bad line, so that the next file's words do not run on from it."""
        extension, texts = self._tagged(file.path, file.name)
        needed, end = 1 if named_format(f"_{extension}", None) == "jsonl" else 2, "\n\n"
        failure = None
        try:
            for text in texts:
                end = (end + text)[-8:]
                yield text
        except MTLSError as error:
            failure = error
        if missing := "\n" * (needed - end[len(end.rstrip()) :].count("\n")):
            yield missing
        if failure:
            raise failure

    def write_into(self, folder: Path, file: CorpusFile) -> Path:
        extension, texts = self._tagged(file.path, file.name)
        (parent := folder / file.place.parent).mkdir(parents=True, exist_ok=True)
        return write_new(parent / fitting_name(file.place.name, extension), texts)

    def _tagged(self, path: Path | None, name: str) -> tuple[str, Iterator[str]]:
        """The extension that suits the output, and its text."""
        characters, reading = self.taggers.characters, self.reading
        items = (
            paragraphs_of(self.sentence, characters, reading.line_kind)
            if self.sentence
            else reading.items(path, characters, self.taggers.heads)
        )
        chunks = in_chunks(items, self.chunk_words)
        chunks = chain([first := next(chunks)], chunks)
        tagger = self.taggers.for_text(partial(text_of, first), "the text" if path is None else display_name(path))
        heads, own = tagger.heads, _own_extension(path) if isinstance(first[0], Block) else None
        chosen = self._format(first[0], own, name, heads)
        writer = output_formats.make_writer(chosen, heads, characters, reading.label_column, name, tagger.origin)
        extension = own if own is not None and chosen == "columns" else writer.extension
        output_formats.check_suits(self.target, extension)
        if writer.shows_scores and not self.has_shown_scores:
            note_uncalibrated(heads)
            self.has_shown_scores = True
        if own is not None:
            return extension, chain.from_iterable(map(partial(_blocks, tagger, writer), chunks))
        workers = self.workers if tagger.network.is_small else 1
        drafts = in_order(partial(_drafts, tagger, reading, writer), chunks, workers, lambda chunk: chunk[-1].pauses)
        return extension, map(writer.finished, chain.from_iterable(drafts))

    def _format(self, first: Block | Paragraph, own_extension: str | None, name: str, heads: list[Head]) -> str:
        if self.target and own_extension == Path(self.target).suffix:
            return self.output_format or "columns"
        if asked := output_formats.asked_format(self.output_format, self.target):
            return asked
        if isinstance(first, Paragraph) and (first.record or name or first.is_cited):
            return "jsonl" if first.record else "conllu"
        return "columns" if output_formats.is_one_tag(heads) else "conllu"


@collector_paused()
def _blocks(tagger: Tagger, writer: Writer, blocks: list[Block]) -> Iterator[str]:
    (document,) = tagger.fill([Document.of_words(block.words for block in blocks)], writer.shows_scores)
    return writer.blocks(blocks, document)


@collector_paused()
def _drafts(tagger: Tagger, reading: Reading, writer: Writer, paragraphs: list[Paragraph]) -> list[Draft]:
    documents = tagger.fill(reading.split(paragraphs, tagger.splitter), writer.shows_scores)
    return list(chain.from_iterable(map(writer.drafts, paragraphs, documents)))


def _own_extension(file: Path | None) -> str:
    return ".jsonl" if file and is_dataset_file(file) else Path(Path(file or "").name.removesuffix(".gz")).suffix
