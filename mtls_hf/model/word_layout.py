"""Where a batch's words lie among its positions."""

import torch
from torch import Tensor


class WordLayout:
    """Words are numbered end to end through the rows."""

    def __init__(self, piece_counts: Tensor) -> None:  # [batch, length]: a word's number of positions, at its first
        self.shape = piece_counts.shape
        self.starts = piece_counts.flatten().nonzero().squeeze(1)
        self.sizes = piece_counts.flatten()[self.starts].long()
        self.rows, self.lengths = self.starts // self.shape[1], (piece_counts > 0).sum(1)
        self.from_start = _numbers(self.starts) - (self.lengths.cumsum(0) - self.lengths)[self.rows]
        self.from_end = self.lengths[self.rows] - 1 - self.from_start
        self._word_of_piece = torch.repeat_interleave(self.sizes)
        first_positions = self.starts - (self.sizes.cumsum(0) - self.sizes)
        self._pieces = first_positions[self._word_of_piece] + _numbers(self._word_of_piece)

    def __len__(self) -> int:
        return len(self.starts)

    def pool(self, states: Tensor) -> Tensor:  # [batch, length, width] -> [words, width]
        """The mean of each word's pieces."""
        return _means(states.flatten(0, 1).index_select(0, self._pieces), self._word_of_piece, self.sizes)

    def ends(self, states: Tensor) -> Tensor:  # [batch, length, width] -> [words, 2 × width]
        """Each word's first piece beside its last, which is often the ending that tells its grammar."""
        pieces = torch.stack([self.starts, self.starts + self.sizes - 1], dim=1)
        return states.flatten(0, 1)[pieces].flatten(1)

    def spread(self, words: Tensor) -> Tensor:  # [words, width] -> [batch, length, width]
        """Each word's vector at all of its positions. Any other position, such as `[CLS]`, gets its row's mean."""
        source = len(self) + torch.arange(self.shape.numel(), device=words.device) // self.shape[1]
        source[self._pieces] = self._word_of_piece
        return (
            torch.cat([words, _means(words, self.rows, self.lengths)]).index_select(0, source).unflatten(0, self.shape)
        )


def _numbers(items: Tensor) -> Tensor:
    return torch.arange(len(items), device=items.device)


def _means(vectors: Tensor, groups: Tensor, sizes: Tensor) -> Tensor:
    return vectors.new_zeros(len(sizes), vectors.shape[1]).index_add(0, groups, vectors) / sizes.clamp(min=1)[:, None]
