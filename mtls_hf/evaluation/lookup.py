"""The baseline that gives each word its most frequent tag in the training data, and which tags met there."""

import json
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import Self

from mtls_hf.errors import MTLSError, damaged
from mtls_hf.tagger.saved_model import SavedModel
from mtls_hf.text.characters import nfc
from mtls_hf.text.privacy import digest, is_private, outline, seal, unseal
from mtls_hf.text.sentence import Sentence

LOOKUP_FILE = "lookup.json"  # it tells the tag of any word that someone guesses, so it is never uploaded
TAG_PAIRS_FILE = "tag_pairs.json"

TagPairs = dict[str, dict[str, int]]  # how often each tag followed each, for `adapt`
SENTENCE_EDGE = ""
_SEALED, _NO_TAG = "\t", "_"  # no tag holds a tab
_FEWEST_WORDS_TO_GUESS = 300  # among fewer, every word is rare


def _key(word: str) -> str:
    """A number or an address stands for all that look like it. The space keeps those apart from real words."""
    return f" {outline(nfc(word))}" if is_private(word) else nfc(word)


def _hashed(key: str) -> str:
    return digest(key, size=6)


@dataclass
class Lookup:
    tags: dict[str, str]  # by hashed word
    otherwise: str  # the most frequent tag of the rarest words, which unseen words are most like
    pairs: TagPairs = field(default_factory=dict)

    @classmethod
    def learn(
        cls,
        sentences: Collection[Sentence],
        word_list: Mapping[str, list[str]] | None = None,
        old: Self | None = None,
        labels: Collection[str] | None = None,
    ) -> Self:
        """A word that the sentences lack gets its usual tag in `word_list`. What an `old` table has, stays.

        One that is to be saved needs the model's `labels`. Any other tag, such as a lemma, is sealed under its word.
        """
        tagged = Counter(pair for one in sentences for pair in zip(one.words, one.tags, strict=True) if pair[1])
        seen = {_key(word) for word, _ in tagged}
        tagged.update((word, listed[0]) for word, listed in (word_list or {}).items() if _key(word) not in seen)
        if not tagged:
            raise MTLSError("no word of the training data has a tag.")
        shown = {tag for _, tag in tagged} if labels is None else set(labels)
        by_key: defaultdict[str, Counter[str]] = defaultdict(Counter)
        for (word, tag), count in tagged.items():
            by_key[_key(word)][tag if tag in shown or not (is_private(word) or is_private(tag)) else _NO_TAG] += count
        usual = {key: counts.most_common(1)[0][0] for key, counts in by_key.items()}
        fewest = min(counts.total() for counts in by_key.values())
        of_rarest = Counter(tag for key, tag in usual.items() if by_key[key].total() == fewest and tag in shown)
        otherwise = max(of_rarest, key=of_rarest.__getitem__, default=_NO_TAG)
        if old and len(usual) < _FEWEST_WORDS_TO_GUESS:
            otherwise = old.otherwise
        tags = {_hashed(key): tag if tag in shown else _SEALED + seal(tag, key) for key, tag in usual.items()}
        return cls(tags | (old.tags if old else {}), otherwise, _count_pairs(sentences, shown))

    def knows(self, word: str) -> bool:
        return self._find(word) is not None

    def tag(self, words: Sequence[str]) -> list[str]:
        return [self._find(word) or self.otherwise for word in words]

    def _find(self, word: str) -> str | None:
        for key in nfc(word), _key(word):  # release 0.2 saved numbers and addresses under their own hashes
            if tag := self.tags.get(_hashed(key)):
                return unseal(tag[1:], key) if tag[0] == _SEALED else tag
        return None

    def to_json(self) -> str:
        # Sorted, so that the order of the training text is not kept.
        return json.dumps({"tags": self.tags, "otherwise": self.otherwise}, separators=(",", ":"), sort_keys=True)

    @classmethod
    def from_json(cls, data: bytes) -> Self:
        try:
            return cls(**json.loads(data))
        except (ValueError, TypeError) as error:
            raise damaged(LOOKUP_FILE) from error

    def save(self, folder: Path) -> None:
        (folder / LOOKUP_FILE).write_text(self.to_json(), encoding="utf-8")
        save_tag_pairs(self.pairs, folder)


def _count_pairs(sentences: Iterable[Sentence], tags: set[str]) -> TagPairs:
    following: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for sentence in sentences:
        known = (tag if tag in tags else None for tag in sentence.tags)
        for first, second in pairwise([SENTENCE_EDGE, *known, SENTENCE_EDGE]):
            if first is not None and second is not None:
                following[first][second] += 1
    return {tag: dict(counts) for tag, counts in following.items()}


def load_lookup(saved: SavedModel) -> Lookup | None:
    """Only a folder that `finetune` wrote has one."""
    data = saved.read(LOOKUP_FILE)
    return None if data is None else Lookup.from_json(data)


def save_tag_pairs(pairs: TagPairs, folder: Path) -> None:
    if pairs:
        (folder / TAG_PAIRS_FILE).write_text(json.dumps(pairs, sort_keys=True), encoding="utf-8")


def load_tag_pairs(saved: SavedModel) -> TagPairs:
    if (data := saved.read(TAG_PAIRS_FILE)) is None:
        lookup = load_lookup(saved)  # a checkpoint of release 0.1 holds them there
        return lookup.pairs if lookup else {}
    try:
        return {first: dict(counts) for first, counts in json.loads(data).items()}
    except (ValueError, TypeError, AttributeError) as error:
        raise damaged(TAG_PAIRS_FILE) from error
