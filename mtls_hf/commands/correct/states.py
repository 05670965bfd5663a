"""How far a sentence has been checked, and how its marks change as it is worked on."""

from collections.abc import Iterable, Sequence
from enum import StrEnum

from mtls_hf.data.checking import WORDS, Marks
from mtls_hf.data.entry import Entry


class State(StrEnum):
    OPEN = "open"  # something is still to be checked
    ACCEPTED = "accepted"
    GIVEN = "given"  # it came with labels that no mark calls a model's, so they count as gold
    FAULTY = "faulty"  # it is not CoNLL-U


def state_of(entry: Entry, fields: Sequence[str]) -> State:
    marks = entry.marks
    if marks.checked:
        return State.ACCEPTED if {*fields} <= {*marks.checked} - {*marks.unchecked} else State.OPEN
    is_open = marks.unchecked or marks.is_all_a_models(entry.is_unchanged) or not any(map(entry.has, fields))
    return State.OPEN if is_open else State.GIVEN


def has_gold(entry: Entry, fields: Sequence[str]) -> bool:
    return bool({*fields} & {*entry.marks.checked}) or state_of(entry, fields) is State.GIVEN


def is_blank(entry: Entry, fields: Sequence[str]) -> bool:
    """Whether it has only words, and no marks."""
    return not (entry.marks.names_fields or entry.filled_fields() or any(map(entry.has, fields)))


def name_unchecked(entry: Entry, fields: Sequence[str]) -> None:
    """Before the first change to a model's sentence, after which its checksum would no longer show that."""
    if entry.marks.is_all_a_models(entry.is_unchanged):
        reopen(entry, [*fields, *entry.filled_fields()])


def reopen(entry: Entry, fields: Iterable[str], keeps_checksum: bool = False) -> None:
    """These fields count again only once they are accepted. The words are no longer a model's to split anew."""
    old = entry.marks
    unchecked = tuple(name for name in dict.fromkeys([*old.unchecked, *fields]) if name != WORDS)
    checked = tuple(name for name in old.checked if name not in unchecked)
    entry.set_marks(Marks(checked, unchecked, entry.checksum * keeps_checksum, old.is_model_labelled))


def distrust(entry: Entry, fields: Sequence[str]) -> None:
    """All that was not accepted is a model's, though no mark says so."""
    marks = entry.marks
    unmarked = [name for name in (*fields, *entry.filled_fields()) if name not in (*marks.checked, *marks.unchecked)]
    if any(map(entry.has, unmarked)):
        reopen(entry, unmarked, keeps_checksum=entry.is_unchanged)


def accept(entry: Entry, fields: Sequence[str]) -> None:
    old = entry.marks
    unchecked = tuple(name for name in old.unchecked if name not in (WORDS, *fields) and entry.has(name))
    checked = tuple(dict.fromkeys([*old.checked, *fields]))
    entry.set_marks(Marks(checked, unchecked, "", old.is_model_labelled and bool(unchecked)))
