"""What the writers of all output formats have in common."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, NamedTuple

from mtls_hf.data.blocks import Block
from mtls_hf.data.checking import MARK, MODEL_LABELLED, Marks
from mtls_hf.errors import as_text
from mtls_hf.split.line_joining import Paragraph
from mtls_hf.text.characters import Characters
from mtls_hf.text.document import Document

_OPENING = re.compile(r"\ufeff?(\s*#[^\r\n]*)*\s*")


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
        return map(self._marked, blocks, map(Block.with_fields, blocks, (sentence.fields for sentence in document)))

    def _marks(self, comments: Sequence[str]) -> list[str]:
        is_needed = self.origin and not any(comment.startswith(MODEL_LABELLED) for comment in comments)
        return [f"{MODEL_LABELLED}, by {self.origin}"] if is_needed else []

    def _marked(self, block: Block, text: str) -> str:
        """With the mark after its own comments. What a person had checked, and is now replaced, is unchecked again."""
        if not (block.is_conllu and block.words and (opening := _OPENING.match(text))):
            return text
        comments, added, old = opening[0], self._marks(block.comments), Marks.of(block.comments)
        if old.names_fields:
            written = [{"deprel": "deps", "head": "deps"}.get(name, name) for name in self.fields]
            checked = tuple(name for name in old.checked if name not in written)
            added += old._replace(checked=checked, unchecked=tuple(dict.fromkeys([*old.unchecked, *written]))).comments
            comments = re.sub(f"{MARK.pattern}\n?", "", comments)
        ending = block.lines[0].ending or "\n"
        return comments + "".join(line + ending for line in added) + text[opening.end() :]

    def finished(self, draft: Draft, comments: Sequence[str] = (), identifier: str | None = None) -> str:
        """With the `comments` and this ID or the next, where the format has room for them."""
        return draft.text

    def _next_identifier(self) -> str:
        self.count += 1
        return f"{self.name}-{self.count}" if self.name else str(self.count)
