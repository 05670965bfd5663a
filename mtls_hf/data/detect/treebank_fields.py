"""Which of CoNLL-U's columns and MISC attributes is read, and which is written."""

import re
from collections.abc import Collection, Mapping, Sequence

from mtls_hf.data.detect.column_choice import Sort, find_name, numbered_column, sort_of
from mtls_hf.data.detect.names import NO_TAG, listed
from mtls_hf.data.request import Request
from mtls_hf.errors import MTLSError, quoted
from mtls_hf.text.fields import CONLLU_COLUMNS, ENTITY_NAME, Field, plain_name

Values = Mapping[str, Collection[str]]  # of the columns, in the file's order, and then of the attributes

_NEVER_TAGS = re.compile("id|form|misc|spaces?(after|before|intoken)|l?translit|tokenrange|(start|end)char")
_SELDOM_TAGS = re.compile(r"lemma|head|deps|Column\d+")  # the last are the unnamed extras of a converted file


def fields_to_write(columns: Sequence[str], values: Values, request: Request) -> dict[str, str]:
    """The column or attribute for each wanted field. It may be one that the file does not have yet."""
    if request.is_for_tags:
        return dict.fromkeys(request.wanted, _place_for_tags(columns, values, request))
    return {name: _find(values, name) or name for name in request.wanted}


def _place_for_tags(columns: Sequence[str], values: Values, request: Request) -> str:
    if request.column is not None:
        return _asked_for(columns, values, request.column) or str(request.column)
    field = request.field
    if field is None:
        return "upos"
    own = _own_name(values, field)
    if own is None and field.is_entities:
        extra = [name for name in columns if name not in CONLLU_COLUMNS]
        kept = [name for name in ("upos", "xpos", *extra) if sort_of(values.get(name, ())) is Sort.ENTITIES]
        kept = kept or [name for name in extra if ENTITY_NAME.fullmatch(plain_name(name.rpartition(":")[2]))]
        own = kept[0] if len(kept) == 1 else None
    return own or field.conllu_name


def field_to_read(columns: Sequence[str], values: Values, request: Request) -> str | None:
    """The user's, else the tagger's, else UPOS, else the only one with tags. `None` if the file has no tags."""
    if request.column is not None:
        if name := _asked_for(columns, values, request.column):
            return name
        raise MTLSError(
            f"no column is named {quoted(str(request.column))}, and no attribute of MISC is. "
            f"Give --label-column one of {listed([name for name in values if name not in ('id', 'form')])}."
        )
    filled = [name for name, cells in values.items() if not NO_TAG.issuperset(cells)]
    filled = [name for name in filled if not _NEVER_TAGS.fullmatch(plain_name(name))]
    if request.field is not None:
        own = _own_name(values, request.field)
        if own in filled or own == "feats":
            return own
        if request.field.is_entities:
            filled = [name for name in filled if sort_of(values[name]) is Sort.ENTITIES] or filled
    if "upos" in filled:
        return "upos"
    likely = [name for name in filled if not _SELDOM_TAGS.fullmatch(name)] or filled
    if "xpos" in likely and {*likely} <= {"xpos", "feats", "deprel"}:  # as in the treebanks before UPOS
        return "xpos"
    if len(likely) > 1:
        raise MTLSError(f"several fields hold tags: {listed(likely)}. Pick one with --label-column.")
    return likely[0] if likely else None


def _asked_for(columns: Sequence[str], values: Values, column: str | int) -> str | None:
    name = _find(values, column) if isinstance(column, str) else None
    if isinstance(column, int) or name in columns:
        number = column if isinstance(column, int) else columns.index(name) + 1
        name = columns[numbered_column(number, len(columns), columns.index("form"))]
        if name == "id":
            raise MTLSError(f"column {number} holds the words' numbers. Give --label-column the column of the tags.")
    return name


def _own_name(values: Values, field: Field) -> str | None:
    return str(field.name) if str(field.name) in values else _find(values, field.conllu_name)


def _find(values: Values, wanted: str) -> str | None:
    names = list(values)
    return wanted if wanted in values else next((names[index] for index in find_name(names, wanted)), None)
