"""The baseline that gives each word its most frequent tag in the training data, and which tags met there."""

import hashlib
import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import Any, Self

from mtls_hf.errors import MTLSError
from mtls_hf.files import PathLike, read_side_file
from mtls_hf.text.characters import nfc
from mtls_hf.text.sentence import UNLABELLED, Sentence

LOOKUP_FILE = "lookup.json"  # it tells the tag of any word that someone guesses, so it is never uploaded
TAG_PAIRS_FILE = "tag_pairs.json"

TagPairs = dict[str, dict[str, int]]  # how often each tag followed each, for `adapt`
SENTENCE_EDGE = ""
_FEWEST_WORDS_TO_GUESS = 300  # among fewer, every word is rare


def _hashed(word: str) -> str:
    return hashlib.blake2b(nfc(word).encode(), digest_size=6).hexdigest()


@dataclass
class Lookup:
    tags: dict[str, str]  # by hashed word
    otherwise: str  # the most frequent tag of the rarest words, which unseen words are most like
    pairs: TagPairs = field(default_factory=dict)

    @classmethod
    def learn(
        cls, sentences: Iterable[Sentence], word_list: Mapping[str, list[str]] | None = None, old: Self | None = None
    ) -> Self:
        """A word that the sentences lack gets its usual tag in `word_list`. What an `old` table has, stays."""
        following: defaultdict[str, Counter[str]] = defaultdict(Counter)
        tagged: Counter[tuple[str, str]] = Counter()
        for sentence in sentences:
            tagged.update(zip(sentence.words, sentence.tags, strict=True))
            labels = (None if tag == UNLABELLED else tag for tag in sentence.tags)
            for first, second in pairwise([SENTENCE_EDGE, *labels, SENTENCE_EDGE]):
                if first is not None and second is not None:
                    following[first][second] += 1
        by_word: defaultdict[str, Counter[str]] = defaultdict(Counter)
        for (word, tag), count in tagged.items():
            if tag != UNLABELLED:
                by_word[_hashed(word)][tag] += count
        for word, listed in (word_list or {}).items():
            by_word.setdefault(_hashed(word), Counter(listed[:1]))
        if not by_word:
            raise MTLSError("no word of the training data has a tag.")
        tags = {word: counts.most_common(1)[0][0] for word, counts in by_word.items()}
        fewest = min(counts.total() for counts in by_word.values())
        of_rarest = Counter(tags[word] for word, counts in by_word.items() if counts.total() == fewest)
        otherwise = old.otherwise if old and len(tags) < _FEWEST_WORDS_TO_GUESS else of_rarest.most_common(1)[0][0]
        pairs = {tag: dict(counts) for tag, counts in following.items()}
        return cls(tags | (old.tags if old else {}), otherwise, pairs)

    def knows(self, word: str) -> bool:
        return _hashed(word) in self.tags

    def tag(self, words: Sequence[str]) -> list[str]:
        return [self.tags.get(_hashed(word), self.otherwise) for word in words]

    def to_json(self) -> str:
        # Sorted, so that the order of the training text is not kept.
        return json.dumps({"tags": self.tags, "otherwise": self.otherwise}, separators=(",", ":"), sort_keys=True)

    @classmethod
    def from_json(cls, data: bytes) -> Self:
        try:
            return cls(**json.loads(data))
        except (ValueError, TypeError) as error:
            raise _damaged(LOOKUP_FILE) from error

    def save(self, folder: Path) -> None:
        (folder / LOOKUP_FILE).write_text(self.to_json(), encoding="utf-8")
        save_tag_pairs(self.pairs, folder)


def load_lookup(model: PathLike, **hub_options: Any) -> Lookup | None:
    """Only a folder that `finetune` wrote has one."""
    data = read_side_file(model, LOOKUP_FILE, **hub_options)
    return None if data is None else Lookup.from_json(data)


def save_tag_pairs(pairs: TagPairs, folder: Path) -> None:
    if pairs:
        (folder / TAG_PAIRS_FILE).write_text(json.dumps(pairs, sort_keys=True), encoding="utf-8")


def load_tag_pairs(model: PathLike) -> TagPairs:
    if (data := read_side_file(model, TAG_PAIRS_FILE)) is None:
        lookup = load_lookup(model)  # a checkpoint of release 0.1 holds them there
        return lookup.pairs if lookup else {}
    try:
        return {first: dict(counts) for first, counts in json.loads(data).items()}
    except (ValueError, TypeError, AttributeError) as error:
        raise _damaged(TAG_PAIRS_FILE) from error


def _damaged(name: str) -> MTLSError:
    return MTLSError(f"the model's {name} is damaged or cut off. Copy or download it again.")
