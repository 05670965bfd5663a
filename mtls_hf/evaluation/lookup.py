"""The baseline that gives each word its most frequent tag in the training data, and which tags met there."""

import hashlib
import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import Self

from transformers.utils import cached_file

from mtls_hf.data import Sentence
from mtls_hf.errors import MTLSError
from mtls_hf.inference.checkpoints import PathLike, reading_checkpoint
from mtls_hf.text.characters import nfc

LOOKUP_FILE = "lookup.json"


def _hashed(word: str) -> str:
    """The table is saved and published with a model, so it does not spell out the training words."""
    return hashlib.blake2b(nfc(word).encode(), digest_size=6).hexdigest()


@dataclass
class Lookup:
    tags: dict[str, str]  # by hashed word
    otherwise: str  # the most frequent tag of all
    # How often each tag followed each, for `adapt`. The empty tag is a sentence's edge.
    pairs: dict[str, dict[str, int]] = field(default_factory=dict)

    @classmethod
    def learn(cls, sentences: Iterable[Sentence]) -> Self:
        by_word: defaultdict[str, Counter[str]] = defaultdict(Counter)
        following: defaultdict[str, Counter[str]] = defaultdict(Counter)
        overall: Counter[str] = Counter()
        tagged: Counter[tuple[str, str]] = Counter()
        for sentence in sentences:
            tagged.update(zip(sentence.words, sentence.tags, strict=True))
            for first, second in pairwise(["", *sentence.tags, ""]):
                following[first][second] += 1
        for (word, tag), count in tagged.items():
            by_word[_hashed(word)][tag] += count
            overall[tag] += count
        tags = {word: counts.most_common(1)[0][0] for word, counts in by_word.items()}
        return cls(tags, overall.most_common(1)[0][0], {tag: dict(counts) for tag, counts in following.items()})

    def knows(self, word: str) -> bool:
        return _hashed(word) in self.tags

    def tag(self, words: Sequence[str]) -> list[str]:
        return [self.tags.get(_hashed(word), self.otherwise) for word in words]

    def to_json(self) -> str:
        # Sorted, so that the order of the training text is not kept.
        return json.dumps(vars(self), separators=(",", ":"), sort_keys=True)

    @classmethod
    def from_json(cls, data: bytes) -> Self:
        try:
            return cls(**json.loads(data))
        except (ValueError, TypeError) as error:
            raise MTLSError(f"the model's {LOOKUP_FILE} is damaged or cut off. Copy or download it again.") from error


def load_lookup(path: PathLike) -> Lookup | None:
    """Only `finetune` saves one."""
    with reading_checkpoint(path):
        file = cached_file(path, LOOKUP_FILE, _raise_exceptions_for_missing_entries=False)
        return Lookup.from_json(Path(file).read_bytes()) if file else None
