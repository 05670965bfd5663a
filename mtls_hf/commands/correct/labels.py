"""Which labels a file has and may be given, and what keeps a sentence from being accepted."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from mtls_hf.data.entry import DEPREL, DEPS, HEAD, Entry, set_value
from mtls_hf.data.field_values import sorted_features
from mtls_hf.errors import MTLSError, quoted
from mtls_hf.heads.trees import ROOT_RELATION
from mtls_hf.text.characters import nfc
from mtls_hf.text.entity_tags import OUTSIDE, are_entity_tags, spelling
from mtls_hf.text.fields import ENTITY_NAME, UNIVERSAL_TAGS, are_features, columns_of, plain_name
from mtls_hf.text.limits import check_word
from mtls_hf.text.sentence import NO_VALUE

_RELATIONS = (
    "nsubj obj obl nmod amod advmod det case mark aux cop conj cc punct root acl advcl appos ccomp clf compound csubj "
    "dep discourse dislocated expl fixed flat goeswith iobj list nummod orphan parataxis reparandum vocative xcomp"
).split()
_NAMES = [OUTSIDE, *(f"{mark}-{kind}" for kind in ("PER", "LOC", "ORG") for mark in "BI")]
_TAGS = sorted(UNIVERSAL_TAGS, key=lambda tag: (tag not in ("NOUN", "VERB"), tag))
_MOST_OFFERED = 500


class Problem(NamedTuple):
    word: int
    column: str
    message: str


class Labels:
    """Those of the `fields` that are being corrected."""

    def __init__(self, fields: Sequence[str], sample: Iterable[Entry]) -> None:
        self.fields = list(fields)
        self.columns = [column for field in fields for column in reversed(columns_of(field))]
        self._counts = defaultdict[str, Counter[str]](Counter)
        for entry in sample:
            for column in {*self.columns} - {"lemma", "head"}:
                self._counts[column].update(filter(None, entry.values(column)))

    def field_of(self, column: str) -> str:
        if column not in self.columns:
            raise MTLSError(f"{quoted(column)} is not among the fields that are being corrected.")
        return "deps" if column in columns_of("deps") else column

    def holds_names(self, column: str) -> bool:
        return bool(ENTITY_NAME.fullmatch(plain_name(column))) or are_entity_tags(self._counts[column])

    def offered(self, column: str) -> list[str]:
        """The file's own, commonest first. The universal ones follow, unless it has another set."""
        own = [label for label, _ in self._counts[column].most_common(_MOST_OFFERED)]
        usual = {"upos": _TAGS, "deprel": _RELATIONS}.get(column, _NAMES * self.holds_names(column))
        is_usual = 2 * sum(label.partition(":")[0] in usual for label in own) >= len(own)
        return list(dict.fromkeys([*own, *usual * is_usual]))

    def change(self, entry: Entry, word: int, column: str, typed: str) -> None:
        row, value = entry.words[word - 1], self._checked(column, typed)
        is_mirrored = row[DEPS] == f"{row[HEAD]}:{row[DEPREL]}"  # by the enhanced graph
        if column == "head":
            if value == str(word) or value not in ("", *map(str, range(len(entry.words) + 1))):
                raise MTLSError("A head is the number of another word of the sentence, or 0 for the root.")
            if value == "0" and self._names_root:
                row[DEPREL] = ROOT_RELATION
            elif value != "0" and row[DEPREL] == ROOT_RELATION:
                row[DEPREL] = NO_VALUE
        elif value and column != "lemma":
            self._counts[column][value] += 1
        set_value(row, column, value)
        if is_mirrored and row[HEAD] != NO_VALUE:
            row[DEPS] = f"{row[HEAD]}:{row[DEPREL]}"

    def _checked(self, column: str, typed: str) -> str:
        check_word(typed)
        value = " ".join(nfc(typed).split())
        if value in ("", NO_VALUE):
            return ""
        if any(letter < " " for letter in value) or (" " in value and column in ("upos", "xpos", "deprel")):
            raise MTLSError(f"{quoted(value)} cannot be a label here, since it holds a space or a control character.")
        if column == "feats":
            value = "|".join(value.replace("|", " ").split())
            names = [feature.partition("=")[0] for feature in value.split("|")]
            if not are_features([value]) or len({*names}) < len(names):
                raise MTLSError("Write features as in Case=Nom|Number=Sing, with each name once.")
            return sorted_features(value)
        if self.holds_names(column) and value not in (offered := self.offered(column)):
            styles = {*map(spelling, offered)} - {None}
            if styles and spelling(value) not in styles:
                raise MTLSError("A name's first word has a tag such as B-PER, its others I-PER, and all other words O.")
        return value

    @property
    def _names_root(self) -> bool:
        return ROOT_RELATION in self.offered("deprel")

    def problems(self, entry: Entry) -> list[Problem]:
        """A sentence may have no tree at all, but not a part of one."""
        if "deps" not in self.fields or not entry.has("deps"):
            return []
        forms, relations = entry.forms, entry.values("deprel")
        numbers = {str(number): number for number in range(len(forms) + 1)}
        heads = {word: numbers[head] for word, head in enumerate(entry.values("head"), 1) if head in numbers}
        roots, circling = [word for word, head in heads.items() if not head], _in_cycles(heads)
        problems, names_root = [], self._names_root
        for word, (form, relation) in enumerate(zip(forms, relations, strict=True), 1):
            is_called_root = relation.casefold() == ROOT_RELATION
            faults = (
                (word not in heads, "head", "has no head"),
                (word in roots and len(roots) > 1, "head", f"is one of {len(roots)} roots, and a tree has one"),
                (word in circling, "head", "is in a cycle of heads, which never reaches the root"),
                (not relation, "deprel", "has no relation"),
                (is_called_root and word not in roots, "deprel", "has a head, so its relation cannot be root"),
                (names_root and word in roots and not is_called_root, "deprel", "needs the relation root"),
            )
            named = f"Word {word}, \u2068{form}\u2069,"  # isolated, since it may run from right to left
            problems += [Problem(word, column, f"{named} {what}.") for is_so, column, what in faults if is_so][:1]
        return problems


def _in_cycles(heads: dict[int, int]) -> set[int]:
    above = dict(heads)
    for _ in range(len(heads).bit_length()):  # each round doubles how far up a word has climbed
        above = {word: above.get(head, 0) for word, head in above.items()}
    return {*above.values()} - {0}
