"""Makes the file to correct from texts: split into sentences and words, and labelled by a model if there is one."""

from collections.abc import Iterator, Sequence
from itertools import chain

from mtls_hf.commands.correct.advice import Adviser, mark_as_proposed
from mtls_hf.commands.predict.corpus_files import Corpus, CorpusFile
from mtls_hf.data import Block
from mtls_hf.data.checking import WORDS, Marks
from mtls_hf.data.entry import Entry
from mtls_hf.data.lines import open_lines
from mtls_hf.data.plain_text import CHUNK_WORDS, Reading, in_chunks
from mtls_hf.data.writing.as_conllu import ConlluWriter
from mtls_hf.errors import MTLSError
from mtls_hf.render.font_archive import bundled_fonts
from mtls_hf.split.splitter import Splitter
from mtls_hf.text.document import Document


def first_draft(corpus: Corpus, reading: Reading, adviser: Adviser | None, fields: Sequence[str]) -> Iterator[str]:
    """A labelled file keeps its words and its labels."""
    splitter = adviser.tagger.splitter if adviser else Splitter(bundled_fonts().characters)

    def sentences(file: CorpusFile) -> Iterator[str]:
        writer = ConlluWriter([], splitter.characters, file.name)
        for chunk in in_chunks(reading.items(file.path, splitter.characters), CHUNK_WORDS):
            if not isinstance(chunk[0], Block):
                drafts = chain.from_iterable(map(writer.drafts, chunk, reading.split(chunk, splitter)))
                yield from proposed(list(map(Entry.parse, map(writer.finished, drafts))))
            elif any(block.is_conllu for block in chunk):
                text = "".join(line.text + line.ending for line in open_lines(file.path))
                yield text.rstrip("\r\n") + ("\r\n" if "\r\n" in text else "\n") * 2
                return
            else:
                for block in chunk:
                    block.places = {}  # no column makes way for new labels
                yield from writer.blocks(chunk, Document.of_words(block.words for block in chunk))

    def proposed(entries: list[Entry]) -> Iterator[str]:
        for entry in entries:
            entry.set_marks(Marks(unchecked=() if reading.pretokenized else (WORDS,)))
            if not adviser:
                mark_as_proposed(entry, fields)
        if adviser and entries:
            adviser.label(entries, fields)
        return map(str, entries)

    is_empty = True
    for text in corpus.each(sentences):
        is_empty = False
        yield text
    if is_empty:
        raise MTLSError("none of the files has words that can be read.")
