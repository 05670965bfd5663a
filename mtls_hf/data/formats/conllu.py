"""CoNLL-U and CoNLL-U Plus. The `conllu` library neither numbers lines nor writes them back as they were."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial

from mtls_hf.data.blocks import Block, Heading, OtherRow, Row, WordRow, group_rows, with_content
from mtls_hf.data.detect.remarks import is_comment
from mtls_hf.data.detect.treebank_fields import fields_to_write
from mtls_hf.data.formats.misc import attribute_columns, has_space_after, with_attribute
from mtls_hf.data.lines import BYTE_ORDER_MARK, Line, take_sample
from mtls_hf.data.request import Request
from mtls_hf.errors import located, quoted
from mtls_hf.text.fields import CONLLU_COLUMNS
from mtls_hf.text.sentence import SurfaceToken

COLUMNS_LINE = re.compile(r"\ufeff?#\s*global\.columns\s*=(.*)")
CONLL_2009_ROW = re.compile(r"\d+(\t[^\t]+){7}(\t(\d+|_)){2}(\t[^\t]+){2}\t[Y_]\t")
_IDENTIFIER = re.compile(r"([0-9]{1,17})(?:([-.])([1-9][0-9]{0,16}))?")


def is_conllu_line(line: Line) -> bool:
    cells = line.text.rstrip().split("\t")
    return len(cells) == len(CONLLU_COLUMNS) and cells[0][:1].isdigit()


def from_conll_2009(line: Line) -> Line:
    """As CoNLL-U, without the predicted columns and the semantic roles."""
    if not CONLL_2009_ROW.match(line.text):
        return line
    number, form, lemma, _, tag, _, features, _, head, _, relation, *_ = line.text.split("\t")
    return line._replace(text="\t".join([number, form, lemma, "_", tag, features, head, relation, "_", "_"]))


def conllu_blocks(lines: Iterator[Line], request: Request) -> Iterator[Block]:
    """The blocks have all the columns. Which of them holds the tags is left open, unless they are to be written."""
    sample, lines = take_sample(lines)
    for block in group_rows(_rows(lines, _Columns(sample, request))):
        block.is_conllu = True
        yield block


class _Columns:
    """The columns of one file, and the place of new tags among them."""

    def __init__(self, sample: list[Line], request: Request) -> None:
        declared = [names for line in sample if (names := _declared_names(line))]
        self.names = declared[0] if declared else _usual_names(sample)
        self.form = self.names.index("form")
        self.id, self.misc = (self.names.index(name) if name in self.names else None for name in ("id", "misc"))
        self.heading = Heading(dict(enumerate(self.names)))
        self.written = self._fields_to_write(sample, request) if request.is_written and sample else {}
        new = [name for name in self.written.values() if name not in self.names]
        self.added = [name for name in new if name in CONLLU_COLUMNS or self.misc is None]

    def is_comment(self, line: Line) -> bool:
        # Where the words come first, one of them may be `#`.
        return is_comment(line) and not (self.form == 0 and "\t" in line.text.rstrip())

    def split(self, line: Line) -> list[str]:
        cells, width = line.text.split("\t"), len(self.names)
        if len(cells) != width and (len(cells) < width or "".join(cells[width:]).strip()):
            found = "1 column" if len(cells) == 1 else f"{len(cells)} columns"
            rule = "CoNLL-U has" if self.names == CONLLU_COLUMNS else "this file has"
            fix = "Were tabs replaced by spaces?" if len(cells) < width else "Is a tab too many?"
            raise line.error(f"{found}, but {rule} {width} separated by tabs. {fix} For another format, give --format.")
        return cells

    def surface(self, cells: list[str], word_count: int) -> SurfaceToken:
        return SurfaceToken(cells[self.form], word_count, self.misc is None or has_space_after(cells[self.misc]))

    def filled(self, cells: list[str], new: Mapping[str, str]) -> str:
        """A word's line with new values, and any white space around the old ones."""
        cells, values = cells.copy(), {column: new[name] for name, column in self.written.items() if name in new}
        for name, value in values.items():
            if name in self.names:
                column = self.names.index(name)
                cells[column] = with_content(cells[column], value)
            elif self.misc is not None and name not in self.added:
                cells[self.misc] = with_content(cells[self.misc], with_attribute(cells[self.misc], name, value))
        cells[len(self.names) : len(self.names)] = (values.get(name, "_") for name in self.added)
        return "\t".join(cells)

    def widened(self, line: Line, additions: Iterable[str]) -> Line:
        """A line without a word, with what it needs where columns are added."""
        return line._replace(text=line.text.rstrip() + "".join(additions)) if self.added else line

    def _fields_to_write(self, sample: list[Line], request: Request) -> dict[str, str]:
        rows = [self.split(line) for line in sample if not line.is_blank and not self.is_comment(line)]
        values = {name: [row[column] for row in rows] for column, name in enumerate(self.names)}
        values |= attribute_columns(values.get("misc", [])) | values
        with located(sample[0].file):
            return fields_to_write(self.names, values, request)


