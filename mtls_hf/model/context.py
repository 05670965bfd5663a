"""The way round the backbone: a word's glyphs and spelling join what the backbone made of it, in a small BiLSTM."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from transformers import initialization

from mtls_hf.model.dropout import QuickDropout
from mtls_hf.model.precision import has_cpu_bf16
from mtls_hf.model.scaled import RateScaled, ScaledLinear, takes_sparse_gradient
from mtls_hf.model.settings import ModelSettings
from mtls_hf.model.word_layout import WordLayout
from mtls_hf.text.spelling import HASHES_PER_WORD, pair_hashes

_HASH_DROPOUT, _HASH_DROPOUT_BESIDE_HIDING = 0.4, 0.25
_HALF_HIDDEN_USES = 3  # a row that the data uses so often is hidden half of the time
_STATE_DROPOUT = 0.3  # of a frozen backbone's features, which have none of their own
_INPUT_DROPOUT = 0.2  # of a whole input for a word, so that each must learn to do without the others
_WHILE_TUNING = 0.7, 0.05, 0.1  # of a whole sentence's letters, of an input for a word, and of the features


def _drop_whole(vectors: Tensor, rate: float, is_training: bool) -> Tensor:
    return vectors * F.dropout(vectors.new_ones(*vectors.shape[:-1], 1), rate) if is_training and rate else vectors


class SpellingEmbedding(RateScaled):
    def __init__(self, settings: ModelSettings) -> None:
        super().__init__(settings.spelling_rate_scale)
        self.table = nn.Parameter(torch.empty(settings.spelling_rows, settings.spelling_width))
        self.first_spread = 0.05 / self.rate_scale  # small, since an unseen word's rows stay so
        self.use_word_pairs = settings.use_word_pairs
        width = (HASHES_PER_WORD + 2 * self.use_word_pairs) * settings.spelling_width
        self.project = ScaledLinear(width, settings.word_width, settings.context_rate_scale)
        self.hash_dropout = _HASH_DROPOUT * settings.dropout_share**0.5  # a table learns by heart at any size
        self._hidden_shares: Tensor | None = None

    def reset_parameters(self) -> None:
        initialization.normal_(self.table, std=self.first_spread)

    def hide_rare_rows(self, hashes: Tensor, counts: Tensor) -> None:
        """In training on words with these `hashes` and `counts`. A rare word then often looks as a new one will."""
        rows = (hashes % len(self.table)).ravel()
        uses = rows.bincount(counts.float().repeat_interleave(hashes.shape[1]), len(self.table))
        self._hidden_shares = (_HALF_HIDDEN_USES / (_HALF_HIDDEN_USES + uses)).to(self.table.device)
        self.hash_dropout = min(self.hash_dropout, _HASH_DROPOUT_BESIDE_HIDING)

    def _shown(self, hashes: Tensor, hidden_shares: Tensor) -> Tensor:
        """[words, rows]. One draw serves all of a word's rows, so that it loses its rarest ones together."""
        is_shown = torch.rand(len(hashes), 1, device=hashes.device) > hidden_shares[hashes % len(self.table)]
        if not self.use_word_pairs:
            return is_shown
        whole = is_shown[:, :1]
        return torch.cat([is_shown, whole & whole.roll(1, 0), whole & whole.roll(-1, 0)], dim=1)

    def forward(self, hashes: Tensor, layout: WordLayout, added: Tensor | float = 0.0) -> Tensor:
        """From [words, hashes] to [words, word_width]. Each row first gets what is `added` for it."""
        scale: Tensor | float = self.rate_scale
        if self.training and self._hidden_shares is not None:
            scale = scale * self._shown(hashes, self._hidden_shares)[..., None]
        if self.use_word_pairs:
            words = hashes[:, 0].long()
            before, after = words.roll(1, 0) * (layout.from_start > 0), words.roll(-1, 0) * (layout.from_end > 0)
            hashes = torch.cat([hashes, torch.stack(pair_hashes(words, before, after), dim=1)], dim=1)
        rows = hashed_rows(self.table, hashes) * scale + added
        return self.project(_drop_whole(rows, self.hash_dropout, self.training).flatten(1))


def hashed_rows(table: Tensor, hashes: Tensor) -> Tensor:
    return F.embedding(hashes % len(table), table, sparse=takes_sparse_gradient(table))


