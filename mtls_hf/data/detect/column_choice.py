"""Chooses the columns that are read or replaced: the user's, else the model's, else the file's usual one."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from enum import Enum, auto
from typing import NamedTuple

from mtls_hf.data.blocks import Heading
from mtls_hf.data.detect.names import NO_TAG, is_entity_tag, is_tag_name, is_well_known_tag, listed, looks_like_tag
from mtls_hf.data.request import Request
from mtls_hf.errors import MTLSError, quoted
from mtls_hf.text.entity_tags import OUTSIDE, is_outside, split_tag
from mtls_hf.text.fields import (
    ENTITY_ATTRIBUTE,
    ENTITY_NAME,
    GENERAL_NAME,
    POS_NAME,
    UNIVERSAL_TAGS,
    Field,
    are_features,
    decide_field,
    plain_name,
)

Samples = Mapping[int, Sequence[str]]  # the first values of each column that could hold tags

_NOUN_CHUNKS = frozenset({"NP", "NC", "NX"})
_FIELD_NAME = re.compile(r"([ux]pos|feats|lemma|head|deprel)(s|tags?)?")


class Sort(Enum):
    NOTHING = auto()
    ENTITIES = auto()
    CHUNKS = auto()  # spelt like entities, and often beside them
    UNIVERSAL = auto()
    OTHER = auto()


def sort_of(values: Iterable[str]) -> Sort:
    counts = _count(values)
    if not counts:
        return Sort.NOTHING
    if is_most(counts, filter(is_entity_tag, counts)) or decide_field(counts).is_entities:
        return Sort.CHUNKS if _kinds(counts) & _NOUN_CHUNKS else Sort.ENTITIES
    return Sort.UNIVERSAL if is_most(counts, UNIVERSAL_TAGS) else Sort.OTHER


class _Column(NamedTuple):
    at: int
    name: str  # or its number from 1, in a file without names
    tags: Counter[str]
    sort: Sort


def named_heading(
    names: Sequence[str], samples: Samples, word_column: int, request: Request, usual_name: str = "tag"
) -> Heading:
    """Of columns with names. One whose name is missing or shared goes by its number."""
    names = [name.strip() for name in names]
    keys = {c: names[c] if names[c] and names.count(names[c]) == 1 else c + 1 for c in samples}
    if isinstance(request.column, int):
        return Heading(keys, dict.fromkeys(request.wanted, numbered_column(request.column, len(names), word_column)))
    columns = [_column(at, names[at], values) for at, values in samples.items()]
    usual = [column for column in columns if is_tag_name(column.name)]
    if request.column is None:
        places = _places(columns, usual, request)
    elif found := find_name(names, request.column):
        _only([column for column in columns if column.at in found])
        places = dict.fromkeys(request.wanted, numbered_column(found[0] + 1, len(names), word_column))
    elif request.is_written:
        places = {}
    else:
        raise MTLSError(f"no column is named {quoted(request.column)}. Give --label-column one of {listed(names)}.")
    new_name = _name_new_column(names, request, usual_name) if request.is_for_tags else None
    return Heading(keys, places, {name: new_name or name for name in request.wanted if name not in places})


def unnamed_heading(
    samples: Samples, word_column: int, usual: int | None, width: int, request: Request, *, may_be_nested: bool = True
) -> Heading:
    """Of columns without names. `usual` is the one that such a file has its tags in."""
    if request.column is not None:
        at = numbered_column(request.column, width, word_column)
        return Heading({column: column + 1 for column in (*samples, at)}, dict.fromkeys(request.wanted, at))
    columns = {at: _column(at, str(at + 1), samples[at]) for at in sorted(samples, key=lambda at: (at != usual, -at))}
    places = _places(list(columns.values()), [] if usual is None else [columns[usual]], request)
    chosen = next(iter(places.values()), None) if request.is_for_tags else None
    if chosen is not None and may_be_nested and (request.field or not request.is_written):
        _check_is_only_entity_column(columns.values(), columns[chosen])
    added = {name: name for name in request.wanted if name not in places}
    return Heading({at: at + 1 for at in samples}, places, added, chosen is not None and chosen == usual)


def match_fields(values: Mapping[str, Sequence[str]], request: Request) -> dict[str, str]:
    """For each wanted field that a file has, its column's key."""
    keys = list(values)
    columns = [_column(at, key, values[key]) for at, key in enumerate(keys)]
    return {name: keys[at] for name, at in _places(columns, [], request).items()}


