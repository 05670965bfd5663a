"""What the writers of all output formats have in common."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, NamedTuple

from mtls_hf.data.blocks import Block
from mtls_hf.errors import as_text
from mtls_hf.split.line_joining import Paragraph
from mtls_hf.text.characters import Characters
from mtls_hf.text.document import Document


class Draft(NamedTuple):
    """A sentence or a record that has no ID yet."""

    text: str
    starts_paragraph: bool = False
    comments: Sequence[str] = ()


def citation(paragraph: Paragraph) -> list[str]:
    """The comments that name the row or the paragraph of a document."""
    if not paragraph.is_cited:
        return []
    place = paragraph.place
    values = {"source": Path(place["file"]).name + paragraph.location.removeprefix(place["file"])}
    values |= {f"source_{key}": place[key] for key in ("id", "n") if key in place}
    return [f"# {key} = {as_text(' '.join(value.split()))}" for key, value in values.items()]


@dataclass
class Writer(ABC):
    """It writes one file's annotated text."""

    extension: ClassVar[str]
    shows_scores: ClassVar[bool] = False

    fields: Sequence[str]  # what CoNLL-U calls each of the sentences' fields: a column, or else an attribute of MISC
    characters: Characters
    name: str = ""  # of the document, which goes into its IDs
    entity_field: str | None = None
    origin: str = ""  # of the labels, if they are to be marked as model-labelled
    count: int = 0  # of the IDs so far

    @property
    def header(self) -> str:
        """What a file must begin with, for `finetune` to find all of its fields."""
        return ""

    @abstractmethod
    def drafts(self, paragraph: Paragraph, document: Document) -> list[Draft]:
        """For raw text. It changes nothing, so other processes may do it."""

    def blocks(self, blocks: Sequence[Block], document: Document) -> Iterator[str]:
        """For a labelled file, by default in its own format. The `document` has a sentence for each block."""
        return map(Block.with_fields, blocks, (sentence.fields for sentence in document))

    def finished(self, draft: Draft, comments: Sequence[str] = (), identifier: str | None = None) -> str:
        """With the `comments` and this ID or the next, where the format has room for them."""
        return draft.text

    def _next_identifier(self) -> str:
        self.count += 1
        return f"{self.name}-{self.count}" if self.name else str(self.count)
