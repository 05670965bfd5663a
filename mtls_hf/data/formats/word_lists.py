"""A word list for `--lexicon`: on each line a word and the tags that it can have, the usual one first."""

import re
from collections import Counter
from collections.abc import Iterator

from mtls_hf.data.blocks import clean_tag
from mtls_hf.data.cells import read_records, split_cells
from mtls_hf.data.detect.names import NO_TAG, WORD_NAMES, is_tag_name, listed
from mtls_hf.data.lines import Line, Source, display_name, look_ahead, open_lines
from mtls_hf.errors import MTLSError, located, quoted
from mtls_hf.text.characters import nfc
from mtls_hf.text.fields import UNIVERSAL_TAGS, are_features, plain_name
from mtls_hf.text.limits import check_word

WordList = dict[str, list[str]]

_COMMENT = re.compile(r'"?(#+ +(?![A-Z]+\s*$)\S|sep=.$)')
_BETWEEN_TAGS = re.compile(r"\s*[,;/|]\s*|\s+")
_COUNT = re.compile(r"\d{1,15}(,\d{3}){0,4}(\.\d{1,20})?")
_MORE_WORD_NAMES = ("headword", "lemma", "entry")
_FEWEST_TAGS_TO_JUDGE = 20


def read_word_list(source: Source) -> WordList:
    """A word may have several lines. Where a number follows a tag, the tags are ordered by that."""
    weights: dict[str, dict[str, float]] = {}
    first_lines: dict[str, Line] = {}
    word_column, unread = 0, set[int]()
    for index, (line, cells) in enumerate(_rows(source)):
        if index == 0 and (header := _header(line, cells)):
            word_column, unread = header
            continue
        word = nfc(cells[word_column].strip()) if word_column < len(cells) else ""
        others = [cell.strip() for column, cell in enumerate(cells) if column not in (word_column, *unread)]
        if not word or not (tags := list(_weighted_tags(others))):
            raise line.error(f"{quoted(line.text)} is not a word and its tags. Put a tab between the two.")
        with located(line.location):
            check_word(word)
        own = weights.setdefault(word, {})
        for tag, weight in tags:
            own[tag] = own.get(tag, 0) + weight
            first_lines.setdefault(tag, line)
    if not weights:
        raise MTLSError(f"{display_name(source)} holds no words.")
    _check_tags(weights, first_lines)
    return {word: sorted(tags, key=lambda tag: -tags[tag]) for word, tags in weights.items()}


def _header(line: Line, cells: list[str]) -> tuple[int, set[int]] | None:
    """The column of the words, and those that are neither tags nor counts."""
    names, tags = list(map(plain_name, cells)), [column for column, name in enumerate(cells) if is_tag_name(name)]
    word = next((names.index(name) for name in (*WORD_NAMES, *_MORE_WORD_NAMES) if name in names), None)
    if word is None or not tags:
        return None
    if len({names[column] for column in tags}) > 1:
        raise line.error(f"there are several columns of tags, {listed([cells[column] for column in tags])}. Keep one.")
    is_read = re.compile(r"|.*(count|freq(uency)?)|(tag|pos)\d").fullmatch
    return word, {column for column, name in enumerate(names) if column not in tags and not is_read(name)}


def _weighted_tags(cells: list[str]) -> Iterator[tuple[str, float]]:
    waiting: list[str] = []
    for cell in cells:
        if waiting and _COUNT.fullmatch(cell):
            yield from ((tag, float(cell.replace(",", ""))) for tag in waiting)
            waiting = []
        else:
            waiting += _tags(cell)
    yield from ((tag, 1) for tag in waiting)


def _check_tags(weights: dict[str, dict[str, float]], first_lines: dict[str, Line]) -> None:
    """A lemma, a gloss or the second half of a name would otherwise be learned as a tag."""
    counts = Counter(tag for tags in weights.values() for tag in tags)
    is_universal = 2 * sum(counts[tag] for tag in UNIVERSAL_TAGS) >= counts.total()
    are_many = len(counts) > max(_FEWEST_TAGS_TO_JUDGE, 0.6 * len(weights))
    strange = [tag for tag in counts if counts[tag] == 1] if are_many else []
    if strange := strange or [tag for tag in counts if is_universal and not tag.isupper()]:
        raise first_lines[strange[0]].error(
            f"{quoted(strange[0])} seems to be no tag. Give only a word, a tab and its tags on each line, or name the "
            "columns `word` and `tags` in a header."
        )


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
