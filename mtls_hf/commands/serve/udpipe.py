"""`/process` of UDPipe's REST protocol."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import chain

from mtls_hf.commands.serve.models import PARSER, TAGGER, TOKENIZER, Models, step_of
from mtls_hf.commands.serve.parameters import Call, read_parameters
from mtls_hf.commands.serve.udpipe_input import read_input
from mtls_hf.commands.serve.udpipe_output import CONLLU, UDPipeWriter, check_format, words_only
from mtls_hf.data.plain_text import CHUNK_WORDS, in_chunks, text_of
from mtls_hf.data.surface import surface_of
from mtls_hf.data.writing.output_formats import make_writer
from mtls_hf.errors import MTLSError, quoted
from mtls_hf.heads.base import Head
from mtls_hf.text.document import Document
from mtls_hf.text.sentence import Sentence

_ABOUT_AN_OPTION = re.compile(r" For another format, give --format\.$")
_NEW_PARAGRAPH = re.compile(r"#\s*new(par|doc)\b")


def process(models: Models, call: Call) -> dict[str, object]:
    parameters = read_parameters(call)
    check_format(output := parameters.get("output") or "conllu")
    job = Job(models, parameters)
    heads = [head for head in job.tagger.heads if step_of(head.name) in parameters]
    name = models.model_name(job.tagger.language)
    for step in (TAGGER, PARSER):
        if step in parameters and not any(step_of(head.name) == step for head in heads):
            raise MTLSError(f"the model {quoted(name)} has no {step}. Leave that parameter out.")
    texts = (text for text, _ in job.conllu(heads)) if output in CONLLU else words_only(job.sentences(), output)
    return {"model": name, "acknowledgements": models.sources(job.tagger), "result": "".join(texts)}


class Job:
    """A request's data with the tagger for it. It is read once, a chunk at a time, which bounds memory."""

    def __init__(self, models: Models, parameters: Mapping[str, str]) -> None:
        if "data" not in parameters:
            raise MTLSError("the parameter `data` is missing. It holds the text.")
        format = f"{TOKENIZER}={parameters[TOKENIZER]}" if TOKENIZER in parameters else parameters.get("input")
        self._models, self._data, self._characters = models, parameters["data"], models.taggers.characters
        self._input = read_input(self._data, format or "conllu", models.taggers)
        chunks = in_chunks(self._input.items, CHUNK_WORDS)
        try:
            first = next(chunks, [])
        except MTLSError as error:
            hint = "" if format else f" For raw text, add the parameter `{TOKENIZER}`."
            raise MTLSError(_ABOUT_AN_OPTION.sub("", str(error)) + hint) from error
        self._chunks = chain([first] if first else [], chunks)
        self.tagger = models.pick(parameters.get("model"), partial(text_of, first))

    def conllu(self, heads: Sequence[Head]) -> Iterator[tuple[str, Document]]:
        """With the fields of these `heads`. Each part of it comes with its sentences."""
        fields = make_writer("conllu", heads, self._characters, None).fields
        writer = UDPipeWriter(fields, self._characters, origin=self.tagger.origin if heads else "")
        writer.keeps_spaces, writer.has_ranges = self._input.keeps_spaces, self._input.has_ranges
        for chunk in self._chunks:
            if self._input.split:
                documents = self._filled(self._input.split(chunk, self.tagger.splitter), heads)
                for paragraph, document in zip(chunk, documents, strict=True):
                    opening = "# newdoc\n" if document and not writer.count else ""
                    yield opening + "".join(map(writer.finished, writer.drafts(paragraph, document))), document
            elif heads:
                (document,) = self._filled([Document.of_words(block.words for block in chunk)], heads)
                yield "".join(writer.blocks(chunk, document)), document
        if not (self._input.split or heads):  # it has only been checked
            yield self._data, Document()

    def sentences(self) -> Iterator[Sentence]:
        """Without labels."""
        for chunk in self._chunks:
            if not self._input.split:
                for block in (block for block in chunk if block.words):
                    is_new = any(map(_NEW_PARAGRAPH.match, block.comments))
                    yield Sentence(block.words, [], block.surface, starts_paragraph=is_new)
                continue
            for paragraph, document in zip(chunk, self._input.split(chunk, self.tagger.splitter), strict=True):
                for number, sentence in enumerate(document):
                    sentence.surface = surface_of(document.text, sentence.tokens)
                    sentence.starts_paragraph = paragraph.is_new and number == 0
                    yield sentence

    def _filled(self, documents: list[Document], heads: Sequence[Head]) -> list[Document]:
        columns = [column for head in heads for column in head.columns]
        for sentence in chain.from_iterable(self._models.fill(self.tagger, documents) if heads else ()):
            sentence.fields = {column: sentence.fields[column] for column in columns}
        return documents
