"""Chooses the column whose tags are read or replaced: the user's, else the tagger's, else the file's usual one."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto

from mtls_hf.data.detect.names import NO_TAG, LabelColumn, is_entity_tag, is_tag_name, is_well_known_tag, listed
from mtls_hf.errors import MTLSError, quoted
from mtls_hf.split.splitter import Splitter
from mtls_hf.text.entity_tags import OUTSIDE, is_outside, split_tag
from mtls_hf.text.fields import ENTITY_NAME, GENERAL_NAME, POS_NAME, UNIVERSAL_TAGS, Field, decide_field, plain_name

Samples = Mapping[int, Sequence[str]]  # the first values of each column that could hold tags

_NOUN_CHUNKS = frozenset({"NP", "NC", "NX"})


@dataclass(frozen=True)
class Request:
    column: LabelColumn = None  # as the user gave it
    field: Field | None = None
    is_written: bool = False  # a file that lacks the field then gains it
    labels: Collection[str] = ()  # those that will be written, if known
    # For CoNLL-U, in place of all the above. A tag that is written is then their values, with tabs between.
    fields: Sequence[str] = ()
    splitter: Splitter | None = None  # for spans over text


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


def choose_named(names: Sequence[str], samples: Samples, word_column: int, request: Request) -> int | None:
    """Among columns with names. `None` if the file has no such column."""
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


def choose_unnamed(samples: Samples, usual: int, request: Request, *, may_be_nested: bool = True) -> int | None:
    """Among columns without names, where the user chose none. `None` if the tags need a column of their own."""
    field, chosen = request.field, None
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
        elif request.is_written and not _is_placeholder(samples[usual]):
            return None
    chosen = usual if chosen is None else chosen
    if may_be_nested:
        _check_is_only_entity_column(samples, chosen)
    return chosen


def name_new_column(names: Sequence[str], request: Request, usual_name: str) -> str:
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
        is_free = request.is_written and _is_placeholder(values)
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
    return _is_placeholder(values) or _are_replaceable(values, request.labels)


def _is_placeholder(values: Sequence[str]) -> bool:
    """Whether a column says nothing, like the `O` or `X` after every word of a file that is yet to be tagged."""
    tags = _count(values).keys()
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