class OneWayLSTM(RateScaled):
    # Not an nn.LSTM, which cannot take a rate scale.

    def __init__(self, inputs: int, settings: ModelSettings) -> None:
        super().__init__(settings.context_rate_scale)
        self.width = settings.context_width
        self.from_input = nn.Parameter(torch.empty(4 * self.width, inputs))
        self.from_state = nn.Parameter(torch.empty(4 * self.width, self.width))
        self.bias = nn.Parameter(torch.empty(4 * self.width))

    def reset_parameters(self) -> None:
        bound = self.width**-0.5 / self.rate_scale
        for weight in self.parameters():
            initialization.uniform_(weight, -bound, bound)

    def forward(self, words: Tensor, layout: WordLayout, order: Tensor) -> Tensor:
        """Reads each row's words in this `order`. Padding comes last, so it changes nothing."""
        rows, steps = len(layout.lengths), max(1, int(layout.lengths.max()))
        places = order * rows + layout.rows
        padded = words.new_zeros(steps * rows, words.shape[1]).index_copy(0, places, words).unflatten(0, (steps, rows))
        weights = [weight * self.rate_scale for weight in (self.from_input, self.from_state, self.bias)]
        weights.append(torch.zeros_like(self.bias))  # the kernel takes two biases
        kind = torch.bfloat16 if _is_in_cpu_bf16(words) else self.bias.dtype
        with torch.autocast(words.device.type, enabled=False):  # few devices have its kernel in half precision
            start, weights = (padded.new_zeros(1, rows, self.width, dtype=kind),) * 2, [w.to(kind) for w in weights]
            states = torch.lstm(padded.to(kind), start, weights, True, 1, 0.0, torch.is_grad_enabled(), False, False)[0]
        return states.flatten(0, 1).index_select(0, places)


def _is_in_cpu_bf16(words: Tensor) -> bool:
    is_asked = words.is_cpu and torch.is_autocast_enabled("cpu") and torch.get_autocast_dtype("cpu") == torch.bfloat16
    return is_asked and has_cpu_bf16()


class Context(nn.Module):
    """All that lies between the backbone and the heads, so that an adapter can save it as one module."""

    def __init__(self, settings: ModelSettings) -> None:
        super().__init__()
        width, scale = settings.word_width, settings.context_rate_scale
        self.glyphs: nn.Module = nn.Identity()
        if settings.use_glyphs and (settings.projects_glyphs or settings.reader_output_size != width):
            self.glyphs = ScaledLinear(settings.reader_output_size, width, scale)
        self.spelling = SpellingEmbedding(settings) if settings.use_spelling else None
        self.backbone = ScaledLinear(settings.word_state_size, width, scale) if settings.num_hidden_layers else None
        inputs = [settings.output_size if layer else width for layer in range(settings.context_layers)]
        self.forwards = nn.ModuleList(OneWayLSTM(size, settings) for size in inputs)
        self.backwards = nn.ModuleList(OneWayLSTM(size, settings) for size in inputs)
        self.skip = ScaledLinear(width, settings.output_size, scale) if inputs else nn.Identity()
        self.dropout = QuickDropout(settings.context_dropout)
        self.state_dropout = QuickDropout(_STATE_DROPOUT * settings.dropout_share * settings.freeze_backbone)
        self.input_dropout, self.letters_dropout = _INPUT_DROPOUT * settings.dropout_share, 0.0

    def lean_on_backbone(self) -> None:
        """In training. The spelling has learned the data by heart, which would leave a backbone nothing to learn."""
        self.letters_dropout, self.input_dropout, self.state_dropout.p = _WHILE_TUNING

    def leave_to_spelling(self) -> list[nn.Parameter]:
        """Zeroes what the glyphs and the backbone add, so that they can join later, and returns the other weights."""
        joining = [weight for part in (self.glyphs, self.backbone) if part is not None for weight in part.parameters()]
        for weight in joining:
            nn.init.zeros_(weight)
        return [weight for weight in self.parameters() if all(weight is not other for other in joining)]

    def forward(self, layout: WordLayout, glyphs: Tensor | None, hashes: Tensor, states: Tensor | None) -> Tensor:
        """From [words, …] of each input to [words, output_size]."""
        return self.read(layout, self.letters_share(layout, glyphs, hashes) + self.backbone_share(states))

    def letters_share(self, layout: WordLayout, glyphs: Tensor | None, hashes: Tensor, added: Any = 0.0) -> Any:
        """What the glyphs and the spelling add to each word's input, or 0. `added` is for the spelling's rows."""
        parts = [] if glyphs is None else [self.glyphs(glyphs)]
        parts += [] if self.spelling is None else [self.spelling(hashes, layout, added)]
        share = sum(_drop_whole(part, self.input_dropout, self.training) for part in parts)
        if self.training and self.letters_dropout:
            return (
                share
                * (torch.rand(len(layout.lengths), device=hashes.device) > self.letters_dropout)[layout.rows, None]
            )
        return share

    def backbone_share(self, states: Tensor | None) -> Any:
        if self.backbone is None or states is None:
            return 0
        return _drop_whole(self.backbone(self.state_dropout(states)), self.input_dropout, self.training)

    def read(self, layout: WordLayout, words: Tensor) -> Tensor:
        """From the sums of the words' inputs."""
        hidden = self.dropout(F.layer_norm(words, words.shape[-1:]))
        total = self.skip(hidden)
        for forwards, backwards in zip(self.forwards, self.backwards, strict=True):
            ways = forwards(hidden, layout, layout.from_start), backwards(hidden, layout, layout.from_end)
            total = total + torch.cat(ways, dim=-1)
            hidden = self.dropout(total)
        return total
