"""A word list for `--lexicon`: on each line a word and the tags that it can have, the usual one first."""

import logging
import re
from collections import Counter
from collections.abc import Iterator

from mtls_hf.data.blocks import clean_tag
from mtls_hf.data.cells import Spreadsheet
from mtls_hf.data.detect.names import NO_TAG, WORD_NAMES, is_tag_name, listed, looks_like_tag
from mtls_hf.data.lines import Line, Source, look_ahead, open_lines
from mtls_hf.errors import MTLSError, located, quoted
from mtls_hf.files import display_name
from mtls_hf.text.characters import nfc
from mtls_hf.text.fields import UNIVERSAL_TAGS, are_features, plain_name
from mtls_hf.text.limits import check_word

logger = logging.getLogger(__name__)

WordList = dict[str, list[str]]
Row = tuple[Line, list[str]]

_COMMENT = re.compile(r'"?(#+ +(?![A-Z]+\s*$)\S|sep=.$)')
_BETWEEN_TAGS = re.compile(r"[,;/|\r\n]")
_COUNT = re.compile(r"\d{1,15}(,\d{3}){0,4}(\.\d{1,20})?")
_MORE_WORD_NAMES = ("headword", "lemma", "entry")
_OTHER_READ_NAME = re.compile(r"|.*(count|freq(uency)?)|(tag|pos)\d")
_UNIMORPH_CLASSES = frozenset("N PROPN ADJ PRO CLF ART DET V ADV AUX ADP COMP CONJ NUM PART INTJ".split())
_FEWEST_TAGS_TO_JUDGE = 20


def read_word_list(source: Source) -> WordList:
    """A word may have several lines. Where a number follows a tag, the tags are ordered by that."""
    weights: dict[str, dict[str, float]] = {}
    first_lines: dict[str, Line] = {}
    entries = _entries(list(_rows(source)))
    alone = {tag for _, _, cells in entries for cell in cells for tag in _parts(cell)}
    for line, word, cells in entries:
        if not word or not (tags := list(_weighted_tags(cells, alone))):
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
    if phrases := [tag for tag in first_lines if " " in tag]:
        logger.warning("Each of %s is read as one tag. Put commas between several.", listed(phrases))
    return {word: sorted(tags, key=lambda tag: -tags[tag]) for word, tags in weights.items()}


def _entries(rows: list[Row]) -> list[tuple[Line, str, list[str]]]:
    """Each row's word, and the cells that hold its tags and counts."""
    word_column, unread = 0, set[int]()
    if rows and (header := _header(rows)):
        (_, names), *rows = rows
        word_column, unread = header
        if unused := [names[column] for column in sorted(unread - {word_column})]:
            logger.warning("A word list teaches only tags, so its other columns are not used: %s.", listed(unused))
    elif _is_unimorph([cells for _, cells in rows]):
        logger.warning("Of this UniMorph table, the forms and word classes are used, but no lemmas or features.")
        rows = [(line, [*cells[1:2], *_word_classes("".join(cells[2:3]))[:1]]) for line, cells in rows]
    return [
        (
            line,
            nfc(cells[word_column].strip()) if word_column < len(cells) else "",
            [cell.strip() for at, cell in enumerate(cells) if at not in (word_column, *unread) and cell.strip()],
        )
        for line, cells in rows
    ]


def _header(rows: list[Row]) -> tuple[int, set[int]] | None:
    """The column of the words, and those that are neither tags nor counts."""
    line, cells = rows[0]
    names, tags = list(map(plain_name, cells)), [column for column, name in enumerate(cells) if is_tag_name(name)]
    unread = [column for column, name in enumerate(names) if not (column in tags or _OTHER_READ_NAME.fullmatch(name))]
    word = next((names.index(name) for name in (*WORD_NAMES, *_MORE_WORD_NAMES) if name in names), None)
    if word is None and tags and tags[-1] and cells[0][:1].isalpha():  # the words may be named after their language
        # But `POS` and `NE` are tags in some sets.
        is_tag = cells[tags[-1]] == "NE" or any(cells[tags[-1]] in others[1:] for _, others in rows[1:])
        word = None if is_tag else min(unread, default=None)
    if word is None or not tags:
        return None
    if len({names[column] for column in tags}) > 1:
        raise line.error(f"there are several columns of tags, {listed([cells[column] for column in tags])}. Keep one.")
    logger.info("The first line of the word list is taken for a header, and %s for the words.", quoted(cells[word]))
    return word, set(unread)


