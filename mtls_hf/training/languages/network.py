"""The network that several languages share while they are trained. Each has its vector, spelling and labels."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn
from transformers import initialization

from mtls_hf.heads.base import Head
from mtls_hf.heads.networks import by_label, without_labels
from mtls_hf.heads.several import targets_by_head
from mtls_hf.model.context import hashed_rows
from mtls_hf.model.scaled import RateScaled, reset_own_weights, takes_sparse_gradient
from mtls_hf.model.settings import ModelSettings
from mtls_hf.model.word_layout import WordLayout
from mtls_hf.modeling_mtls import MTLSForTokenClassification
from mtls_hf.multilingual.packs import Packs, by_shared_name, keys_of, shared_name, spelling_shifts
from mtls_hf.multilingual.specialising import as_tensors

ANY_LANGUAGE = -2  # it has no vector
WITHOUT_LETTERS = -1  # any language, by the backbone alone. Its vector is the last


class Group(NamedTuple):
    """Sentences of one source, which lie together in a batch."""

    heads: list[Head]
    lengths: list[int]
    targets: Tensor
    language: int  # as which they are shown: a language's number, or one of the above


class SharedHead(RateScaled):
    """A label's row is the sum of the rows of its parts, so that `Case=Nom` is learned from all languages at once."""

    def __init__(self, heads: Sequence[Head], settings: ModelSettings) -> None:
        super().__init__(settings.head_rate_scale)
        last = by_label(network := heads[0].network(settings))
        self.network, self.width, self._std = without_labels(network), last.in_features, last.std
        self.labels = _in_key_order({label for head in heads for label in head.labels})
        self.parts = _in_key_order({part for head in heads for label in head.labels for part in head.parts(label)})
        outputs = last.out_features // len(heads[0].labels)
        self.rows = nn.Parameter(torch.empty(len(self.parts), outputs * self.width))
        self.biases = nn.Parameter(torch.empty(len(self.labels), outputs))
        self._places = {head: self._places_of(head) for head in heads}

    def reset_parameters(self) -> None:
        initialization.normal_(self.rows, std=self._std / self.rate_scale)
        initialization.zeros_(self.biases)

    def _places_of(self, head: Head) -> tuple[Tensor, ...]:
        """Its labels, their parts end to end, and how many each has."""
        parts = list(map(head.parts, head.labels))
        places = [self.labels[label] for label in head.labels], [self.parts[part] for own in parts for part in own]
        return *map(torch.tensor, places), torch.tensor(list(map(len, parts)))

    def forward(self, heads: Sequence[Head], vectors: Sequence[Tensor]) -> list[Tensor]:
        """The scores of each head, for its own words."""
        places = zip(*map(self._places.__getitem__, heads), strict=True)
        labels, parts, sizes = (torch.cat(own).to(self.rows.device) for own in places)
        starts, is_sparse = sizes.cumsum(0) - sizes, takes_sparse_gradient(self.rows)
        rows = F.embedding_bag(parts, self.rows, starts, mode="sum", sparse=is_sparse) * self.rate_scale
        biases, counts = F.embedding(labels, self.biases) * self.rate_scale, [len(head.labels) for head in heads]
        hidden, scores = self.network(torch.cat(list(vectors))).float().split(list(map(len, vectors))), []
        for own, its_rows, its_biases in zip(hidden, rows.split(counts), biases.split(counts), strict=True):
            fixed, inputs = own.split([own.shape[1] - self.width, self.width], dim=1)
            with _in_full_precision(own):
                scores.append(
                    torch.cat([fixed, F.linear(inputs, its_rows.view(-1, self.width), its_biases.flatten())], 1)
                )
        return scores

    @torch.no_grad()
    def take_over(self, packs: Packs, name: str) -> None:
        self.network.load_state_dict(as_tensors(packs.hidden_layers(name)))
        for table, kind, labels in ((self.rows, "rows", self.parts), (self.biases, "biases", self.labels)):
            rows, is_known = map(torch.from_numpy, packs.weights.look_up(f"{name}.{kind}", list(labels)))
            table[is_known] = rows[is_known] / self.rate_scale

    def arrays(self) -> dict[str, np.ndarray]:
        tables = {"rows": self.rows * self.rate_scale, "biases": self.biases * self.rate_scale}
        weights = tables | {f"network.{name}": weight for name, weight in self.network.state_dict().items()}
        keys = {"rows.keys": keys_of(self.parts), "biases.keys": keys_of(self.labels)}
        return keys | {name: weight.detach().cpu().numpy() for name, weight in weights.items()}


def _in_full_precision(values: Tensor) -> torch.autocast:
    """For small products. In bf16, a CPU takes longer to prepare for a new shape than to compute it."""
    return torch.autocast(values.device.type, enabled=False)


def _in_key_order(labels: set[str]) -> dict[str, int]:
    listed = list(labels)
    return {listed[index]: number for number, index in enumerate(keys_of(listed).argsort())}


class LanguageVectors(RateScaled):
    def __init__(self, languages: int, settings: ModelSettings) -> None:
        super().__init__(settings.context_rate_scale)
        self.weight = nn.Parameter(torch.empty(languages + 1, settings.word_width))

    def reset_parameters(self) -> None:
        initialization.zeros_(self.weight)

    def forward(self, languages: Tensor) -> Tensor:
        return (
            F.embedding(languages % len(self.weight), self.weight)
            * (languages != ANY_LANGUAGE)[:, None]
            * self.rate_scale
        )


