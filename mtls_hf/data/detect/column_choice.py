"""Chooses the columns that are read or replaced: the user's, else the model's, else the file's usual one."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from enum import Enum, auto

from mtls_hf.data.blocks import Heading
from mtls_hf.data.detect.names import NO_TAG, is_entity_tag, is_tag_name, is_well_known_tag, listed, looks_like_tag
from mtls_hf.data.request import Request as Request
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


def named_heading(
    names: Sequence[str], samples: Samples, word_column: int, request: Request, usual_name: str = "tag"
) -> Heading:
    """Of columns with names. One whose name is missing or shared goes by its number."""
    names = [name.strip() for name in names]
    keys = {c: names[c] if names[c] and names.count(names[c]) == 1 else c + 1 for c in samples}
    if not request.is_for_tags:
        return _heading_of_fields(keys, samples, request)
    (name,), column = request.wanted, _choose_named(names, samples, word_column, request)
    if column is None:
        return Heading(keys, added={name: _name_new_column(names, request, usual_name)})
    return Heading(keys, {name: column})


def unnamed_heading(
    samples: Samples, word_column: int, usual: int | None, width: int, request: Request, *, may_be_nested: bool = True
) -> Heading:
    """Of columns without names. `usual` is the one that such a file has its tags in."""
    keys: dict[int, str | int] = {column: column + 1 for column in samples}
    if not request.is_for_tags:
        return _heading_of_fields(keys, samples, request)
    (name,) = request.wanted
    if request.column is not None:
        column: int | None = numbered_column(request.column, width, word_column)
    else:
        column = None if usual is None else _choose_unnamed(samples, usual, request, may_be_nested)
    if column is None:
        return Heading(keys, added={name: name})
    return Heading(keys | {column: column + 1}, {name: column}, {}, request.column is None and column == usual)


def match_fields(values: Mapping[str, Sequence[str]], request: Request) -> dict[str, str]:
    """For each wanted field that a file has, its column's key: by the name, or else by what the column holds."""
    keys = list(values)
    found = {name: keys[own[0]] for name in request.wanted if (own := find_name(keys, name))}
    held = {key: _field_in(key, cells) for key, cells in values.items() if key not in found.values()}
    for name, labels in request.wanted.items():
        usual_name = ENTITY_ATTRIBUTE if ENTITY_NAME.fullmatch(plain_name(name)) else name
        fitting = [key for key in held if held[key] == usual_name and name not in found and key not in found.values()]
        named = [key for key in fitting if _field_in(key, ())]
        fitting = named or [key for key in fitting if _are_replaceable(values[key], labels)]
        if len(fitting) > 1:
            raise MTLSError(
                f"the columns {listed(fitting)} could each hold {name}. Call one {quoted(name)} in a header."
            )
        found |= {name: fitting[0]} if fitting else {}
    return found


def _heading_of_fields(keys: Mapping[int, str | int], samples: Samples, request: Request) -> Heading:
    columns = {str(key): column for column, key in keys.items()}
    found = match_fields({key: samples[column] for key, column in columns.items()}, request)
    places = {name: columns[key] for name, key in found.items()}
    return Heading(keys, places, {name: name for name in request.wanted if name not in found})


def _field_in(key: str, values: Sequence[str]) -> str | None:
    """For a column such as `lemmas`, and for one whose name or number says only that it may hold tags."""
    name = plain_name(key)
    if known := _FIELD_NAME.fullmatch(name):
        return known[1]
    if ENTITY_NAME.fullmatch(name):
        return None if sort_of(values) in (Sort.UNIVERSAL, Sort.OTHER) else ENTITY_ATTRIBUTE
    if not (name.isdecimal() or POS_NAME.fullmatch(name) or GENERAL_NAME.fullmatch(name)):
        return None
    sort, counts = sort_of(values), _count(values)
    if sort is not Sort.OTHER:
        return {Sort.ENTITIES: ENTITY_ATTRIBUTE, Sort.UNIVERSAL: "upos"}.get(sort)
    if are_features(counts):
        return "feats"
    return "xpos" if not name.isdecimal() or is_most(counts, filter(looks_like_tag, counts)) else None


def _choose_named(names: Sequence[str], samples: Samples, word_column: int, request: Request) -> int | None:
    if isinstance(request.column, int):
        return numbered_column(request.column, len(names), word_column)
    if request.column is not None:
        found = find_name(names, request.column)
        if not found and not request.is_written:
            raise MTLSError(f"no column is named {quoted(request.column)}. Give --label-column one of {listed(names)}.")
    else:
        found = _columns_of_field(names, samples, request.field, request) if request.field else []
        if not found and not (request.field and request.is_written):
            found = [column for column, name in enumerate(names) if is_tag_name(name)]
        # Beside `POS`, a column called just `Tag` or `Label` is the one that the table is about.
        general = [column for column in found if GENERAL_NAME.fullmatch(plain_name(names[column]))]
        found = general if len(general) == 1 else found
    if len(found) > 1:
        choices = listed([names[column] for column in found])
        raise MTLSError(f"several columns hold tags: {choices}. Pick one with --label-column, by name or number.")
    return numbered_column(found[0] + 1, len(names), word_column) if found else None


