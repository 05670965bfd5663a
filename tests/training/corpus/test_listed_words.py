from collections import Counter

import pytest

from mtls_hf import Sentence
from mtls_hf.training.corpus.listed_words import invent_sentences

WORDS = {"run": ["VERB", "NOUN"], "boat": ["NOUN"], "sail": ["VERB"]}


@pytest.mark.parametrize("labelled", [[], [Sentence(["ferries", "leave"], ["NOUN", "VERB"])]])
def test_a_words_first_tag_is_its_commonest_with_or_without_sentences(labelled):
    invented = invent_sentences(WORDS, labelled, seed=0)
    counts = Counter(pair for one in invented for pair in zip(one.words, one.tags, strict=True))
    assert counts["run", "VERB"] > 2 * counts["run", "NOUN"] > 0
