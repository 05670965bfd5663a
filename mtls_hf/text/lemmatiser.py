"""All the steps from a word to its lemma: its letters are read, a rule changes its ends, and edits its inside.

They are part of the saved format.
"""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from mtls_hf.text.characters import nfc, nfd
from mtls_hf.text.inner_edits import InnerEditor, edited
from mtls_hf.text.lemma_rules import CASINGS, RuleTable, lemma_hashes, pack_hashes, small_letters, unpack_hashes
from mtls_hf.text.letter_map import LetterMap
from mtls_hf.text.privacy import is_private, outline

Ways = tuple[Sequence[int], int | None]  # the rules that give a lemma's letters, and the casing that gives its capitals

# It stops at an apostrophe or another script, where an ending may follow.
_ADDRESS = re.compile(r"(\w+://|www\.|[\w.+-]+@\w|[\w.-]+\.[a-z]{2,}/)[!-&(-~]*", re.ASCII)
_CACHED = 2**16


class _Evidence(NamedTuple):
    """What a rule's result adds to its score. Training does without, since there every right lemma is a known one."""

    if_known: float  # for a lemma of the training data
    if_ending: float  # for each of the `endings` that it shares with one
    endings: tuple[int, ...]
    if_unknown: float  # or else, for each letter that the rule matches: a long rule comes from few words


_EVIDENCE, _FORMER_EVIDENCE = _Evidence(3.5, 1.6, (3, 5), -1.0), _Evidence(4.0, 4.0, (3,), 0.0)
_NO_EVIDENCE = _Evidence(0.0, 0.0, (), 0.0)  # for words cut into morphemes, which are new whenever the word is


class Lemmatiser:
    """Rules are known by their numbers. Models before format 5 have no `letters`."""

    def __init__(
        self, labels: Sequence[str], hashes: str, letters: LetterMap | None, editor: Sequence[str], are_lemmas: bool
    ) -> None:
        self.table, self._known, self._letters = RuleTable(labels), unpack_hashes(hashes), letters
        self._editor = InnerEditor(*editor) if editor else None
        evidence = _NO_EVIDENCE if editor or not are_lemmas else _EVIDENCE if letters else _FORMER_EVIDENCE
        self._evidence = evidence
        self.matched_letters = np.array([rule.matched_letters for rule in self.table.rules], np.float32)
        self.least_bonus = evidence.if_unknown * self.matched_letters
        self._least_bonuses = self.least_bonus.tolist()
        self.most_bonus = evidence.if_known + evidence.if_ending * len(evidence.endings)
        self._edited: dict[str, str] = {}
        self._ways: dict[tuple[str, str], Ways] = {}
        cached = lru_cache(_CACHED)
        self.read, self._draft = cached(letters.read) if letters else str, cached(self._find_draft)
        self.bonus, self._written = cached(self._find_bonus), cached(self._write)
        self.candidates = lru_cache(_CACHED)(self.find_candidates)

    def plain(self, lemma: str) -> str:
        return nfc(self._letters.plain(lemma) if self._letters else lemma)

    def find_candidates(self, word: str) -> tuple[int, ...]:
        """The rules that fit the word."""
        return self.table.candidates(self.read(word))[: 1 if self._letters and _ADDRESS.fullmatch(word) else None]

    def lemmas(self, words: Sequence[str], rules: Iterable[int], casings: Iterable[int]) -> Iterable[str]:
        return map(self._written, self._finish(map(self._draft, words, rules, casings)), words)

    def hashes_with(self, lemmas: Iterable[str]) -> str:
        """Those of the known lemmas and of these, packed."""
        saved = (self.plain(lemma) for lemma in lemmas if self._letters or not is_private(lemma))
        return pack_hashes(self._known.union(*map(self._hashes, saved)))

    def ways(self, pairs: Sequence[tuple[str, str]]) -> list[Ways]:
        """From each word to its lemma."""
        ways = self._ways = self._ways if len(self._ways) < 4 * _CACHED else {}
        new = list({pair for pair in pairs if pair not in ways})
        drafts = (self._find_draft(word, rule, CASINGS.index(str)) for word, _ in new for rule in self.candidates(word))
        results = iter(self._finish(drafts))
        for word, lemma in new:
            rules, wanted = self.candidates(word), self.plain(lemma)
            right = {n: own for n, own in zip(rules, results, strict=False) if own.lower() == wanted.lower()}
            # One casing is learned, so a rule that needs another, as by spelling `I` anew as `i`, is wrong.
            by_casing = ([n for n, own in right.items() if nfc(cased(own)) == wanted] for cased in CASINGS)
            ways[word, lemma] = next(((own, c) for c, own in enumerate(by_casing) if own), (list(right), None))
        return [ways[pair] for pair in pairs]

    def _find_draft(self, word: str, rule: int, casing: int) -> str:
        draft = self.table.rules[rule].apply(word := self.read(word), casing)
        # A rule that leaves no letter gives the word back, which once kept its capitals.
        return nfc(CASINGS[casing](word)) if self._letters and draft is word else draft

    def _finish(self, drafts: Iterable[str]) -> Iterable[str]:
        """With the edits inside. A lemma of the training data needs none."""
        if not self._editor:
            return drafts
        drafts = list(drafts)
        done = self._edited = self._edited if len(self._edited) < _CACHED else {}  # another thread may use the old one
        new = {draft: draft for draft in drafts if draft not in done}
        if unknown := [draft for draft in new if self._hashes(draft)[0] not in self._known]:
            found = zip(unknown, self._editor.find(list(map(small_letters, unknown))), strict=True)
            new |= {draft: nfc(edited(nfd(draft), edits)) for draft, edits in found if edits}
        done |= new
        return map(done.__getitem__, drafts)

    def _write(self, lemma: str, word: str) -> str:
        if not self._letters:
            return lemma
        return word if _ADDRESS.fullmatch(word) else self._letters.write(lemma, word)

    def _hashes(self, lemma: str) -> list[int]:
        return lemma_hashes(outline(lemma) if self._letters else lemma, self._evidence.endings)

    def _find_bonus(self, word: str, rule: int) -> float:
        evidence, known = self._evidence, self._known
        whole, *endings = self._hashes(self._find_draft(word, rule, 0))
        shared = sum(map(known.__contains__, endings))
        return (evidence.if_known if whole in known else self._least_bonuses[rule]) + evidence.if_ending * shared
