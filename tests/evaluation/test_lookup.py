import pytest

from mtls_hf.evaluation.lookup import Lookup
from mtls_hf.text.sentence import UNLABELLED, Sentence


def learn(*texts):
    """From `word/TAG` pairs, in which a word without a tag is unlabelled."""
    rows = [[pair.partition("/") for pair in text.split()] for text in texts]
    return Lookup.learn(Sentence([w for w, _, _ in row], [t or UNLABELLED for _, _, t in row]) for row in rows)


@pytest.mark.parametrize("copies", [1, 3])
def test_an_unseen_word_gets_the_commonest_tag_of_the_rarest_words(copies):
    lookup = learn(*["./PUNCT ./PUNCT ,/PUNCT ,/PUNCT !/PUNCT !/PUNCT go/VERB bee/NOUN jar/NOUN"] * copies)
    assert lookup.tag(["quay", "."]) == ["NOUN", "PUNCT"]


def test_unlabelled_words_teach_it_nothing():
    lookup = learn("the/DET old bee/NOUN bee bee jar/NOUN sat on it")
    assert lookup.tag(["bee", "old"]) == ["NOUN", "NOUN"]
    assert not lookup.knows("old")
    assert lookup.pairs == {"": {"DET": 1}}
