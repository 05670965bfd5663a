"""Counts in dependency trees the eight word orders that Matthew Dryer surveys in WALS."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

Columns = Mapping[Any, Sequence[str]]

FEATURES = {
    "81A": "subject, object and verb",
    "82A": "subject and verb",
    "83A": "object and verb",
    "85A": "adposition and noun phrase",
    "86A": "genitive and noun",
    "87A": "adjective and noun",
    "88A": "demonstrative and noun",
    "89A": "numeral and noun",
}
NO_DOMINANT_ORDER = "No dominant order"
_DOMINANCE = 2  # Dryer's rule: more than twice as frequent as the next order
_NOUNS = ("NOUN", "PROPN")
_MODIFIERS = {"86A": "Genitive", "87A": "Adjective", "88A": "Demonstrative", "89A": "Numeral"}


class WordOrder:
    def __init__(self) -> None:
        self._counts: defaultdict[str, Counter[str]] = defaultdict(Counter)

    def add(self, columns: Columns) -> None:
        """A sentence's columns of CoNLL-U. One without parts of speech and a tree adds nothing."""
        if all(name in columns for name in ("upos", "head", "deprel")):
            for feature, order in _orders(columns):
                self._counts[feature][order] += 1

    def features(self) -> dict[str, dict[str, Any]] | None:
        """By WALS's number, each one's `name`, `counts` and `order`, which is `None` without any example."""
        if not any(self._counts.values()):
            return None
        counts, names = {feature: self._counts[feature] for feature in FEATURES}, dict(FEATURES)
        if not counts["88A"] and self._counts["determiner"]:
            counts["88A"], names["88A"] = (
                self._counts["determiner"],
                "any determiner and noun, for lack of PronType=Dem",
            )
        return {
            feature: {"name": names[feature], "order": _dominant(own), "counts": dict(own.most_common())}
            for feature, own in counts.items()
        }


def _dominant(counts: Counter[str]) -> str | None:
    (order, first), (_, second) = [*counts.most_common(2), ("", 0), ("", 0)][:2]
    return None if not first else order if first > _DOMINANCE * second else NO_DOMINANT_ORDER


def _orders(columns: Columns) -> Iterator[tuple[str, str]]:
    """WALS counts subjects, objects and genitives that are nouns, since pronouns often stand elsewhere."""
    tags, features = columns["upos"], columns.get("feats", [""] * len(columns["upos"]))
    numbers = {str(number + 1): number for number in range(len(tags))}
    clauses: defaultdict[int, dict[str, int]] = defaultdict(dict)
    for word, (head, label) in enumerate(zip(columns["head"], columns["deprel"], strict=True)):
        if (parent := numbers.get(head)) is None:
            continue
        relation, tag, is_first = label.partition(":")[0], tags[word], word < parent
        if relation in ("nsubj", "obj") and tags[parent] == "VERB" and tag in _NOUNS:
            role, feature = ("S", "82A") if relation == "nsubj" else ("O", "83A")
            clauses[parent] |= {role: word, "V": parent}
            yield feature, f"{role}V" if is_first else f"V{role}"
        elif relation == "case" and tag == "ADP" and tags[parent] in (*_NOUNS, "PRON"):
            yield "85A", "Prepositions" if is_first else "Postpositions"
        elif tags[parent] == "NOUN" and (feature := _modifier(relation, tag, features[word])):
            name = _MODIFIERS.get(feature, _MODIFIERS["88A"])
            yield feature, f"{name}-Noun" if is_first else f"Noun-{name}"
    yield from (("81A", "".join(sorted(own, key=own.__getitem__))) for own in clauses.values() if len(own) == 3)


def _modifier(relation: str, tag: str, features: str) -> str:
    if relation in ("det", "amod", "nmod") and "PronType=Dem" in features and tag in ("DET", "ADJ"):
        return "88A"
    if relation == "nmod" and tag in _NOUNS:
        return "86A"
    if relation == "det":
        return "determiner"
    return {("amod", "ADJ"): "87A", ("nummod", "NUM"): "89A"}.get((relation, tag), "")
