"""`project`: labels a translation from its English side."""

import logging
import math
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from mtls_hf.commands.checks import check_project
from mtls_hf.data import read_labelled
from mtls_hf.data.formats.bitexts import Bitext, Pair, read_bitext
from mtls_hf.data.labelling import MODEL_LABELLED
from mtls_hf.data.writing.as_conllu import ConlluWriter
from mtls_hf.data.writing.new_files import check_are_new, write_new
from mtls_hf.errors import MTLSError
from mtls_hf.files import PathLike
from mtls_hf.render.font_archive import bundled_fonts
from mtls_hf.split.splitter import Splitter
from mtls_hf.tagger.tagging import Tagger
from mtls_hf.text.characters import nfc
from mtls_hf.text.sentence import UNLABELLED, check_tag
from mtls_hf.training.splitter import train_splitter
from mtls_hf.translation.carrying import Votes, carry_entities, vote_on_tags
from mtls_hf.translation.linking import Linker, SplitPair, split_pairs, tokens_of

logger = logging.getLogger(__name__)

_ENGLISH_WORDS = frozenset("the of and to a in is that it you i he was for not with are have be this".split())
_LEAST_ENGLISH_SHARE, _FEWEST_JUDGED_WORDS = 0.08, 500  # those are a quarter of English text


def project(
    bitext: Bitext,
    *,
    model: PathLike | None = None,
    output: PathLike | None = None,
    split_like: PathLike | None = None,
    pretokenized: bool = False,
    method: str = "auto",
) -> Iterator[str]:
    """Yields the translation in `bitext` as model-labelled CoNLL-U, a pair at a time. Doubtful words get no label.

    `model` tags the source side, and is by default an English part-of-speech tagger. `method` is that of `align`.
    The translation is split as the labelled file `split_like` is, or with `pretokenized` both sides are at spaces.
    With `output`, a new file, it writes that before it returns, and yields nothing.
    """
    check_project({"split_like": split_like, "pretokenized": pretokenized})
    check_are_new(output)
    texts = _written(Projection(model, split_like, pretokenized, method), bitext)
    if output is None:
        return texts
    write_new(output, texts)
    return iter(())


class Projected(NamedTuple):
    pairs: list[SplitPair]  # those that have both sides
    tags: list[list[str]]
    votes: Votes | None  # entities have none


class Projection:
    def __init__(self, model: PathLike | None, split_like: PathLike | None, pretokenized: bool, method: str) -> None:
        self.linker, self.is_english, self._pretokenized = Linker(method), model is None, pretokenized
        self.source = Tagger.ready("eng", fast=True) if model is None else Tagger.from_pretrained(model)
        if not self.source.head.is_tag:
            raise MTLSError("only tags and entities can be carried across, and this model gives lemmas or trees.")
        for label in self.source.labels:
            check_tag(label)
        self.splitter, self._letters = Splitter(bundled_fonts().characters), None
        if split_like is not None:
            examples = read_labelled(split_like)
            self.splitter = train_splitter(examples, self.splitter.characters)
            self._letters = {letter for sentence in examples for word in sentence.words for letter in nfc(word)}
        self.target_splitter = None if pretokenized else self.splitter

    def parts(self, bitext: Bitext, most_words: float = math.inf, seed: int = 0) -> Iterator[Projected]:
        """Every pair is aligned, but only a random `most_words` of each part are labelled."""
        splitters = None if self._pretokenized else self.source.splitter, self.target_splitter
        for part in self.linker.parts(split_pairs(self._spelt_like_examples(read_bitext(bitext)), splitters)):
            if not (kept := sample_indices([len(one.source and one.target) for one in part.pairs], most_words, seed)):
                continue
            pairs, chances = [part.pairs[i] for i in kept], [part.chances[i] for i in kept]
            sources, targets, labels = [one.source for one in pairs], [one.target for one in pairs], self.source.labels
            if self.is_english:
                _check_is_english(sources)
            tags = self.source.tag(sources)
            if self.source.field.is_entities:
                yield Projected(pairs, carry_entities(targets, tags, chances, labels), None)
            else:
                if self.is_english:
                    chances = list(map(_without_english_particles, sources, tags, chances))
                votes = vote_on_tags(targets, tags, chances, labels)
                yield Projected(pairs, named(votes.sure_tags(), labels, targets), votes)

    def _spelt_like_examples(self, pairs: Iterator[Pair]) -> Iterator[Pair]:
        """Without the marks that the examples never have, such as Coptic strokes, which would hide their words."""
        dropped: set[str] = set()
        for pair in pairs:
            if self._letters is not None:
                text, category = nfc(pair.target), self.splitter.characters.category
                if new := {letter for letter in set(text) - self._letters - dropped if category(letter) == "Mn"}:
                    dropped |= new
                    names = ", ".join(f"U+{ord(letter):04X}" for letter in sorted(new))
                    logger.warning(
                        "The --split-like file has no mark %s, so the translation is read without it.", names
                    )
                pair = pair._replace(target=text.translate(dict.fromkeys(map(ord, dropped))))
            yield pair


def sample_indices(lengths: list[int], words: float, seed: int) -> list[int]:
    """Of random sentences that have about so many words, in order. None of them is empty."""
    order = np.random.default_rng(seed % 2**64).permutation(np.flatnonzero(lengths))
    return sorted(order[: np.take(lengths, order).cumsum().searchsorted(words) + 1].tolist())


def _without_english_particles(words: list[str], tags: list[str], chances: np.ndarray) -> np.ndarray:
    """What `to` and `'s` are linked to is seldom a particle."""
    is_kept = [tag != "PART" or word.lower() not in ("to", "'s", "’s") for word, tag in zip(words, tags, strict=True)]
    return chances * np.array(is_kept, bool)[:, None]


def named(numbers: np.ndarray, labels: list[str], sentences: list[list[str]]) -> list[list[str]]:
    """Labels by their numbers, or -1 for none, for the words end to end."""
    tags = map([*labels, UNLABELLED].__getitem__, numbers.tolist())
    return [list(islice(tags, len(words))) for words in sentences]


def _check_is_english(sentences: list[list[str]]) -> None:
    words = [word.lower() for sentence in sentences for word in sentence]
    is_latin = 2 * sum(map(str.isascii, words)) >= len(words)
    is_foreign = len(words) >= _FEWEST_JUDGED_WORDS and sum(
        w in _ENGLISH_WORDS for w in words
    ) < _LEAST_ENGLISH_SHARE * len(words)
    if not is_latin or is_foreign:
        raise MTLSError(
            "the first side of the bitext is not English. Put English first, or give its tagger with --model."
        )


def _written(projection: Projection, bitext: Bitext) -> Iterator[str]:
    writer = ConlluWriter([projection.source.field.conllu_name], projection.splitter.characters)
    for part in projection.parts(bitext):
        for one, tags in zip(part.pairs, part.tags, strict=True):
            pair = one.pair
            notes = {
                "source_id": pair.identifier or pair.location.rpartition(", ")[2],
                "text_en" if projection.is_english else "source_text": pair.source,
            }
            comments = [f"{MODEL_LABELLED}, carried across from a translation"]
            comments += (f"# {key} = {' '.join(nfc(value).split())}" for key, value in notes.items() if value.strip())
            tokens = tokens_of(pair.target, projection.target_splitter)
            yield writer.finished(writer.split_text(pair.target, tokens, tags), comments)
