import hashlib

import pytest

from mtls_hf.evaluation.lookup import Lookup
from mtls_hf.text.sentence import UNLABELLED, Sentence


def learn(*texts):
    """From `word/TAG` pairs, in which a word without a tag is unlabelled."""
    rows = [[pair.partition("/") for pair in text.split()] for text in texts]
    return Lookup.learn([Sentence([w for w, _, _ in row], [t or UNLABELLED for _, _, t in row]) for row in rows])


@pytest.mark.parametrize("copies", [1, 3])
def test_an_unseen_word_gets_the_commonest_tag_of_the_rarest_words(copies):
    lookup = learn(*["./PUNCT ./PUNCT ,/PUNCT ,/PUNCT !/PUNCT !/PUNCT go/VERB bee/NOUN jar/NOUN"] * copies)
    assert lookup.tag(["quay", "."]) == ["NOUN", "PUNCT"]


def test_unlabelled_words_teach_it_nothing():
    lookup = learn("the/DET old bee/NOUN bee bee jar/NOUN sat on it")
    assert lookup.tag(["bee", "old"]) == ["NOUN", "NOUN"]
    assert not lookup.knows("old")


def test_numbers_and_addresses_are_known_by_their_outlines():
    lookup = learn("482913/NUM 1990s/NOUN jo@acme.se/X 四八二九/CODE the/DET")
    assert lookup.to_json() == learn("770051/NUM 1840s/NOUN alma@zinc.fi/X 七七五一/CODE the/DET").to_json()
    assert lookup.tag(["100000", "1720s", "x@y.org"]) == ["NUM", "NOUN", "X"]
    assert not lookup.knows("12")


def test_a_file_that_has_numbers_under_their_own_hashes_is_read_as_before():
    tags = {hashlib.blake2b(word, digest_size=6).hexdigest(): "NUM" for word in (b"1984", b"0000")}
    assert Lookup(tags, "NOUN").tag(["1984", "1985"]) == ["NUM", "NOUN"]


def test_a_tag_that_is_no_label_is_read_only_with_its_word():
    sentence = Sentence(["Bergs", "phone", "482913"], ["Berglund", "555-0199", "482913"])
    saved = Lookup.learn([sentence], labels=()).to_json()
    assert "Berg" not in saved
    assert Lookup.from_json(saved.encode()).tag([*sentence.words, "new"]) == ["Berglund", "_", "_", "_"]