def _column(at: int, name: str, values: Sequence[str]) -> _Column:
    return _Column(at, name, _count(values), sort_of(values))


def _places(columns: list[_Column], usual: list[_Column], request: Request) -> dict[str, int]:
    """The column of each wanted field that has one."""
    if request.is_for_tags:
        found = _columns_of_field(columns, usual, request.field, request) if request.field else []
        if not found and not (request.field and request.is_written):
            found = usual
        return dict.fromkeys(request.wanted, _only(found).at) if found else {}
    names = [column.name for column in columns]
    places = {name: columns[own[0]].at for name in request.wanted if (own := find_name(names, name))}
    for name, labels in request.wanted.items():
        field = ENTITY_ATTRIBUTE if ENTITY_NAME.fullmatch(plain_name(name)) else name
        free = [] if name in places else [column for column in columns if column.at not in places.values()]
        held = [column for column in free if _field_in(column) == field]
        found = [one for one in held if _named_field(one)] or [one for one in held if _is_replaceable(one, labels)]
        if len(found) > 1:
            choices = listed([column.name for column in sorted(found)])
            raise MTLSError(f"the columns {choices} could each hold {name}. Call one {quoted(name)} in a header.")
        places |= {name: found[0].at} if found else {}
    return places


def _only(columns: list[_Column]) -> _Column:
    """Beside `POS`, a column called just `Tag` or `Label` is the one that the table is about."""
    general = [column for column in columns if GENERAL_NAME.fullmatch(plain_name(column.name))]
    if len(columns) > 1 and len(general) != 1:
        choices = listed([column.name for column in columns])
        raise MTLSError(f"several columns hold tags: {choices}. Pick one with --label-column, by name or number.")
    return (general or columns)[0]


def _named_field(column: _Column) -> str | None:
    """For a name such as `lemmas` or `ner_tags`."""
    name = plain_name(column.name)
    if known := _FIELD_NAME.fullmatch(name):
        return known[1]
    return ENTITY_ATTRIBUTE if ENTITY_NAME.fullmatch(name) else None


def _field_in(column: _Column) -> str | None:
    """By its name, or by its values where its name or number says only that it may hold tags."""
    name, tags, sort = plain_name(column.name), column.tags, column.sort
    if field := _named_field(column):
        return None if field == ENTITY_ATTRIBUTE and sort in (Sort.UNIVERSAL, Sort.OTHER) else field
    if not (name.isdecimal() or POS_NAME.fullmatch(name) or GENERAL_NAME.fullmatch(name)):
        return None
    if sort is not Sort.OTHER:
        return {Sort.ENTITIES: ENTITY_ATTRIBUTE, Sort.UNIVERSAL: "upos"}.get(sort)
    if are_features(tags):
        return "feats"
    return "xpos" if not name.isdecimal() or is_most(tags, filter(looks_like_tag, tags)) else None


