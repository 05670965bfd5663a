"""UDPipe's output formats: `conllu` with its tokenizer's options, and those that hold only words."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from mtls_hf.commands.serve.udpipe_input import INNER_SPACE, named_options
from mtls_hf.data.surface import written_text
from mtls_hf.data.writing.as_conllu import ConlluWriter, Spacing
from mtls_hf.data.writing.writer import Draft
from mtls_hf.errors import MTLSError, quoted
from mtls_hf.split.line_joining import Paragraph
from mtls_hf.text.document import Document
from mtls_hf.text.sentence import Sentence
from mtls_hf.text.word_boundaries import Token

CONLLU = ("conllu", "conllu=v2")
_WORDS_ONLY: dict[str, Callable[[Sentence], str]] = {
    "horizontal": lambda sentence: " ".join(INNER_SPACE.join(word.split()) for word in sentence.words) + "\n",
    "vertical": lambda sentence: "".join(" ".join(word.split()) + "\n" for word in sentence.words) + "\n",
    "plaintext": lambda sentence: " ".join(written_text(sentence.surface).split()) + "\n",
}
_FORMATS = (
    *CONLLU,
    "horizontal",
    "horizontal=paragraphs",
    "vertical",
    "vertical=paragraphs",
    "plaintext=normalized_spaces",
)


def check_format(format: str) -> None:
    if format not in _FORMATS:
        raise MTLSError(f"there is no output format {quoted(format)}. Choose from {', '.join(_FORMATS)}.")


def words_only(sentences: Iterable[Sentence], format: str) -> Iterator[str]:
    name, options = named_options(format)
    for number, sentence in enumerate(sentences):
        is_apart = number > 0 and sentence.starts_paragraph and "paragraphs" in options
        yield "\n" * is_apart + _WORDS_ONLY[name](sentence)


@dataclass
class UDPipeWriter(ConlluWriter):
    keeps_spaces: bool = True
    has_ranges: bool = False

    def drafts(self, paragraph: Paragraph, document: Document) -> list[Draft]:
        self._paragraph = paragraph
        return super().drafts(paragraph, document)

    def split_text(
        self, text: str, tokens: Sequence[Token], *tags: Sequence[str], spacing: Spacing | None = None
    ) -> Draft:
        misc = defaultdict(dict, spacing if spacing and self.keeps_spaces else {})
        if self.has_ranges:
            for index, (start, end, _) in enumerate(self._paragraph.placed(list(tokens))):
                misc[index] = {**misc[index], "TokenRange": f"{start}:{end}"}
        return super().split_text(text, tokens, *tags, spacing=misc)
