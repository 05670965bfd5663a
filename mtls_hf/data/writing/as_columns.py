"""Writes each word with its fields on a line. A labelled file keeps its own format."""

from mtls_hf.data.writing.writer import Draft, Writer, citation
from mtls_hf.split.line_joining import Paragraph
from mtls_hf.text.document import Document


class ColumnsWriter(Writer):
    extension = ".tsv"

    @property
    def header(self) -> str:
        return "\t".join(["form", *self.fields]) + "\n" if len(self.fields) > 1 else ""

    def drafts(self, paragraph: Paragraph, document: Document) -> list[Draft]:
        tables = (zip(sentence.words, *sentence.fields.values(), strict=True) for sentence in document)
        return [Draft("\n".join([*citation(paragraph), *map("\t".join, rows), "\n"])) for rows in tables]