def _is_unimorph(rows: list[list[str]]) -> bool:
    """A lemma, one of its forms, and that form's features."""
    own = [row for row in rows if row[2:] and ";" in row[2] and _word_classes(row[2]) and not looks_like_tag(row[1])]
    return 2 * len(own) > len(rows) and len({row[0] for row in own}) <= len({row[1] for row in own})


def _word_classes(features: str) -> list[str]:
    """A participle, `V.PTCP`, is a `V`."""
    return [name for name in re.split("[;.]", features) if name in _UNIMORPH_CLASSES]


def _weighted_tags(cells: list[str], alone: set[str]) -> Iterator[tuple[str, float]]:
    if cells[1:] and _COUNT.fullmatch(cells[0]) and not any(map(_COUNT.fullmatch, cells[1:])):
        cells = [*cells[1:], cells[0]]
    waiting: list[str] = []
    for cell in cells:
        if waiting and _COUNT.fullmatch(cell):
            yield from ((tag, float(cell.replace(",", ""))) for tag in waiting)
            waiting = []
        else:
            tags = (clean_tag(tag) for part in _parts(cell) for tag in _tags(part, alone))
            waiting += (tag for tag in tags if tag not in NO_TAG)
    yield from ((tag, 1) for tag in waiting)


def _check_tags(weights: dict[str, dict[str, float]], first_lines: dict[str, Line]) -> None:
    """A lemma, a gloss or the second half of a name would otherwise be learned as a tag."""
    counts = Counter(tag for tags in weights.values() for tag in tags)
    are_swapped = 2 * len(weights.keys() & UNIVERSAL_TAGS) > len(weights) and UNIVERSAL_TAGS.isdisjoint(counts)
    is_universal = 2 * sum(counts[tag] for tag in UNIVERSAL_TAGS) >= counts.total()
    are_many = len(counts) > max(_FEWEST_TAGS_TO_JUDGE, 0.6 * len(weights))
    strange = [tag for tag in counts if are_swapped or (are_many and counts[tag] == 1)]
    lemmas = [word for word, tags in weights.items() if word in tags and word.islower()]
    if strange := (lemmas if lemmas[1:] else strange) or [tag for tag in counts if is_universal and not tag.isupper()]:
        raise first_lines[strange[0]].error(
            f"{quoted(strange[0])} seems to be no tag. Give only a word, a tab and its tags on each line, or name the "
            "columns `word` and `tags` in a header."
        )


def _rows(source: Source) -> Iterator[Row]:
    lines = list(open_lines(source))
    sample, _ = look_ahead(filter(_has_content, lines))
    separator = next((sign for sign in "\t;," if _separates(sign, sample)), None)
    if separator is None:
        return ((line, line.text.split()) for line in lines if _has_content(line))
    records = Spreadsheet(separator).records(lines)
    return ((one.line, one.values) for one in records if one.width and _has_content(one.line))


def _has_content(line: Line) -> bool:
    return not line.is_blank and not _COMMENT.match(line.text)


def _separates(sign: str, sample: list[Line]) -> bool:
    rows = list(map(Spreadsheet(sign).split, (line.text.strip() for line in sample)))
    is_late = sign != "\t" and 2 * sum(" " in row[0].strip() for row in rows) > len(rows)  # as in `run NOUN,VERB`
    return 2 * sum(len(row) > 1 for row in rows) > len(rows) and not is_late


def _parts(cell: str) -> list[str]:
    is_whole = are_features([cell]) or not any(map(str.isalnum, cell))  # `,` is a tag in some sets
    return cell.split() if is_whole else [part.strip() for part in _BETWEEN_TAGS.split(cell)]


def _tags(part: str, alone: set[str]) -> list[str]:
    """`NOUN VERB` is two tags, and so is `noun verb` if each also stands alone. `proper noun` is one."""
    words = part.split()
    is_phrase = all(map(str.isalpha, words)) and (part[1:].islower() or part.istitle()) and not alone.issuperset(words)
    return [" ".join(words)] if is_phrase else words
