"""`search`: the lines of a text that mean most nearly what a query does, in whatever language."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from mtls_hf.commands.search.language_check import check_language
from mtls_hf.commands.search.vector_cache import corpus_vectors
from mtls_hf.data.lines import open_lines
from mtls_hf.errors import MTLSError
from mtls_hf.files import PathLike, display_name
from mtls_hf.text.limits import check_text
from mtls_hf.translation.sentence_encoders import open_encoder

TOP = 5
MOST_LINES = 1_000_000


class Hit(NamedTuple):
    line: int  # from 1
    score: float  # the cosine
    text: str


def search(
    model: PathLike | None = None, corpus: PathLike | None = None, queries: str | Iterable[str] = (), *, top: int = TOP
) -> Iterator[list[Hit]]:
    """Yields the `top` best lines of the file `corpus` for each of the `queries`, or for the one query.

    `model` is the result of `pretrain` with a bitext, or any model of `sentence-transformers`. The default is LaBSE.
    A line that is too long for it is scored by its best part. A blank query has no hits.
    """
    if corpus is None:
        raise MTLSError("give the text to search as `corpus`.")
    if top < 1:
        raise MTLSError(f"--top must be 1 or more, not {top}.")
    lines: list[tuple[int, str]] = []
    for line in open_lines(corpus):
        lines += [] if line.is_blank else [(line.number, line.text)]
        if len(lines) > MOST_LINES:
            raise line.error(f"search takes {MOST_LINES:,} lines at most. Give it a part of the text.")
    if not lines:
        raise MTLSError(f"{display_name(corpus)} has no text.")
    texts = [text for _, text in lines]
    if model is None:
        check_language(texts, display_name(corpus))
    vectors, starts = corpus_vectors(encoder := open_encoder(model), texts)

    def hits(query: str) -> list[Hit]:
        check_text(query)
        if not query.strip():
            return []
        scores = np.maximum.reduceat(vectors @ encoder.vectors([query], "query")[0], starts)
        return [Hit(lines[i][0], float(scores[i]), lines[i][1]) for i in np.argsort(-scores, kind="stable")[:top]]

    return map(hits, [queries] if isinstance(queries, str) else queries)