def _choose_unnamed(samples: Samples, usual: int, request: Request, may_be_nested: bool) -> int | None:
    """`None` if the tags need a column of their own."""
    field, chosen = request.field, usual
    if field is None and request.is_written:
        return usual  # only the words are wanted
    if field is not None:
        sorts = {column: sort_of(samples[column]) for column in (usual, *sorted(samples, reverse=True))}
        own = field.name - 1 if isinstance(field.name, int) else -1
        if own in sorts and _may_hold(sorts[own], field, request) and _may_overwrite(samples[own], request):
            return own
        if request.is_written and sorts[usual] is Sort.NOTHING:
            return usual
        fitting = [column for column, sort in sorts.items() if _is_sort_of(sort, field)]
        if field.conllu_name == "upos":
            fitting.sort(key=lambda column: sorts[column] is not Sort.UNIVERSAL)
        if fitting and _are_replaceable(samples[fitting[0]], request.labels):
            chosen = fitting[0]
        elif request.is_written and not _is_placeholder(samples[usual], request):
            return None
    if may_be_nested:
        _check_is_only_entity_column(samples, chosen)
    return chosen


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


def _columns_of_field(names: Sequence[str], samples: Samples, field: Field, request: Request) -> list[int]:
    # Where columns have names, the number of another file's column means nothing.
    if isinstance(field.name, str) and field.name != field.conllu_name:
        own = [c for c in find_name(names, field.name) if _may_hold(sort_of(samples.get(c, ())), field, request)]
        if own:
            return own

    def fits(column: int) -> bool:
        name, values = plain_name(names[column]), samples.get(column, ())
        if name.removesuffix("tags") in ("upos", "xpos"):
            return name.removesuffix("tags") == field.conllu_name
        if ENTITY_NAME.fullmatch(name):
            return field.is_entities
        if POS_NAME.fullmatch(name) and (field.is_entities or field.conllu_name not in ("upos", "xpos")):
            return False
        is_free = request.is_written and _is_placeholder(values, request)
        return is_free or (_is_sort_of(sort_of(values), field) and _are_replaceable(values, request.labels))

    found = find_name(names, field.conllu_name)
    found = found or [column for column, name in enumerate(names) if is_tag_name(name) and fits(column)]
    if len(found) > 1:
        usual_sort = Sort.ENTITIES if field.is_entities else Sort.UNIVERSAL if field.conllu_name == "upos" else None
        found = [column for column in found if sort_of(samples.get(column, ())) is usual_sort] or found
    return found


def _is_sort_of(sort: Sort, field: Field) -> bool:
    return sort in ((Sort.ENTITIES, Sort.CHUNKS) if field.is_entities else (Sort.UNIVERSAL, Sort.OTHER))


def _may_hold(sort: Sort, field: Field, request: Request) -> bool:
    """For a column with the field's own name or number, which is vague: `tag` may hold anything."""
    if sort is Sort.NOTHING:
        return request.is_written
    return _is_sort_of(sort, field) and not (field.is_universal and sort is Sort.OTHER)


def _are_replaceable(values: Sequence[str], labels: Collection[str]) -> bool:
    """Whether the old tags are of the new ones' set, as far as that is known."""
    if not labels or is_most(_count(values), labels):
        return True
    return sort_of(values) is sort_of(dict.fromkeys(labels)) is not Sort.OTHER


def _may_overwrite(values: Sequence[str], request: Request) -> bool:
    """For the tagger's own column, one shared label is enough."""
    if not request.is_written or not _count(values).keys().isdisjoint(request.labels):
        return True
    return _is_placeholder(values, request) or _are_replaceable(values, request.labels)


def _is_placeholder(values: Sequence[str], request: Request) -> bool:
    """Whether a column says nothing, like the `O` or `X` after every word of a file that is yet to be tagged."""
    tags = _count(values).keys()
    if tags and request.is_piped:  # one sentence is too little to tell
        return False
    return len(tags) <= 1 and all(tag in (OUTSIDE, "X") or not is_well_known_tag(tag) for tag in tags)


def _check_is_only_entity_column(samples: Samples, chosen: int) -> None:
    """Corpora of nested entities have the inner ones last, and those are few or none."""
    if len(samples) < 2 or sort_of(samples[chosen]) is not Sort.ENTITIES:
        return
    rivals = [
        column
        for column, values in samples.items()
        if column != chosen and sort_of(values) is Sort.ENTITIES and _kinds(values) and any(map(is_outside, values))
    ]
    if rivals:
        *others, last = (str(column + 1) for column in sorted([*rivals, chosen]))
        raise MTLSError(
            f"columns {', '.join(others)} and {last} hold entity tags. Pick one with --label-column, such as "
            f"--label-column {others[0]}. Of nested entities, the outer ones usually come first."
        )


def _count(values: Iterable[str]) -> Counter[str]:
    return Counter(tag for tag in map(str.strip, values) if tag not in NO_TAG)


def is_most(counts: Counter[str], tags: Iterable[str]) -> bool:
    return 2 * sum(counts[tag] for tag in tags) > counts.total()


def _kinds(tags: Iterable[str]) -> set[str]:
    return {split_tag(tag)[1].upper() for tag in _count(tags)} - {""}
