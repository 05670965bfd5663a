"""The one drawing of a sentence: its words in columns, a tree above or below them, and rows of labels.

It is HTML with no inline style or script, and `static/sentence.css` styles it.
"""

import unicodedata
from collections import Counter
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

from markupsafe import Markup

from mtls_hf.text.entity_tags import OUTSIDE, are_entity_tags, find_entities
from mtls_hf.text.sentence import NO_VALUE, Sentence, SurfaceToken
from mtls_hf.web.arcs import Tree, lay_out
from mtls_hf.web.fonts import text_width
from mtls_hf.web.templates import template

# In pixels. The sizes of the letters are those of the stylesheet.
_NARROWEST, _WIDEST, _PADDING, _ROW_NAMES = 52, 260, 16, 112
_WORD_SIZE, _LEMMA_SIZE, _LABEL_SIZE, _RELATION_SIZE = 21, 15, 13, 12
_ROW_TITLES = {"upos": "part of speech", "xpos": "own tag", "feats": "features", "deprel": "relation", "NER": "name"}


class Cell(NamedTuple):
    text: str
    span: int = 1  # in words
    style: str = ""  # CSS classes


class Row(NamedTuple):
    name: str
    cells: Sequence[Cell]
    field: str = ""  # for a page's script


def draw(
    words: Sequence[str],
    rows: Sequence[Row] = (),
    above: Tree | None = None,
    below: Tree | None = None,
    surface: Sequence[SurfaceToken] = (),
) -> Markup:
    """`surface` adds a row for the tokens that hold several words."""
    if any(token.word_count > 1 for token in surface):
        written = [Cell(form, count, "token") if count > 1 else Cell("") for form, count, _ in surface]
        rows = [Row("written", written), *rows]
    is_upright, is_reversed = _is_mongolian(words), is_right_to_left(words)
    widths = _widths([""] * len(words) if is_upright else words, rows, [tree for tree in (above, below) if tree])
    width = sum(widths)
    middles = [edge - own / 2 for edge, own in zip(accumulate(widths), widths, strict=True)]
    middles = [width - middle for middle in middles] if is_reversed else middles
    trees = [tree and (tree.name, *lay_out(tree, middles, side == 0)) for side, tree in enumerate((above, below))]
    shape = {"widths": widths, "names_width": _ROW_NAMES, "is_reversed": is_reversed, "is_upright": is_upright}
    return Markup(
        template(__package__, "sentence.html").render(shape, words=words, rows=rows, trees=trees, lines=_lines)
    )


def draw_sentence(sentence: Sentence, surface: Sequence[SurfaceToken] = ()) -> Markup:
    """With all the fields that it has, as a tagger or a file gave them."""
    fields, rows, tree = dict(sentence.fields), [], None
    if "head" in fields:
        heads = [int(head) if head.isdecimal() else None for head in fields.pop("head")]
        tree = Tree(heads, fields.pop("deprel", [""] * len(heads)))
    for name, values in fields.items():
        cells = [Cell("" if value == NO_VALUE else value) for value in values]
        if are_entity_tags(set(values)) or set(values) == {OUTSIDE}:
            cells = entity_cells(values)
        if any(cell.text for cell in cells):
            rows.append(Row(row_title(name), cells, name))
    return draw(sentence.words, rows, tree, surface=surface or sentence.surface)


def entity_cells(tags: Sequence[str], others: Sequence[str] | None = None, style: str = "") -> list[Cell]:
    """A cell over the words of each entity. Those that are not in `others` too get `style`."""
    cells, done, agreed = [], 0, set(find_entities(tags if others is None else others))
    for entity in find_entities(tags):
        cells += [Cell("")] * (entity.start - done)
        cells.append(Cell(entity.kind or "entity", entity.stop - entity.start, "entity" if entity in agreed else style))
        done = entity.stop
    return cells + [Cell("")] * (len(tags) - done)


def row_title(field: str) -> str:
    return _ROW_TITLES.get(field, field)


def is_right_to_left(words: Sequence[str]) -> bool:
    kinds = Counter(map(unicodedata.bidirectional, "".join(words)))
    return kinds["R"] + kinds["AL"] > kinds["L"]


def _is_mongolian(words: Sequence[str]) -> bool:
    """Its words run downwards, and follow each other from left to right."""
    letters = [letter for word in words for letter in word if letter.isalpha()]
    return 2 * sum("\u1800" <= letter <= "\u18af" for letter in letters) > len(letters)


def _lines(label: str) -> list[str]:
    """Features stand one under another."""
    return label.split("|") if "=" in label else [label]


def _widths(words: Sequence[str], rows: Sequence[Row], trees: Sequence[Tree]) -> list[int]:
    needed = [_WORD_SIZE * text_width(word[:100]) for word in words]
    for row in rows:
        size = _LEMMA_SIZE if row.field == "lemma" else _LABEL_SIZE
        for cell, stop in zip(row.cells, accumulate(cell.span for cell in row.cells), strict=True):
            width = size * max(text_width(line[:100]) for line in _lines(cell.text)) / cell.span
            needed[stop - cell.span : stop] = [max(old, width) for old in needed[stop - cell.span : stop]]
    for tree in trees:
        for word, (head, relation) in enumerate(zip(tree.heads, tree.relations, strict=True), 1):
            if head and abs(head - word) == 1 and head <= len(words):  # its label must fit between two neighbours
                for index in (word - 1, head - 1):
                    needed[index] = max(needed[index], _RELATION_SIZE * text_width(relation[:100]) + _PADDING / 2)
    return [min(_WIDEST, max(_NARROWEST, round(width) + _PADDING)) for width in needed]
