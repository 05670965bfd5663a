"""Gives the reader's table of patch runs its start: each word comes near the English words that it is linked to."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import torch
from scipy.sparse import coo_array, csr_array, vstack

from mtls_hf.encode.words import WordTokenizer
from mtls_hf.errors import MTLSError
from mtls_hf.model.word_vectors import pack_words
from mtls_hf.modeling_mtls import MTLSModel
from mtls_hf.translation.linking import Linker, SplitPair

_LEAST_CHANCE, _FREQUENCY_POWER, _RIDGE, _ROUNDS = 0.05, 0.5, 0.3, 12
_WORDS_AT_A_TIME = 4096


@torch.no_grad()
def fit_words(model: MTLSModel, tokenizer: WordTokenizer, counts: Counter[str], pairs: Sequence[SplitPair]) -> None:
    """By ridge regression, for the words that are `counts`' keys. The rest of the reader starts by adding nothing."""
    reader, words = model.embeddings.reader, list(counts)
    blocks = []
    for start in range(0, len(words), _WORDS_AT_A_TIME):
        drawn = pack_words(list(map(tokenizer.renderer.render, words[start : start + _WORDS_AT_A_TIME])))
        rows, shares, starts = reader.runs.rows(*drawn)
        blocks.append(csr_array((shares, rows, [*starts.tolist(), len(rows)]), (len(starts), len(reader.runs.table))))
    weights = np.array(list(counts.values()), np.float32)[:, None] ** _FREQUENCY_POWER
    table = _ridge(vstack(blocks), _linked_embeddings(model, tokenizer, counts, pairs), weights)
    reader.runs.table += torch.from_numpy(table) / (reader.spread * reader.runs.rate_scale)
    reader.project.weight *= 0.01


def _ridge(inputs: csr_array, wanted: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Conjugate gradients for all columns at once, which SciPy's solvers take one by one."""
    transposed = inputs.T.tocsr()
    diagonal, residual = transposed.power(2) @ weights + _RIDGE, transposed @ (weights * wanted)
    table, direction, size = np.zeros_like(residual), np.zeros_like(residual), np.ones(wanted.shape[1], np.float32)
    for _ in range(_ROUNDS):
        before, size = size, (residual * (scaled := residual / diagonal)).sum(0) + 1e-20
        direction = scaled + size / before * direction
        change = transposed @ (weights * (inputs @ direction)) + _RIDGE * direction
        step = size / ((direction * change).sum(0) + 1e-20)
        table += step * direction
        residual -= step * change
    return table


def _links(pairs: Sequence[SplitPair]) -> list[np.ndarray]:
    """The aligner tells words by their beginnings. With many prefixes, as in Coptic, it is surer of them backwards."""
    backwards = (one._replace(target=[word[::-1] for word in one.target]) for one in pairs)
    ways = (
        [own for part in Linker("statistical").parts(way) for own in part.chances] for way in (iter(pairs), backwards)
    )
    return max(ways, key=lambda links: sum(np.square(own).sum() for own in links))


def _linked_embeddings(
    model: MTLSModel, tokenizer: WordTokenizer, counts: Counter[str], pairs: Sequence[SplitPair]
) -> np.ndarray:
    """For each word, the mean over its occurrences of the English embeddings that it is linked to."""
    rows, columns, cells = {word: row for row, word in enumerate(counts)}, dict[str, int](), []
    for one, chances in zip(pairs, _links(pairs), strict=True):
        for source, target in np.argwhere(chances > _LEAST_CHANCE).tolist():
            if (word := one.target[target]) in rows:
                column = columns.setdefault(one.source[source], len(columns))
                cells.append((chances[source, target] / counts[word], rows[word], column))
    if not cells:
        raise MTLSError("no words could be linked. Is each line beside its translation, and are there enough?")
    table = model.embeddings.table.weight
    embeddings = torch.stack([table[list(tokenizer.piece_ids(word))].mean(0) for word in columns]).numpy()
    values, *places = zip(*cells, strict=True)
    return np.asarray(coo_array((values, places), (len(rows), len(columns))) @ embeddings, np.float32)
