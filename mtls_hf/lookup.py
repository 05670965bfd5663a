"""The baseline that gives each word its most frequent tag in the training data."""

import hashlib
import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

from .characters import nfc
from .data import Sentence
from .errors import MTLSError

LOOKUP_FILE = "lookup.json"


def _hashed(word: str) -> str:
    """The table is saved and published with a model, so it does not spell out the training words."""
    return hashlib.blake2b(nfc(word).encode(), digest_size=6).hexdigest()


@dataclass
class Lookup:
    tags: dict[str, str]  # by hashed word
    otherwise: str  # the most frequent tag of all

    @classmethod
    def learn(cls, sentences: Iterable[Sentence]) -> Self:
        pairs = Counter(pair for sentence in sentences for pair in zip(sentence.words, sentence.tags, strict=True))
        by_word: defaultdict[str, Counter[str]] = defaultdict(Counter)
        overall: Counter[str] = Counter()
        for (word, tag), count in pairs.items():
            by_word[_hashed(word)][tag] += count
            overall[tag] += count
        return cls(
            {word: counts.most_common(1)[0][0] for word, counts in by_word.items()}, overall.most_common(1)[0][0]
        )

    def tag(self, words: Sequence[str]) -> list[str]:
        return [self.tags.get(_hashed(word), self.otherwise) for word in words]

    def to_json(self) -> str:
        # Sorted, so that the order of the training text is not kept.
        kept = {word: tag for word, tag in sorted(self.tags.items()) if tag != self.otherwise}
        return json.dumps({"otherwise": self.otherwise, "tags": kept}, separators=(",", ":"))

    @classmethod
    def from_json(cls, data: bytes) -> Self:
        try:
            return cls(**json.loads(data))
        except (ValueError, TypeError) as error:
            raise MTLSError(f"the model's {LOOKUP_FILE} is damaged or cut off. Copy or download it again.") from error
