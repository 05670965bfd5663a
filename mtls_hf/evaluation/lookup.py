"""The baseline that gives each word its most frequent tag in the training data."""

import json
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from mtls_hf.errors import MTLSError, damaged
from mtls_hf.tagger.saved_model import SavedModel
from mtls_hf.text.characters import nfc
from mtls_hf.text.privacy import digest, is_private, outline, seal, unseal
from mtls_hf.text.sentence import Sentence

LOOKUP_FILE = "lookup.json"  # it tells the tag of any word that someone guesses, so it is never uploaded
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
        return cls(tags | (old.tags if old else {}), otherwise)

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
            values = json.loads(data)
            return cls(values["tags"], values["otherwise"])
        except (ValueError, TypeError, KeyError) as error:
            raise damaged(LOOKUP_FILE) from error

    def save(self, folder: Path) -> None:
        (folder / LOOKUP_FILE).write_text(self.to_json(), encoding="utf-8")


def load_lookup(saved: SavedModel) -> Lookup | None:
    """Only a folder that `finetune` wrote has one."""
    data = saved.read(LOOKUP_FILE)
    return None if data is None else Lookup.from_json(data)
