"""Tells the comments and the markup of a file with one word a line from words such as `#` and `<unk>`."""

import re
from collections import Counter
from collections.abc import Callable, Sequence

from mtls_hf.data.blocks import OtherRow
from mtls_hf.data.detect.names import is_entity_tag, looks_like_tag
from mtls_hf.data.lines import BYTE_ORDER_MARK, METADATA, Line

_COMMENT = re.compile(r"#+(\s+\S|\w[\w.]* ?=)")
_DOCUMENT_START = re.compile(r'-DOCSTART-(\s|$)|"-DOCSTART-"')
_NUMBER = re.compile(r"\W*\d[\W\d]*")  # or a date
_PADDING = r'[\s,;"]*+'  # the quotes and empty cells that a spreadsheet adds
_MARKUP = re.compile(rf"{_PADDING}<(?P<closing>[/?!])?(?P<name>[A-Za-z-][\w:.-]*+)(?P<rest>( [^<>\t]*|/)?)>{_PADDING}")
_SENTENCE_ENDERS = frozenset("s sent sentence seg u p par paragraph div head doc document text corpus".split())


def is_content(line: Line) -> bool:
    return not line.is_blank and not _DOCUMENT_START.match(line.text)


def is_comment(line: Line) -> bool:
    # Files joined with `cat` have byte-order marks in the middle.
    return line.text.lstrip(BYTE_ORDER_MARK + " ").startswith("#")


def is_iob2_comment(line: Line) -> bool:
    """In a file without word numbers, `#` and a tag is a word."""
    if not is_comment(line):
        return False
    cells = line.text.split()
    return not (any(map(is_entity_tag, cells[1:])) and ("\t" in line.text or len(cells) == 2))


def may_be_remark(line: Line) -> bool:
    return bool(_COMMENT.match(line.text) or _MARKUP.fullmatch(line.text))


def without_remarks(lines: Sequence[Line]) -> list[Line]:
    """The lines that are surely rows, to judge a file's layout by. All the lines, if there are none."""
    rows = [line for line in lines if not may_be_remark(line)]
    return rows if any(not line.is_blank for line in rows) else list(lines)


class Remarks:
    """A line is a remark only if it cannot be a row like those of `sample`, nor one that has lost its tag."""

    def __init__(self, sample: Sequence[Line], split: Callable[[str], list[str]], iob2: bool = False) -> None:
        rows = [split(line.text) for line in without_remarks(sample) if not line.is_blank]
        self._split, self._iob2 = split, iob2
        self._width = max(Counter(map(len, rows)).items(), key=lambda item: item[1], default=(0, 0))[0]
        # Empty cells may follow the last column.
        self._filled = max((at for row in rows for at, cell in enumerate(row, 1) if cell.strip(' "')), default=1)
        self._tags = {row[: self._filled][-1].strip() for row in rows if len(row[: self._filled]) > 1} - {""}
        self._cells = self._tags | set(filter(looks_like_tag, {cell.strip() for row in rows for cell in row[1:]}))
        self._are_tags_capitals = bool(self._tags) and all(tag == tag.upper() for tag in self._tags)
        self._are_numbered = self._width > 2 and all(row[0].strip('" ').isdecimal() for row in rows)
        elements = filter(None, (_MARKUP.fullmatch(line.text) for line in sample))
        self._closed_elements = {element["name"] for element in elements if element["closing"]}

    def row(self, line: Line, *, is_in_sentence: bool) -> OtherRow | None:
        """`None` for a line that holds a word. Comments stand before a sentence, and markup anywhere."""
        if "#" not in line.text and "<" not in line.text:
            return None
        if self._iob2 and is_iob2_comment(line):
            return OtherRow(line, is_comment=True)
        if element := _MARKUP.fullmatch(line.text):
            ends_sentence = element["name"].lower() in _SENTENCE_ENDERS
            is_markup = ends_sentence or element["closing"] or element["rest"]
            return OtherRow(line, ends_sentence) if is_markup or element["name"] in self._closed_elements else None
        return OtherRow(line, is_comment=True) if not is_in_sentence and self._is_comment(line.text) else None

    def _is_comment(self, text: str) -> bool:
        if METADATA.match(text):
            return True
        if not _COMMENT.match(text):
            return False
        if self._are_numbered:
            return True
        cells = self._split(text)
        if len(cells) != self._width:
            return not self._cells.intersection(text.split()[1:2])
        tag = cells[: max(2, self._filled)][-1].strip()
        if tag in self._tags or looks_like_tag(tag):
            return False
        if "=" in (tag or text) and not any("=" in known for known in self._tags):
            return True
        is_number = bool(_NUMBER.fullmatch(tag)) and not any(map(_NUMBER.fullmatch, self._tags))
        return self._are_tags_capitals and (tag != tag.upper() or is_number)