def _rows(lines: Iterator[Line], columns: _Columns) -> Iterator[Row]:
    """Word 1 opens a sentence, so in a file a stray or a missing blank line changes nothing."""
    previous = 0  # the ID of the last word
    range_line: Line | None = None  # of the multiword token whose words are still to come
    range_ids, range_token = range(0), None
    for line in lines:
        if line.is_blank:
            previous = 0 if columns.id is None or line.is_piped else previous
            yield OtherRow(line, ends_sentence=line.is_piped)
            continue
        if columns.is_comment(line):
            yield OtherRow(_comment_line(line, columns), is_comment=True)
            continue
        cells = columns.split(line)
        is_next = columns.id is None or cells[columns.id] == str(previous + 1)
        identifier = previous + 1 if is_next else _identifier(line, cells[columns.id or 0])
        if isinstance(identifier, tuple):
            first, sign, last = identifier
            if sign == "-":
                _check_range_is_closed(range_line, columns)
                range_line, range_ids = line, range(first, last + 1)
                range_token = columns.surface(cells, last - first + 1)
            yield OtherRow(columns.widened(line, "\t_" * len(columns.added)))
            continue
        if identifier not in (1, previous + 1):
            raise line.error(f"word {identifier} where word {previous + 1} should be. Is a line missing or repeated?")
        if range_line is None:
            surface: SurfaceToken | None = columns.surface(cells, 1)
        elif range_ids and identifier == range_ids[0]:
            surface, range_token, range_ids = range_token, None, range_ids[1:]
            range_line = range_line if range_ids else None
        else:
            _check_range_is_closed(range_line, columns)
        previous = identifier
        filled = partial(columns.filled, cells)
        yield WordRow(line, columns.heading, cells, cells[columns.form], filled, identifier == 1, surface)
    _check_range_is_closed(range_line, columns)


def _declared_names(line: Line) -> Sequence[str] | None:
    declaration = COLUMNS_LINE.match(line.text)
    if declaration is None:
        return None
    names = tuple(name.lower() if name.lower() in CONLLU_COLUMNS else name for name in declaration[1].split())
    if "form" not in names or len(set(names)) < len(names):
        raise line.error("global.columns must name each column once, and one of them FORM.")
    return names


def _usual_names(sample: list[Line]) -> Sequence[str]:
    """Columns that every line has after the tenth go by their numbers."""
    widths = [line.text.rstrip().count("\t") + 1 for line in sample if not line.is_blank and not is_comment(line)]
    return (*CONLLU_COLUMNS, *map(str, range(len(CONLLU_COLUMNS) + 1, min(widths, default=0) + 1)))


def _comment_line(line: Line, columns: _Columns) -> Line:
    names = _declared_names(line)
    if names is None:
        return line
    if names != columns.names:
        raise line.error("these are not the columns that the file began with. Keep such parts in separate files.")
    return columns.widened(line, (" " + "_".join(name.upper().split()) for name in columns.added))


def _identifier(line: Line, cell: str) -> int | tuple[int, str, int]:
    """A word's, or that of a range or an empty node."""
    found = _IDENTIFIER.fullmatch(cell.strip(BYTE_ORDER_MARK + " "))
    if found is None or (found[2] == "-" and not 0 < int(found[1]) <= int(found[3])):
        raise line.error(f"{quoted(cell)} is not a CoNLL-U ID such as 4, 4-5 or 4.1. Did a spreadsheet change it?")
    return (int(found[1]), found[2], int(found[3])) if found[2] else int(found[1])


def _check_range_is_closed(range_line: Line | None, columns: _Columns) -> None:
    if range_line is not None:
        identifier = quoted(range_line.text.split("\t")[columns.id or 0])
        raise range_line.error(f"the words of the range {identifier} do not follow it. Add them or correct the range.")
