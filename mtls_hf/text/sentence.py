"""What every file format yields."""

from collections.abc import Iterable, Sized
from dataclasses import dataclass, field
from itertools import accumulate, pairwise
from typing import NamedTuple, TypeVar

from mtls_hf.errors import MTLSError, quoted

UNLABELLED = ""  # the tag of a word that is only context: it has no loss and no score
NO_VALUE = "_"  # a label of its own in FEATS and XPOS

Value = TypeVar("Value")


class SurfaceToken(NamedTuple):
    """A stretch of the written text, and how many of the sentence's words it holds: Spanish `del` holds two."""

    form: str
    word_count: int = 1
    space_after: bool = True


@dataclass
class Sentence:
    words: list[str]
    tags: list[str]
    # The written form, word for word, from CoNLL-U's range lines and spacing marks. Empty in other formats.
    surface: list[SurfaceToken] = field(default_factory=list)
    # The name or number of the column that `tags` came from. None for the usual column of a file without names.
    tags_field: str | int | None = field(default=None, compare=False)
    # The file's named columns but the words and their IDs, and the attributes of MISC that this sentence has.
    # Each has a value or `UNLABELLED` for every word.
    fields: dict[str, list[str]] = field(default_factory=dict, compare=False, repr=False)
    starts_paragraph: bool = field(default=False, compare=False, repr=False)  # by CoNLL-U's `newpar` or `newdoc`
    lines: list[int] = field(default_factory=list, compare=False, repr=False)  # each word's, in its file
    is_model_labelled: bool = field(default=False, compare=False, repr=False)  # as a comment in its file says
    is_as_suggested: bool = field(default=False, compare=False, repr=False)  # unchanged since a model wrote it
    # From a tagger, on request: for each of its fields, how likely each word's value is to be right.
    scores: dict[str, list[float]] = field(default_factory=dict, compare=False, repr=False)

    def part(self, start: int, stop: int, columns: Iterable[str] = ()) -> "Sentence":
        """The words from `start` up to `stop`, with the fields in `columns`. A head outside them is unlabelled."""
        words = self.words[start:stop]
        fields = {name: self.fields[name][start:stop] for name in columns if name in self.fields}
        if "head" in fields and len(words) < len(self.words):
            renumbered = {"0": "0"} | {str(start + number): str(number) for number in range(1, len(words) + 1)}
            fields["head"] = [renumbered.get(head, UNLABELLED) for head in fields["head"]]
        return Sentence(words, self.tags[start:stop], fields=fields)


def check_tag(tag: str) -> None:
    if "\t" in tag or "".join(tag.splitlines()) != tag:
        raise MTLSError(f"the tag {quoted(tag)} holds a tab or a line break, so it cannot be written. Rename it.")


def by_sentence(values: list[Value], sentences: Iterable[Sized]) -> list[list[Value]]:
    """From one value for each word, end to end."""
    return [values[start:stop] for start, stop in pairwise(accumulate(map(len, sentences), initial=0))]
