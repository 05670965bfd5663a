"""One sentence of a CoNLL-U file, open to change. What is not changed is written back as it was."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

from mtls_hf.data.checking import MARK, MODEL_LABELLED, Marks, checksum_of
from mtls_hf.data.formats.misc import attribute_columns, has_space_after, with_attribute
from mtls_hf.data.lines import BYTE_ORDER_MARK
from mtls_hf.data.surface import written_text
from mtls_hf.errors import MTLSError, quoted
from mtls_hf.text.entity_tags import OUTSIDE, are_entity_tags, spelling
from mtls_hf.text.fields import CONLLU_COLUMNS, USUAL_FIELDS, columns_of
from mtls_hf.text.sentence import NO_VALUE, SurfaceToken

ID, FORM, LEMMA, UPOS, XPOS, FEATS, HEAD, DEPREL, DEPS, MISC = range(len(CONLLU_COLUMNS))
_RANGE, _EMPTY_NODE = re.compile(r"([0-9]{1,9})-([0-9]{1,9})"), re.compile(r"[0-9]+\.[0-9]+")
_LINE = re.compile(r"[^\n]*\n|[^\n]+")

Row = list[str]


class LineError(MTLSError):
    """`line` counts from the sentence's first, which is 0."""

    def __init__(self, line: int, problem: str) -> None:
        super().__init__(problem)
        self.line = line


@dataclass
class Entry:
    comments: list[str]  # with any blank lines among them
    rows: list[Row]  # of words, multiword tokens and empty nodes
    ending: str = "\n"
    before: str = ""  # a byte-order mark
    after: str = "\n\n"  # all that follows the last row

    @classmethod
    def parse(cls, text: str) -> Self:
        before = BYTE_ORDER_MARK * text.startswith(BYTE_ORDER_MARK)
        raw = _LINE.findall(text, len(before))
        lines = [line.rstrip("\r\n") for line in raw]
        places = [number for number, line in enumerate(lines) if line.strip() and not line.lstrip().startswith("#")]
        if not places:
            raise LineError(0, "there are no words here.")
        first, last = places[0], places[-1]
        rows = [line.split("\t") for line in lines[first : last + 1]]
        _check_rows(rows, first)
        after = raw[last][len(lines[last]) :] + "".join(raw[last + 1 :])
        return cls(lines[:first], rows, raw[0][len(lines[0]) :] or "\n", before, after)

    def __str__(self) -> str:
        return self.before + self.ending.join([*self.comments, *map("\t".join, self.rows)]) + self.after

    @property
    def words(self) -> list[Row]:
        return [row for row in self.rows if row[ID].isdecimal()]

    @property
    def forms(self) -> list[str]:
        return [row[FORM] for row in self.words]

    @property
    def tokens(self) -> list[tuple[Row, list[Row]]]:
        """Each token's row with those of its words. A token of one word has one row for both."""
        tokens, words, done = [], self.words, 0
        for row in self.rows:
            if (span := _RANGE.fullmatch(row[ID])) or row[ID] == str(done + 1):
                tokens.append((row, words[done : (done := int(span[2]) if span else done + 1)]))
        return tokens

    @property
    def surface(self) -> list[SurfaceToken]:
        return [SurfaceToken(row[FORM], len(words), has_space_after(row[MISC])) for row, words in self.tokens]

    @property
    def text(self) -> str:
        return written_text(self.surface)

    def values(self, column: str) -> list[str]:
        """Of a column or of an attribute of MISC, with `""` for none."""
        if column not in CONLLU_COLUMNS:
            cells = [row[MISC] for row in self.words]
            return attribute_columns(cells).get(column) or [""] * len(cells)
        index = CONLLU_COLUMNS.index(column)
        return ["" if (cell := row[index].strip()) == NO_VALUE else cell for row in self.words]

    def set_values(self, column: str, values: Iterable[str]) -> None:
        for row, value in zip(self.words, values, strict=True):
            set_value(row, column, value)

    def has(self, field: str) -> bool:
        return any(any(self.values(column)) for column in columns_of(field))

    def filled_fields(self) -> list[str]:
        """Of the attributes, those that hold names."""
        attributes = attribute_columns([row[MISC] for row in self.words]).items()
        names = [name for name, tags in attributes if _are_names(tags)]
        return [*filter(self.has, USUAL_FIELDS), *names]

    def comment(self, key: str) -> str | None:
        return next((found[1].strip() for line in self.comments if (found := _keyed(key).match(line))), None)

    def set_comment(self, key: str, value: str) -> None:
        """Only one that it has."""
        self.comments = [f"# {key} = {value}" if _keyed(key).match(line) else line for line in self.comments]

    @property
    def marks(self) -> Marks:
        return Marks.of(self.comments)

    def set_marks(self, marks: Marks) -> None:
        others = [line for line in self.comments if not MARK.match(line)]
        self.comments = [line for line in others if marks.is_model_labelled or not line.startswith(MODEL_LABELLED)]
        self.comments += marks.comments

    def credit(self, origin: str) -> None:
        """Says which model its labels are by."""
        own = [line for line in self.comments if not line.startswith(MODEL_LABELLED)]
        self.comments = [*own, f"{MODEL_LABELLED}, by {origin}"]

    @property
    def checksum(self) -> str:
        return checksum_of(dict(zip(CONLLU_COLUMNS, zip(*self.words, strict=False), strict=False)))

    @property
    def is_unchanged(self) -> bool:
        """Since a model wrote it."""
        return bool(recorded := self.marks.checksum) and recorded == self.checksum


def new_row(identifier: str, form: str, misc: str = NO_VALUE) -> Row:
    return [identifier, form, *NO_VALUE * (MISC - LEMMA), misc]


def set_value(row: Row, column: str, value: str) -> None:
    if column in CONLLU_COLUMNS:
        row[CONLLU_COLUMNS.index(column)] = value or NO_VALUE
    elif value:
        row[MISC] = with_attribute(row[MISC], column, value)
    else:
        row[MISC] = as_cell(item for item in items_of(row[MISC]) if item.partition("=")[0] != column)


def items_of(cell: str) -> list[str]:
    return [] if cell.strip() in ("", NO_VALUE) else cell.strip().split("|")


def as_cell(items: Iterable[str]) -> str:
    return "|".join(items) or NO_VALUE


def _are_names(tags: list[str]) -> bool:
    return {*tags} == {OUTSIDE} or (are_entity_tags(tags) and (OUTSIDE in tags or "B-X" in map(spelling, tags)))


def _keyed(key: str) -> re.Pattern[str]:
    return re.compile(rf"#\s*{key}\s*=(.*)")


def _check_rows(rows: Sequence[Row], first_line: int) -> None:
    words = covered = 0
    for line, row in enumerate(rows, first_line):
        if len(row) < len(CONLLU_COLUMNS) or "".join(row[len(CONLLU_COLUMNS) :]).strip():
            found = "1 column" if len(row) == 1 else f"{len(row)} columns"
            raise LineError(line, f"{found}, but CoNLL-U has 10 separated by tabs.")
        if row[ID] == str(words + 1):
            words += 1
        elif (span := _RANGE.fullmatch(row[ID])) and covered <= words == int(span[1]) - 1 < int(span[2]):
            covered = int(span[2])
        elif not _EMPTY_NODE.fullmatch(row[ID]):
            raise LineError(line, f"{quoted(row[ID])} where word {words + 1} should be. Is a line missing?")
    if words < max(covered, 1):
        raise LineError(first_line + len(rows) - 1, f"the sentence ends before its word {max(covered, 1)}.")
