"""The position model: a hidden Markov model of how far the next word's link jumps (Vogel et al., 1996)."""

import numpy as np

LONGEST_JUMP = 12  # longer ones share a weight on each side
_UNLINKED = 0.2  # how likely a word is to have no partner, before its spelling is seen
_SMOOTHING = 0.1


class Jumps:
    def __init__(self) -> None:
        self._counts = np.zeros(2 * LONGEST_JUMP + 1)
        self._weights = 1 / (1 + abs(np.arange(-LONGEST_JUMP, LONGEST_JUMP + 1) - 1.0)) ** 1.5

    def update(self) -> None:
        """Takes over what `posteriors` has counted since the last call."""
        self._weights, self._counts = self._counts + 1, np.zeros_like(self._counts)

    def posteriors(self, fits: np.ndarray, alone: float, is_word: np.ndarray, is_partner: np.ndarray) -> np.ndarray:
        """[pairs, words, partners]: how likely each word is to link to each word of the other side.

        `fits` has the same shape and says how well the two go together, and `alone` how well a word does without one.
        """
        pairs, words, partners = fits.shape
        jumps = np.clip(np.arange(partners) - np.arange(partners)[:, None], -LONGEST_JUMP, LONGEST_JUMP) + LONGEST_JUMP
        sharing = np.ones_like(self._weights)
        sharing[[0, -1]] = LONGEST_JUMP / 2
        weights = self._weights / self._weights.sum() / sharing
        moves = ((1 - _SMOOTHING) * weights[jumps] + _SMOOTHING / (2 * LONGEST_JUMP)).astype(np.float32)
        scale = 1 / (is_partner.astype(np.float32) @ moves.T)
        linked = np.ascontiguousarray((fits * is_partner[:, None] * is_word[..., None]).swapaxes(0, 1)) * (
            1 - _UNLINKED
        )
        unlinked = np.where(is_word, _UNLINKED * alone, 1).T[..., None].astype(np.float32)

        # A word without a partner keeps the place of the last one, so one vector holds both kinds of state.
        leaving, arriving = np.empty_like(linked), np.empty_like(linked)
        totals = np.empty((words, pairs, 1), np.float32)
        place = is_partner / (1 + np.arange(partners, dtype=np.float32)) ** 2
        for word in range(words):
            leaving[word] = place * scale
            arriving[word] = leaving[word] @ moves
            place = arriving[word] * linked[word] + place * unlinked[word]
            totals[word] = place.sum(1, keepdims=True)
            place /= totals[word]
        rest = np.ones((pairs, partners), np.float32)
        for word in reversed(range(words)):
            rest /= totals[word]
            linked[word] *= rest
            rest = (linked[word] @ moves.T) * scale + rest * unlinked[word]
        taken = leaving.reshape(-1, partners).T @ linked.reshape(-1, partners) * moves
        self._counts += np.bincount(jumps.ravel(), taken.ravel(), len(self._counts))
        return (arriving * linked).swapaxes(0, 1)
