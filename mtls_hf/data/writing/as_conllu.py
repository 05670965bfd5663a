"""Writes split text, and the sentences of other formats, as CoNLL-U."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import accumulate, islice, pairwise, repeat

from mtls_hf.data.blocks import Block, clean_tag
from mtls_hf.data.detect.names import NO_TAG, looks_like_tag
from mtls_hf.data.formats.misc import with_attribute
from mtls_hf.data.surface import surface_of, surface_tokens, written_text
from mtls_hf.text.characters import Characters, nfc
from mtls_hf.text.fields import CONLLU_COLUMNS, decide_field, plain_name
from mtls_hf.text.sentence import Sentence, SurfaceToken
from mtls_hf.text.word_boundaries import Token, Word

_WHITESPACE, _BREAK = re.compile(r"\s+"), re.compile(r"[\t\r\n]")
_SPACE_NAMES = {" ": r"\s", "\t": r"\t", "\n": r"\n"}
_SENTENCE_ID, _TEXT = (re.compile(rf"#\s*{key}\s*=\s*(.*)") for key in ("sent_id", "text"))


class ConlluWriter:
    """Numbers the sentences, and puts their tags in `fields`: columns, or else attributes of MISC.

    `tags` have a value for each word in each of those. Words and text are in NFC, as the format asks.
    """

    def __init__(self, fields: Sequence[str], characters: Characters, document: str | None = None) -> None:
        self._fields, self._document = fields, document
        self._characters, self._sentences = characters, 0
        self._fields_of_columns: dict[str | int, str] = {}

    def split_text(
        self, text: str, tokens: Sequence[Token], *tags: Sequence[str], spaces: Mapping[int, str] | None = None
    ) -> str:
        """One sentence of `Splitter.sentences(text)`, not `numbered` yet. `spaces` has odd whitespace, by token."""
        words = [word.text for token in tokens for word in token.words]
        fields = dict(zip(self._fields, tags, strict=True))
        return self._sentence(
            text[tokens[0].start : tokens[-1].end], surface_of(text, tokens), words, fields, spaces or {}
        )

    def place_columns(self, blocks: Sequence[Block]) -> None:
        """Finds a field for each column that is new in these blocks, so that none is lost."""
        counts: dict[str | int, Counter[str]] = {}
        for block in blocks:
            for key, cells in block.read_columns().items():
                if key != block.tag_column and key not in self._fields_of_columns:
                    counts.setdefault(key, Counter()).update(tag for tag in map(clean_tag, cells) if tag not in NO_TAG)
        for key, tags in counts.items():
            if tags:
                taken = {plain_name(name) for name in ("id", "form", *self._fields, *self._fields_of_columns.values())}
                name = decide_field(tags, key if isinstance(key, str) else None).conllu_name
                is_guess = isinstance(key, int) and name == "xpos"
                if plain_name(name) in taken or (is_guess and 2 * sum(map(looks_like_tag, tags)) < len(tags)):
                    name = f"Column{key}" if isinstance(key, int) else f"Column_{key}"
                self._fields_of_columns[key] = name

    def block(self, block: Block, *tags: Sequence[str]) -> str:
        """A sentence of another format, with its comments and the columns that `place_columns` has seen."""
        if not block.words:
            return ""
        columns = block.read_columns()
        fields: dict[str, Sequence[str]] = {
            name: columns[key] for key, name in self._fields_of_columns.items() if key in columns
        }
        surface = _surface(block, self._characters)
        text = written_text(surface)
        comments = [comment.strip() for comment in block.comments if not _TEXT.match(comment)]
        fields |= zip(self._fields, tags, strict=True)
        return self.numbered(self._sentence(text, surface, block.words, fields, {}), comments)

    def numbered(self, sentence: str, comments: Sequence[str] = (), starts_paragraph: bool = False) -> str:
        """With these comments, and the next ID unless one of them is an ID."""
        is_new = self._document and not self._sentences and not any("newdoc" in comment for comment in comments)
        marks = [f"# newdoc id = {self._document}"] * bool(is_new) + ["# newpar"] * starts_paragraph
        if self._document:  # the file's own IDs may recur in another
            comments = [_SENTENCE_ID.sub(r"# orig_id = \1", comment) for comment in comments]
        sentence_id = f"# sent_id = {self.next_identifier()}"
        return "\n".join(
            [*marks, *comments, *([] if any(map(_SENTENCE_ID.match, comments)) else [sentence_id]), sentence]
        )

    def next_identifier(self) -> str:
        self._sentences += 1
        return f"{self._document}-{self._sentences}" if self._document else str(self._sentences)

    def _sentence(
        self,
        text: str,
        surface: Sequence[SurfaceToken],
        words: Sequence[str],
        fields: Mapping[str, Sequence[str]],
        spaces: Mapping[int, str],
    ) -> str:
        columns = {name: ["_"] * len(words) for name in CONLLU_COLUMNS}
        columns |= {"id": list(map(str, range(1, len(words) + 1))), "form": list(map(_form, words))}
        # MISC as a whole comes first, since attributes are added to it.
        for name, values in sorted(fields.items(), key=lambda item: item[0] != "misc"):
            column = name if name in columns else "misc"
            columns[column] = list(map(_with_value, columns[column], repeat(name), values))
        ranges, misc, start = {}, columns["misc"], 0
        for index, (form, size, space_after) in enumerate(surface):
            cell = "_" if size != 1 else misc[start]
            if not space_after:
                cell = _with_value(cell, "SpaceAfter", "No")
            if spaces:
                cell = _with_spaces(cell, "SpacesBefore", spaces.get(-1) if index == 0 else None)
                cell = _with_spaces(cell, "SpacesAfter", spaces.get(index))
            if size > 1:
                ranges[start] = "\t".join([f"{start + 1}-{start + size}", _form(form), *"_" * 7, cell])
            elif size:
                misc[start] = cell
            start += size
        rows = list(map("\t".join, zip(*columns.values(), strict=True)))
        for start, line in ranges.items():
            rows[start] = f"{line}\n{rows[start]}"
        return "\n".join([f"# text = {_one_line(text)}", *rows, "\n"])


def block_text(block: Block, characters: Characters) -> tuple[str, list[Token]]:
    """A labelled sentence as it was written, and where its tokens lie in that."""
    text, tokens, words = "", [], iter(block.words)
    for form, size, space_after in block.surface or _surface(block, characters):
        start, own = len(text), list(islice(words, size))
        edges = list(accumulate(map(len, own), initial=start))
        spans = pairwise(edges) if "".join(own) == form else repeat((start, start + len(form)))
        tokens.append(
            Token(start, start + len(form), tuple(Word(w, *span) for w, span in zip(own, spans, strict=False)))
        )
        text += form + " " * space_after
    return text[: tokens[-1].end], tokens


def _surface(block: Block, characters: Characters) -> list[SurfaceToken]:
    text = next((found[1] for found in map(_TEXT.match, block.comments) if found), "")
    return _spaced_as(text, block.words) or surface_tokens(Sentence(block.words, []), characters)


def _with_spaces(cell: str, name: str, spaces: str | None) -> str:
    if spaces is None:
        return cell
    spelt = "".join(_SPACE_NAMES.get(space, f"\\u{ord(space):04X}") for space in re.sub(r"\r+\n?", "\n", spaces))
    return f"{name}={spelt}" if cell == "_" else f"{cell}|{name}={spelt}"


def _spaced_as(text: str, words: Sequence[str]) -> list[SurfaceToken]:
    """Nothing if the words do not make up the text."""
    tokens, position = [], 0
    for word in words:
        if not text.startswith(word, position):
            return []
        position += len(word)
        space = _WHITESPACE.match(text, position)
        tokens.append(SurfaceToken(word, space_after=bool(space) or position == len(text)))
        position = space.end() if space else position
    return tokens


@lru_cache(maxsize=2**14)
def _with_value(cell: str, name: str, value: str) -> str:
    """The cell of that column, or else MISC with that attribute."""
    value = _BREAK.sub(" ", value.strip())
    if value in NO_TAG and not (name == "lemma" and value):
        return cell
    return value if name in CONLLU_COLUMNS else with_attribute(cell, name, value)


@lru_cache(maxsize=2**14)
def _form(word: str) -> str:
    return _one_line(word) or "_"


def _one_line(text: str) -> str:
    return _WHITESPACE.sub(" ", nfc(text))
