"""What every file format yields."""

from dataclasses import dataclass, field

UNLABELLED = ""  # the tag of a word that is only context: it has no loss and no score


@dataclass(frozen=True)
class SurfaceToken:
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
    # The name or number of the column that `tags` came from, where the file tells.
    tags_field: str | int | None = field(default=None, compare=False)
