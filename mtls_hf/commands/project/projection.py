"""Labels a bitext's first side, links the words, and carries the labels across."""

import logging
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from operator import itemgetter
from random import Random
from typing import NamedTuple

import numpy as np

from mtls_hf.data import read_labelled
from mtls_hf.data.field_values import Fields
from mtls_hf.data.formats.bitexts import Bitext, Pair, read_bitext
from mtls_hf.files import PathLike
from mtls_hf.heads.base import Head
from mtls_hf.heads.trees import TreeHead
from mtls_hf.render.font_archive import bundled_fonts
from mtls_hf.split.splitter import Splitter
from mtls_hf.tagger.saved_model import SavedModel
from mtls_hf.text.characters import nfc
from mtls_hf.text.sentence import Sentence
from mtls_hf.training.splitter import train_splitter
from mtls_hf.translation.carried_trees import carry_arcs, carry_features, counterparts
from mtls_hf.translation.carrying import Votes, carry_entities, named, vote_on_tags
from mtls_hf.translation.linking import Linker, SplitPair, split_pairs
from mtls_hf.translation.source_side import carried_heads, source_tagger

logger = logging.getLogger(__name__)

_OPENING_PAIRS = 300  # by which the languages are judged

Linked = tuple[SplitPair, np.ndarray]


class Projected(NamedTuple):
    pairs: list[SplitPair]  # those that have both sides
    sentences: list[Sentence]  # of their second sides, with the carried `fields`
    votes: dict[str, Votes]  # by the name of each head of tags


class Projection:
    """It reads the bitext once, for `parts` or for a `sample`."""

    def __init__(
        self,
        bitext: Bitext,
        model: PathLike | SavedModel | None,
        fields: Fields | None,
        language: str | None,
        fast: bool,
        pretokenized: bool,
        method: str = "auto",
    ) -> None:
        self.linker = Linker("statistical" if fast and method == "auto" else method)
        self._rest, self._pretokenized = read_bitext(bitext), pretokenized
        self._opening = list(islice(self._rest, _OPENING_PAIRS))
        self.source = source_tagger(model, language, fast, "\n".join(pair.source for pair in self._opening))
        self.heads = carried_heads(self.source.heads, fields, is_ready=model is None)
        self.splitter = Splitter(bundled_fonts().characters)
        self._letters: set[str] | None = None
        self._dropped_marks: set[str] = set()

    @property
    def target_splitter(self) -> Splitter | None:
        return None if self._pretokenized else self.splitter

    def split_like(self, file: PathLike) -> None:
        self.learn_splitter(examples := read_labelled(file))
        self._letters = {letter for sentence in examples for word in sentence.words for letter in nfc(word)}

    def learn_splitter(self, examples: list[Sentence]) -> None:
        self.splitter = train_splitter(examples, self.splitter.characters)

    def labse_knows_both(self) -> bool:
        return self.linker.labse_knows([(one.source, one.target) for one in self._split(iter(self._opening))])

    def parts(self) -> Iterator[Projected]:
        return (self._carried(linked) for linked in self._linked() if linked)

    def sample(self, words: int, seed: int) -> Projected:
        """Every pair is aligned, but only random ones of about so many words are labelled."""
        kept: list[tuple[float, Linked]] = []
        random, pairs = Random(seed), 0
        for linked in self._linked():
            kept = sorted([*kept, *((random.random(), one) for one in linked)], key=itemgetter(0))
            del kept[1 + np.cumsum([len(pair.target) for _, (pair, _) in kept]).searchsorted(words) :]
            pairs += len(linked)
        logger.info("%s pairs are aligned, and %s of them are labelled to train on.", f"{pairs:,}", f"{len(kept):,}")
        return self._carried([one for _, one in kept])

    def _linked(self) -> Iterator[list[Linked]]:
        for part in self.linker.parts(self._split(chain(self._opening, self._rest))):
            yield [(one, chances) for one, chances in zip(*part, strict=True) if one.source and one.target]

    def _split(self, pairs: Iterator[Pair]) -> Iterator[SplitPair]:
        splitters = None if self._pretokenized else self.source.splitter, self.target_splitter
        return split_pairs(map(self._spelt_like_examples, pairs), splitters)

    def _carried(self, linked: list[Linked]) -> Projected:
        pairs, chances = [pair for pair, _ in linked], [own for _, own in linked]
        sources, targets = self.source.annotate([one.source for one in pairs]), [one.target for one in pairs]
        if self.source.language == "eng":
            chances = list(map(_without_english_particles, sources, chances))
        first, columns, votes = self.source.head, dict[str, list[list[str]]](), dict[str, Votes]()
        for head in (head for head in dict.fromkeys([first, *self.heads]) if head.is_tag):
            tags = [one.fields[head.name] for one in sources]
            if head.field.is_entities:
                columns[head.name] = carry_entities(targets, tags, chances, head.labels)
            else:
                votes[head.name] = vote_on_tags(targets, tags, chances, head.labels)
                columns[head.name] = named(votes[head.name].sure_tags(), head.labels, targets)
        sentences = []
        for number, (source, words, links) in enumerate(zip(sources, targets, chances, strict=True)):
            own = {name: values[number] for name, values in columns.items()}
            own |= _carried_by_counterparts(self.heads, source, links, own[first.name] if first.name in votes else None)
            fields = {column: own[column] for head in self.heads for column in head.columns}
            sentences.append(Sentence(words, fields[self.heads[0].columns[0]], fields=fields))
        return Projected(pairs, sentences, votes)

    def _spelt_like_examples(self, pair: Pair) -> Pair:
        """Without the marks that the examples never have, such as Coptic strokes, which would hide their words."""
        if self._letters is None:
            return pair
        text, category, dropped = nfc(pair.target), self.splitter.characters.category, self._dropped_marks
        if new := {letter for letter in set(text) - self._letters - dropped if category(letter) == "Mn"}:
            dropped |= new
            names = ", ".join(f"U+{ord(letter):04X}" for letter in sorted(new))
            logger.warning("The --split-like file has no mark %s, so the translation is read without it.", names)
        return pair._replace(target=text.translate(dict.fromkeys(map(ord, dropped))))


def _carried_by_counterparts(
    heads: Sequence[Head], source: Sentence, chances: np.ndarray, tags: list[str] | None
) -> dict[str, list[str]]:
    """Features and trees. A link counts only where the target word has got the source word's tag."""
    if all(head.is_tag for head in heads):
        return {}
    may_link = np.ones(chances.shape, bool) if tags is None else np.equal.outer(source.tags, tags)
    sources, fields = counterparts(chances, source.fields.get("head"), may_link), dict[str, list[str]]()
    for head in heads:
        if isinstance(head, TreeHead):
            fields |= carry_arcs(sources, chances, source.fields["head"], source.fields["deprel"])
        elif not head.is_tag:
            fields[head.name] = carry_features(sources, source.fields[head.name])
    return fields


def _without_english_particles(source: Sentence, chances: np.ndarray) -> np.ndarray:
    """What `to` and `'s` are linked to is seldom a particle."""
    tagged = zip(source.words, source.tags, strict=True)
    is_kept = [tag != "PART" or word.lower() not in ("to", "'s", "’s") for word, tag in tagged]
    return chances * np.array(is_kept, bool)[:, None]
