"""One label a word, each chosen alone."""

from collections.abc import Mapping, Sequence

import numpy as np

from mtls_hf.heads.base import Answers, Head, Scores, blocks, chances_of


class TagHead(Head):
    kind = "tags"

    def targets(self, words: Sequence[str], columns: Mapping[str, Sequence[str]]) -> list[list[int]]:
        return [[label] for label in self._label_ids(columns[self.name])]

    def decode(self, scores: Scores, lengths: Sequence[int]) -> np.ndarray:
        """Each word's index into `labels`."""
        best = np.empty(len(scores), np.intp)
        for block in blocks(0, len(scores)):
            best[block] = scores[block].argmax(1)
        return best

    def answer(self, scores: Scores, sentences: Sequence[Sequence[str]], with_chances: bool = False) -> Answers:
        best, chances = self.decode(scores, list(map(len, sentences))), []
        for block in blocks(0, len(scores) * with_chances):
            chances += chances_of(scores[block], best[block], self.temperature).tolist()
        return Answers({self.name: list(map(self.labels.__getitem__, best.tolist()))}, chances)