class LanguageSpelling(RateScaled):
    """What each language adds to the shared rows, since an ending or a short word means another thing in each.

    All have their rows in one table, each shifted by its own amount.
    """

    shifts: Tensor

    def __init__(self, hashes: Mapping[str, np.ndarray], settings: ModelSettings) -> None:
        super().__init__(settings.spelling_rate_scale)
        self.table = nn.Parameter(torch.empty(settings.spelling_rows, settings.spelling_width))
        self.register_buffer("shifts", torch.from_numpy(spelling_shifts(hashes, len(self.table))))
        self.is_used = np.zeros((len(hashes), len(self.table)), bool)
        for row, own in zip(self.is_used, hashes.values(), strict=True):
            row[own % len(self.table)] = True

    def reset_parameters(self) -> None:
        initialization.zeros_(self.table)

    def forward(self, hashes: Tensor, languages: Tensor) -> Tensor:  # -> [words, hashes, spelling_width]
        rows = hashed_rows(self.table, hashes + self.shifts[languages.clamp(min=0), None])
        return rows * ((languages >= 0) * self.rate_scale)[:, None, None]

    @torch.no_grad()
    def take_over(self, packs: Packs, number: int, code: str) -> None:
        if own := packs.own_spelling(code):
            self.is_used[number, own.places] = True
            places = (own.places + int(self.shifts[number])) % len(self.table)
            self.table[places] = torch.from_numpy(own.rows) / self.rate_scale

    def arrays(self) -> dict[str, np.ndarray]:
        table = (self.table * self.rate_scale).detach().cpu().numpy()
        return {"spelling": table, "spelling.used": np.packbits(self.is_used, axis=1)}


class SharedNetwork(nn.Module):
    """It trains the reader and the context of `model`, whose own heads it leaves alone."""

    def __init__(
        self, model: MTLSForTokenClassification, languages: Sequence[Sequence[Head]], hashes: Mapping[str, np.ndarray]
    ) -> None:
        """`hashes` are those of each language's words, by its code."""
        super().__init__()
        self.reader, self.dropout, self.settings = model.mtls.embeddings.reader, model.dropout, model.config
        self.context: Any = model.mtls.context
        by_name = by_shared_name(languages)
        self.names, self.examples = list(by_name), [heads[0] for heads in by_name.values()]
        self.heads = nn.ModuleList(SharedHead(heads, self.settings) for heads in by_name.values())
        self.vectors = LanguageVectors(len(languages), self.settings)
        self.spelling = LanguageSpelling(hashes, self.settings)
        reset_own_weights(nn.ModuleList([self.heads, self.vectors, self.spelling]))

    @torch.no_grad()
    def take_over(self, packs: Packs, codes: Sequence[str]) -> None:
        """What a model of the same shape has learned of the same labels and languages."""
        for name, shared in zip(self.names, self.heads, strict=True):
            if isinstance(shared, SharedHead) and name in map(shared_name, packs.shared_heads):
                shared.take_over(packs, name)
        known, vectors = list(packs.languages), torch.from_numpy(packs.weights.values("vectors"))
        places = {number: known.index(code) for number, code in enumerate(codes) if code in known}
        for number in places:
            self.spelling.take_over(packs, number, codes[number])
        places[-1] = -1
        self.vectors.weight[list(places)] = vectors[list(places.values())] / self.vectors.rate_scale

    def forward(self, letters: dict[str, Tensor], states: Tensor | None, groups: list[Group], scale: float) -> Tensor:
        """The summed loss, times `scale`. `letters` are from a `WordTable`."""
        sizes, words = [sum(group.lengths) for group in groups], letters["words"]
        lengths = words.new_tensor([length for group in groups for length in group.lengths])
        layout = WordLayout((torch.arange(int(lengths.max()), device=words.device) < lengths[:, None]).long())
        languages = words.new_tensor([group.language for group in groups]).repeat_interleave(words.new_tensor(sizes))

        symbols = self.reader.embed_patches(letters["patches"]).index_select(0, letters["patch_ids"])
        glyphs = self.reader.generate(self.reader.pool(symbols, letters["patch_counts"])).index_select(0, words)
        hashes = letters["spelling"]
        seen = self.context.letters_share(layout, glyphs, hashes, self.spelling(hashes, languages))
        seen = seen * (languages != WITHOUT_LETTERS)[:, None]
        inputs = seen + self.context.backbone_share(states) + self.vectors(languages)
        return scale * self._loss(self.dropout(self.context.read(layout, inputs)).split(sizes), groups)

    def _loss(self, vectors: Sequence[Tensor], groups: list[Group]) -> Tensor:
        cases: dict[str, list[tuple[Head, Tensor, Tensor, list[int]]]] = {name: [] for name in self.names}
        for own, group in zip(vectors, groups, strict=True):
            for head, targets in zip(group.heads, targets_by_head(group.heads, group.targets), strict=True):
                if head.writes_labels or group.language >= 0:  # the others are never guessed
                    cases[shared_name(head)].append((head, own, targets, group.lengths))
        losses = [0 * vectors[0].sum()]
        for shared, its_cases in zip(self.heads, cases.values(), strict=True):
            if not its_cases:  # several processes wait for every weight's gradient
                losses += (0 * weight.sum() for weight in shared.parameters())
                continue
            heads, words, all_targets, lengths = zip(*its_cases, strict=True)
            for head, *case in zip(heads, shared(heads, words), all_targets, lengths, strict=True):
                with _in_full_precision(words[0]):
                    losses.append(head.loss(*case, self.settings))
        return torch.stack([loss.float() for loss in losses]).sum()

    def arrays(self) -> dict[str, np.ndarray]:
        """What `Packs` reads."""
        arrays = {"vectors": (self.vectors.weight * self.vectors.rate_scale).detach().cpu().numpy()}
        arrays |= self.spelling.arrays()
        for name, shared in zip(self.names, self.heads, strict=True):
            arrays |= {f"{name}.{key}": values for key, values in shared.arrays().items()}  # type: ignore[operator]
        return arrays
