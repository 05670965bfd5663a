"""A word list for `--lexicon`: on each line a word and the tags that it can have, the usual one first."""

import re
from collections import Counter
from collections.abc import Iterator

from mtls_hf.data.blocks import clean_tag
from mtls_hf.data.lines import Line, Source, display_name, look_ahead, open_lines
from mtls_hf.data.names import NO_TAG, find_word_column, is_tag_name
from mtls_hf.data.records import read_records, split_cells
from mtls_hf.errors import MTLSError, located, quoted
from mtls_hf.text.characters import nfc
from mtls_hf.text.fields import are_features
from mtls_hf.text.limits import check_word

WordList = dict[str, list[str]]

_COMMENT = re.compile(r'"?(#+ +\S+ |sep=.$)')
_BETWEEN_TAGS = re.compile(r"\s*[,;/|]\s*|\s+")


def read_word_list(source: Source) -> WordList:
    """A word may have several lines. Where a line ends in a count, the tags are ordered by that."""
    counts: dict[str, Counter[str]] = {}
    word_column, tag_columns = 0, None
    for index, (line, cells) in enumerate(_rows(source)):
        header = find_word_column(cells) if index == 0 else None
        if header is not None and (named := [column for column, name in enumerate(cells) if is_tag_name(name)]):
            word_column, tag_columns = header, named if len(named) < len(cells) - 1 else None
            continue
        word = nfc(cells[word_column].strip()) if word_column < len(cells) else ""
        others = [(column, cell.strip()) for column, cell in enumerate(cells) if column != word_column and cell.strip()]
        count = int(others.pop()[1]) if len(others) > 1 and re.fullmatch(r"\d{1,15}", others[-1][1]) else 1
        tags = [tag for column, cell in others if column in (tag_columns or [column]) for tag in _tags(cell)]
        if not word or not tags:
            raise line.error(f"{quoted(line.text)} is not a word and its tags. Put a tab between the two.")
        with located(line.location):
            check_word(word)
        counts.setdefault(word, Counter()).update(dict.fromkeys(tags, count))
    if not counts:
        raise MTLSError(f"{display_name(source)} holds no words.")
    return {word: [tag for tag, _ in tags.most_common()] for word, tags in counts.items()}


def _rows(source: Source) -> Iterator[tuple[Line, list[str]]]:
    content = (line for line in open_lines(source) if not line.is_blank and not _COMMENT.match(line.text))
    sample, lines = look_ahead(content)
    separator = next((sign for sign in "\t;," if _separates(sign, sample)), None)
    if separator is None:
        return ((line, line.text.split()) for line in lines)
    return ((record.line, record.values) for record in read_records(lines, separator) if record.width)


def _separates(sign: str, sample: list[Line]) -> bool:
    return 2 * sum(len(split_cells(line.text.strip(), sign)) > 1 for line in sample) > len(sample) and (
        # In `run NOUN,VERB` the comma comes too late.
        sign == "\t" or 2 * sum(" " in split_cells(line.text, sign)[0].strip() for line in sample) <= len(sample)
    )


def _tags(cell: str) -> list[str]:
    is_whole = are_features([cell]) or not any(map(str.isalnum, cell))  # `,` is a tag in some sets
    tags = map(clean_tag, cell.split() if is_whole else _BETWEEN_TAGS.split(cell))
    return [tag for tag in tags if tag not in NO_TAG]