def _columns_of_field(columns: list[_Column], usual: list[_Column], field: Field, request: Request) -> list[_Column]:
    """For a tagger of one field: those with its name or number, or else the tag columns that hold its sort of tags."""
    sorts = (Sort.ENTITIES, Sort.CHUNKS) if field.is_entities else (Sort.UNIVERSAL, Sort.OTHER)
    has_names = not all(column.name.isdecimal() for column in columns)

    def called(name: str | int) -> list[_Column]:
        return [column for column in columns if plain_name(column.name) == plain_name(str(name))]

    def is_free(column: _Column) -> bool:
        return request.is_written and _is_placeholder(column, request)

    def is_own(column: _Column) -> bool:
        """A name such as `tag` may stand over anything, and a number says still less."""
        if column.sort is Sort.NOTHING:
            return request.is_written
        is_known = has_names or is_free(column) or column.tags.keys() & request.labels
        may_be_lost = is_known or _is_replaceable(column, request.labels)
        return bool(may_be_lost) and column.sort in sorts and not (field.is_universal and column.sort is Sort.OTHER)

    def fits(column: _Column) -> bool:
        if named := _named_field(column):
            return field.is_entities if named == ENTITY_ATTRIBUTE else named == field.conllu_name
        is_pos = not field.is_entities and field.conllu_name in ("upos", "xpos")
        if POS_NAME.fullmatch(plain_name(column.name)) and not is_pos:
            return False
        return is_free(column) or (column.sort in sorts and _is_replaceable(column, request.labels))

    own = list(filter(is_own, called(field.name))) if field.name != field.conllu_name else []
    if found := own or called(field.conllu_name):
        return found
    found = list(filter(fits, usual)) if has_names else [column for column in columns if column.sort in sorts]
    if field.conllu_name == "upos" or (has_names and field.is_entities):
        found = [column for column in found if column.sort is sorts[0]] or found
    if has_names:
        return found
    # Only the first will do: it is the one that will be read back.
    free, first = list(filter(is_free, usual)), [one for one in found[:1] if _is_replaceable(one, request.labels)]
    return [column for column in free if not column.tags] or first or free


def _name_new_column(names: Sequence[str], request: Request, usual_name: str) -> str:
    """The usual name, unless it would not tell the new tags from others in the file."""
    if isinstance(request.column, str):
        return request.column
    if request.field is None or not any(map(is_tag_name, names)):
        return usual_name
    name = request.field.name
    return name if isinstance(name, str) and not find_name(names, name) else request.field.conllu_name


def find_name(names: Sequence[str], wanted: str) -> list[int]:
    return [column for column, name in enumerate(names) if plain_name(name) == plain_name(wanted)]


def numbered_column(number: str | int, width: int, word_column: int) -> int:
    if isinstance(number, str):
        raise MTLSError(f"no header names a column {quoted(number)}. Give --label-column a number from 1 to {width}.")
    if number > width:
        raise MTLSError(f"--label-column is {number}, but the last column is number {width}.")
    if number - 1 == word_column:
        raise MTLSError(f"column {number} holds the words. Give --label-column the column of the tags.")
    return number - 1


def _is_replaceable(column: _Column, labels: Collection[str]) -> bool:
    """Whether the old tags are of the new ones' set, as far as that is known."""
    return not labels or is_most(column.tags, labels) or column.sort is sort_of(dict.fromkeys(labels)) is not Sort.OTHER


def _is_placeholder(column: _Column, request: Request) -> bool:
    """Whether a column says nothing, like the `O` or `X` after every word of a file that is yet to be tagged."""
    if column.tags and request.is_piped:  # one sentence is too little to tell
        return False
    return len(column.tags) <= 1 and all(tag in (OUTSIDE, "X") or not is_well_known_tag(tag) for tag in column.tags)


def _check_is_only_entity_column(columns: Iterable[_Column], chosen: _Column) -> None:
    """Corpora of nested entities have the inner ones last, and those are few or none."""
    rivals = {c.at for c in columns if c.sort is Sort.ENTITIES and _kinds(c.tags) and any(map(is_outside, c.tags))}
    if chosen.sort is Sort.ENTITIES and rivals - {chosen.at}:
        *others, last = (str(at + 1) for at in sorted({*rivals, chosen.at}))
        raise MTLSError(
            f"columns {', '.join(others)} and {last} hold entity tags. Pick one with --label-column, such as "
            f"--label-column {others[0]}. Of nested entities, the outer ones usually come first."
        )


def _count(values: Iterable[str]) -> Counter[str]:
    return Counter(tag for tag in map(str.strip, values) if tag not in NO_TAG)


def is_most(counts: Counter[str], tags: Iterable[str]) -> bool:
    return 2 * sum(counts[tag] for tag in tags) > counts.total()


def _kinds(tags: Iterable[str]) -> set[str]:
    return {split_tag(tag)[1].upper() for tag in tags} - {""}
