"""What every reader yields."""

from dataclasses import dataclass, field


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
