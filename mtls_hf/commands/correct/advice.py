"""What a model thinks of a sentence: its own labels, and for each word the likeliest others."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mtls_hf.commands.correct.restructuring import resplit
from mtls_hf.data.checking import WORDS, Marks
from mtls_hf.data.entry import Entry
from mtls_hf.heads.base import Head
from mtls_hf.heads.features import FeatureHead
from mtls_hf.heads.trees import LONGEST_PART, Roles, TreeHead, arc_scores, relation_scores
from mtls_hf.tagger.tagging import Tagger
from mtls_hf.text.fields import are_features
from mtls_hf.text.sentence import NO_VALUE

_OTHERS, _LEAST_CHANCE = 6, 0.001
_TRIES, _NOISE = 12, 3.0


class Opinion(NamedTuple):
    """On one label of one word."""

    chance: float | None  # that the present label is right, unless the model does not know that label
    likeliest: list[tuple[str, float | None]]


class Adviser:
    def __init__(self, tagger: Tagger, origin: str, replaces_labels: bool) -> None:
        """With `replaces_labels`, its labels are shown in place of an earlier model's."""
        self.tagger, self.origin, self.replaces_labels = tagger, origin, replaces_labels
        self.heads = {head.conllu_name: head for head in tagger.heads}

    def split(self, entries: Sequence[Entry]) -> None:
        """Anew, where the words are still a model's."""
        own = [entry for entry in entries if WORDS in entry.marks.unchecked and entry.is_unchanged]
        texts = [entry.text for entry in own]
        for entry, text, tokens in zip(own, texts, self.tagger.splitter.split_many(texts), strict=True):
            resplit(entry, text, tokens)

    def label(self, entries: Sequence[Entry], fields: Sequence[str]) -> None:
        """Fills those of the `fields` that it knows, and marks them as its own."""
        heads = {name: head for name, head in self.heads.items() if name in fields}
        for entry, answer in zip(entries, self.tagger.annotate([entry.forms for entry in entries]), strict=True):
            for name, head in heads.items():
                for column in head.columns:
                    values = ["" if value == NO_VALUE else value for value in answer.fields[column]]
                    entry.set_values(column if head.fills else name, values)
            if heads:
                entry.credit(self.origin)
            mark_as_proposed(entry, fields)

    def opinions(self, entry: Entry, fields: Sequence[str]) -> dict[str, list[Opinion]]:
        """By column."""
        words, found = entry.forms, dict[str, list[Opinion]]()
        if len(words) > LONGEST_PART:
            return found
        for head, scores in zip(self.tagger.heads, self.tagger.head_scores([words]), strict=True):
            if (name := head.conllu_name) not in fields:
                continue
            if isinstance(head, TreeHead):
                found |= _on_tree(head, scores, entry)
            elif head.is_tag or isinstance(head, FeatureHead):
                found[name] = _on_labels(head, scores, entry.values(name))
            else:
                found[name] = _on_open_field(head, scores, words, entry.values(name))
        return found


def mark_as_proposed(entry: Entry, fields: Sequence[str]) -> None:
    old = entry.marks
    unchecked = tuple(dict.fromkeys([*old.unchecked, *fields, *entry.filled_fields()]))
    entry.set_marks(Marks((), unchecked, entry.checksum, old.is_model_labelled))


def _opinion(scores: np.ndarray, labels: Sequence[str], given: str, temperature: float) -> Opinion:
    weights = np.exp((scores.astype(float) - scores.max()) / temperature)
    chances = (weights / weights.sum()).tolist()
    best = [at for at in np.argsort(-weights)[:_OTHERS].tolist() if chances[at] >= _LEAST_CHANCE]
    return Opinion(
        chances[labels.index(given)] if given in labels else None, [(labels[at], chances[at]) for at in best]
    )


def _on_labels(head: Head, scores: np.ndarray, given: list[str]) -> list[Opinion]:
    """Of features, only whole combinations are labels."""
    kept = [at for at, label in enumerate(head.labels) if head.is_tag or label == NO_VALUE or are_features([label])]
    labels = ["" if head.labels[at] == NO_VALUE else head.labels[at] for at in kept]
    return [_opinion(row, labels, own, head.temperature) for row, own in zip(scores[:, kept], given, strict=True)]


def _on_tree(head: TreeHead, scores: np.ndarray, entry: Entry) -> dict[str, list[Opinion]]:
    """The relations are those to a word's present head. To the network, the root is its own head."""
    roles, words = Roles.of(scores), np.arange(len(scores))
    arcs, on_heads, parents = arc_scores(roles), [], []
    for word, given in enumerate(entry.values("head")):
        labels = ["0" if other == word else str(other + 1) for other in range(len(words))]
        on_heads.append(_opinion(arcs[word], labels, given, head.temperature))
        parents.append(labels.index(given) if given in labels else int(arcs[word].argmax()))
    relations = relation_scores(roles, roles.relation_parent[parents], np.array(parents) - words)
    cases = zip(relations, entry.values("deprel"), strict=True)
    return {"head": on_heads, "deprel": [_opinion(row, head.labels, own, head.temperature) for row, own in cases]}


def _on_open_field(head: Head, scores: np.ndarray, words: list[str], given: list[str]) -> list[Opinion]:
    """A lemma or a gloss is built and not picked from a list. Its rivals are what slightly other scores would build."""
    columns, chances = head.answer(scores, [words], with_chances=True)
    random = np.random.default_rng(0)
    noisy = (scores + _NOISE * random.gumbel(size=scores.shape).astype(np.float32) for _ in range(_TRIES))
    rivals = zip(*(head.answer(own, [words]).columns[head.name] for own in noisy), strict=True)
    opinions = []
    for own, best, chance, others in zip(given, columns[head.name], chances, rivals, strict=True):
        likeliest = sorted({*others} - {best}, key=lambda label: (-others.count(label), label))[: _OTHERS // 2]
        options: list[tuple[str, float | None]] = [(best, chance), *((label, None) for label in likeliest)]
        opinions.append(Opinion(chance if own == best else 1 - chance, options))
    return opinions
