"""CoNLL-U's last column, MISC: a list of attributes such as `SpaceAfter=No|NER=B-LOC`."""

import re
from collections.abc import Sequence

from mtls_hf.text.fields import plain_name
from mtls_hf.text.sentence import UNLABELLED

_ESCAPE = re.compile(r"\\[p\\]")


def attribute_columns(cells: Sequence[str]) -> dict[str, list[str]]:
    """For each attribute in a sentence's MISC, its value for every word."""
    columns: dict[str, list[str]] = {}
    for index, cell in enumerate(cells):
        for item in cell.split("|") if "=" in cell else ():
            name, sign, value = item.strip().partition("=")
            if sign:
                if name not in columns:
                    columns[name] = [UNLABELLED] * len(cells)
                columns[name][index] = _ESCAPE.sub(_unescape, value) if "\\" in value else value
    return columns


def with_attribute(cell: str, name: str, value: str) -> str:
    """The cell with this attribute replaced or added, and the others as they were."""
    items = [] if cell.strip() in ("", "_") else cell.strip().split("|")
    new = re.sub(r"[\s|=]+", "_", name) + "=" + value.replace("\\", r"\\").replace("|", r"\p")
    places = [index for index, item in enumerate(items) if plain_name(item.partition("=")[0]) == plain_name(name)]
    exact = [index for index in places if items[index].partition("=")[0] == name]
    for index in exact or places:
        items[index] = new
    return "|".join(items if places else [*items, new])


def has_space_after(cell: str) -> bool:
    return "SpaceAfter" not in cell or "SpaceAfter=No" not in cell.strip().split("|")


def _unescape(escape: re.Match[str]) -> str:
    return "|" if escape[0] == r"\p" else "\\"
