"""What a caller wants from a file: the columns that are read, or that are written."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

from mtls_hf.data.detect.names import LabelColumn
from mtls_hf.errors import MTLSError
from mtls_hf.heads.base import Head
from mtls_hf.split.splitter import Splitter
from mtls_hf.text.fields import ALL, ENTITY_ATTRIBUTE, USUAL_FIELDS, Field, columns_of


@dataclass(frozen=True)
class Request:
    column: LabelColumn = None  # as the user gave it
    heads: Sequence[Head] = ()  # a model's
    fields: Sequence[str] = ()  # to read besides
    is_written: bool = False  # a file that lacks a field then gains it
    splitter: Splitter | None = None  # for spans over text
    is_piped: bool = False  # only the first sentence can then be looked at

    def __post_init__(self) -> None:
        if self.column is not None and self.fields:
            raise MTLSError("--label-column picks one column and --fields several. Give only one of them.")
        if self.column is not None and len(self.wanted) > 1:
            raise MTLSError(
                "--label-column picks one column, and this model has several, so it has no use. Leave it out."
            )

    @property
    def head_names(self) -> list[str]:
        """As `--fields` takes them. Among other fields, a tagger's name for its own, such as `tag`, says too little."""
        if self.fields and sum(len(head.columns) for head in self.heads) == 1:
            return [self.heads[0].field.conllu_name]
        return [head.name for head in self.heads]

    @cached_property
    def wanted(self) -> dict[str, Collection[str]]:
        """The names of the columns in `Sentence.fields`, each with its labels if they are known."""
        own: dict[str, Collection[str]] = {
            column: head.labels
            for head, name in zip(self.heads, self.head_names, strict=True)
            for column in (head.columns if name == head.name else [name])
        }
        names = (name for one in self.fields for name in ((*USUAL_FIELDS, ENTITY_ATTRIBUTE) if one == ALL else [one]))
        return own | {column: () for name in names for column in columns_of(name) if column not in own} or {"tag": ()}

    @property
    def is_for_tags(self) -> bool:
        """One field of tags may stand in any column. Lemmas, trees and several fields need their own."""
        return self.column is not None or (not self.fields and [head.is_tag for head in self.heads] in ([], [True]))

    @property
    def field(self) -> Field | None:
        """That of a model of one field of tags."""
        return self.heads[0].field if self.heads and self.is_for_tags else None

    @property
    def labels(self) -> Collection[str]:
        """Those that will be written in that field, if known."""
        return self.heads[0].labels if self.heads and self.is_written else ()
