"""Writes split text, and the sentences of other formats, as CoNLL-U."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import accumulate, islice, pairwise, repeat

from mtls_hf.data.blocks import Block, clean_tag
from mtls_hf.data.detect.names import NO_TAG, looks_like_tag
from mtls_hf.data.formats.misc import with_attribute
from mtls_hf.data.surface import surface_of, surface_tokens, written_text
from mtls_hf.data.writing.writer import Draft, Writer, citation
from mtls_hf.split.line_joining import Paragraph
from mtls_hf.text.characters import Characters, nfc
from mtls_hf.text.document import Document
from mtls_hf.text.fields import CONLLU_COLUMNS, decide_field, plain_name
from mtls_hf.text.sentence import Sentence, SurfaceToken
from mtls_hf.text.word_boundaries import Token, Word

_WHITESPACE, _BREAK = re.compile(r"\s+"), re.compile(r"[\t\r\n]")
_ODD_SPACE, _TO_ESCAPE = re.compile(r"\s\s|[^\S ]"), re.compile(r"[\s|\\]")
_ESCAPES = {" ": r"\s", "\t": r"\t", "\r": r"\r", "\n": r"\n", "|": r"\p", "\\": r"\\"}
_SENTENCE_ID, _TEXT = (re.compile(rf"#\s*{key}\s*=\s*(.*)") for key in ("sent_id", "text"))

Spacing = Mapping[int, Mapping[str, str]]  # for some tokens, the attributes of MISC that give the text back


@dataclass
class ConlluWriter(Writer):
    """All that it writes is in NFC, as the format asks."""

    extension = ".conllu"

    _fields_of_columns: dict[str | int, str] = field(default_factory=dict)

    def drafts(self, paragraph: Paragraph, document: Document) -> list[Draft]:
        drafts: list[Draft] = []
        comments = citation(paragraph)
        for sentence in document:
            spacing = _spacing(paragraph, sentence.tokens, is_first=not drafts)
            draft = self.split_text(paragraph.text, sentence.tokens, *sentence.fields.values(), spacing=spacing)
            drafts.append(Draft(draft.text, paragraph.is_new and not drafts, comments))
        return drafts

    def blocks(self, blocks: Sequence[Block], document: Document) -> Iterator[str]:
        """Another format is converted, with its comments and its other columns."""
        if blocks[0].is_conllu:
            yield from super().blocks(blocks, document)
            return
        self._place_columns(blocks)
        for block, sentence in zip(blocks, document, strict=True):
            if block.words:
                columns, surface = block.read_columns(), _surface(block, self.characters)
                fields = {name: columns[key] for key, name in self._fields_of_columns.items() if key in columns}
                fields |= zip(self.fields, sentence.fields.values(), strict=True)
                comments = [comment.strip() for comment in block.comments if not _TEXT.match(comment)]
                yield self.finished(_sentence(written_text(surface), surface, block.words, fields, {}), comments)

    def finished(self, draft: Draft, comments: Sequence[str] = (), identifier: str | None = None) -> str:
        is_new = self.name and not self.count and not any("newdoc" in comment for comment in comments)
        marks = [f"# newdoc id = {self.name}"] * bool(is_new) + ["# newpar"] * draft.starts_paragraph
        if self.name:  # the file's own IDs may recur in another
            comments = [_SENTENCE_ID.sub(r"# orig_id = \1", comment) for comment in comments]
        own = f"# sent_id = {identifier or self._next_identifier()}"
        added = [] if any(map(_SENTENCE_ID.match, comments)) else [own]
        cited = (nfc(comment) for comment in draft.comments if comment not in comments)
        return "\n".join([*marks, *map(nfc, comments), *added, *cited, *self._marks(comments), draft.text])

    def split_text(
        self, text: str, tokens: Sequence[Token], *tags: Sequence[str], spacing: Spacing | None = None
    ) -> Draft:
        """One sentence of `text`. `tags` have each word's value in each of the fields."""
        words = [word.text for token in tokens for word in token.words]
        fields = dict(zip(self.fields, tags, strict=True))
        return _sentence(text[tokens[0].start : tokens[-1].end], surface_of(text, tokens), words, fields, spacing or {})

    def _place_columns(self, blocks: Sequence[Block]) -> None:
        """Finds a field for each column that is new in these blocks, so that none is lost."""
        counts: dict[str | int, Counter[str]] = {}
        for block in blocks:
            for key, cells in block.read_columns().items():
                if key not in block.places.values() and key not in self._fields_of_columns:
                    counts.setdefault(key, Counter()).update(tag for tag in map(clean_tag, cells) if tag not in NO_TAG)
        for key, tags in counts.items():
            if tags:
                taken = {plain_name(name) for name in ("id", "form", *self.fields, *self._fields_of_columns.values())}
                name = decide_field(tags, key if isinstance(key, str) else None).conllu_name
                is_guess = isinstance(key, int) and name == "xpos"
                if plain_name(name) in taken or (is_guess and 2 * sum(map(looks_like_tag, tags)) < len(tags)):
                    name = f"Column{key}" if isinstance(key, int) else f"Column_{key}"
                self._fields_of_columns[key] = name


def _sentence(
    text: str, surface: Sequence[SurfaceToken], words: list[str], fields: Mapping[str, Sequence[str]], spacing: Spacing
) -> Draft:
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
        if index in spacing:
            added = (f"{name}={_TO_ESCAPE.sub(_escape, value)}" for name, value in spacing[index].items())
            cell = "|".join([cell, *added]).removeprefix("_|")
        if size > 1:
            ranges[start] = "\t".join([f"{start + 1}-{start + size}", _form(form), *"_" * 7, cell])
        elif size:
            misc[start] = cell
        start += size
    rows = list(map("\t".join, zip(*columns.values(), strict=True)))
    for start, line in ranges.items():
        rows[start] = f"{line}\n{rows[start]}"
    return Draft("\n".join([f"# text = {_one_line(text)}", *rows, "\n"]))


def _spacing(paragraph: Paragraph, tokens: Sequence[Token], is_first: bool) -> Spacing:
    """Where the source has more than a plain space between two tokens, with the attributes that UDPipe uses."""
    text, source, spacing = paragraph.text, paragraph.source, defaultdict[int, dict[str, str]](dict)
    if is_first and (before := _WHITESPACE.match(source)):
        spacing[0]["SpacesBefore"] = before[0]
    is_plain = not paragraph.joints and not _ODD_SPACE.search(text, tokens[0].start, tokens[-1].end)
    for index in range(len(tokens) - 1 if is_plain else 0, len(tokens)):
        start, end = paragraph.in_source(tokens[index].start, tokens[index].end)
        if source[start:end] != text[tokens[index].start : tokens[index].end]:
            spacing[index]["SpacesInToken"] = nfc(source[start:end])
        if (after := _WHITESPACE.match(source, end)) and (after[0] != " " or after.end() == len(source)):
            spacing[index]["SpacesAfter"] = after[0]
    return spacing


def _escape(match: re.Match[str]) -> str:
    return _ESCAPES.get(match[0], f"\\u{ord(match[0]):04X}")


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
    value = _BREAK.sub(" ", nfc(value).strip())
    if value in NO_TAG and not (name == "lemma" and value):
        return cell
    return value if name in CONLLU_COLUMNS else with_attribute(cell, name, value)


@lru_cache(maxsize=2**14)
def _form(word: str) -> str:
    return _one_line(word) or "_"


def _one_line(text: str) -> str:
    return _WHITESPACE.sub(" ", nfc(text))
