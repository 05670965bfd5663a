"""Learns from its neighbours whether a form is a contraction, where the training data has it both ways."""

from collections import Counter

import numpy as np

from mtls_hf.split.choices import SURE
from mtls_hf.split.contractions import Contractions, context_features, form_key
from mtls_hf.training.splitter.classifiers import corrections_to
from mtls_hf.training.splitter.parts import Part, tokens_of

_FEWEST = 2  # of each reading; a single one may be a slip
_C = 0.1  # the inverse strength of regularisation


def learn_contractions(sentences: list[list[Part]], known: Contractions) -> Contractions:
    """`known` is changed as little as fits the sentences."""
    seen = Counter((part.form, len(part.words) == 1) for parts in sentences for part in parts if _is_token(part))
    readings: Counter[tuple[str, bool]] = Counter()
    for (form, is_one_word), count in seen.items():
        readings[form_key(form), is_one_word] += count
    both_ways = {key for key, _ in readings if min(readings[key, True], readings[key, False]) >= _FEWEST}
    doubtful = known.doubtful | both_ways
    rows, answers = [], []
    for tokens in map(tokens_of, sentences if doubtful else []):
        forms = ["".join(part.form for part in token) for token in tokens]
        for index, (part, *_) in enumerate(tokens):
            if _is_token(part) and form_key(part.form) in doubtful:
                rows.append(context_features(forms, index))
                answers.append(len(part.words) == 1)
    if not rows:
        return known
    features = np.array(rows)
    scores = known.weights[features].sum(1) / SURE
    return Contractions(doubtful, known.weights + corrections_to(features, scores, np.array(answers), _C))


def teaches_rule(part: Part, contractions: Contractions) -> bool:
    """The rules expand a doubtful form everywhere, and `Contractions` takes that back."""
    is_taken_back = _is_token(part) and len(part.words) == 1 and form_key(part.form) in contractions.doubtful
    return not part.is_masked and not is_taken_back


def _is_token(part: Part) -> bool:
    return part.is_first and part.is_last and not part.is_masked
