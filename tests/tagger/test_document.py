"""What `annotate` gives: a document, in which every word has its place."""

import pickle

import pytest

import mtls_hf
from mtls_hf import MTLSError, Tagger
from mtls_hf.text.document import Document, record_answers
from mtls_hf.text.word_boundaries import Token, Word

NOUN, VERB = "ⲁⲃⲟⲥ", "ⲇⲉⲧϥ"


@pytest.fixture(scope="module")
def tagger(pos_model):
    return Tagger.from_pretrained(pos_model)


def test_a_texts_words_have_offsets_fields_and_scores(tagger):
    document = tagger.annotate(text := f" {NOUN}  {VERB}.\n{VERB}", with_scores=True)
    assert document.text == text
    assert [sentence.offsets for sentence in document] == [[(1, 5), (7, 11), (11, 12)], [(13, 17)]]
    assert [(word.text, word.tag, word.sentence, word.id) for word in document.words()] == [
        (NOUN, "NOUN", 1, 1),
        (VERB, "VERB", 1, 2),
        (".", "PUNCT", 1, 3),
        (VERB, "VERB", 2, 1),
    ]
    assert all(0.25 < word.score <= 1 for word in document.words())
    assert list(pickle.loads(pickle.dumps(document)).words()) == list(document.words())


def test_given_words_have_offsets_into_their_lines(tagger):
    document = tagger.annotate([["New Delhi", "", NOUN], [], [VERB]])
    assert document.text == f"New Delhi  {NOUN}\n\n{VERB}"
    assert [sentence.offsets for sentence in document] == [[(0, 9), (10, 10), (11, 15)], [], [(17, 21)]]


def test_texts_are_tagged_in_one_batch_and_as_each_would_be_alone(tagger):
    texts, runs = [f"{NOUN} {VERB}. {VERB}", "", NOUN], []
    with tagger.model.mtls.register_forward_hook(lambda *_: runs.append(1)):
        documents = tagger.annotate(texts)
    assert len(runs) == 1
    assert [list(one.words()) for one in documents] == [list(tagger.annotate(text).words()) for text in texts]
    assert [one.text for one in documents] == texts
    assert tagger.annotate([]) == []
    with pytest.raises(MTLSError, match="list of words"):
        tagger.annotate([[NOUN], VERB])


def test_a_multiword_token_has_one_span_and_one_number():
    tokens = [Token(0, 3, (Word("de", 0, 3), Word("el", 0, 3))), Token(4, 7, (Word("mar", 4, 7),))]
    document = Document.of_tokens("del mar", [tokens])
    record_answers(document, {"deprel": ["case", "det", "root"], "head": ["3", "3", "0"]}, {"deps": [0.5, 0.6, 0.7]})
    assert list(document.words()) == [
        ("de", 0, 3, 1, 1, 1, {"deprel": "case", "head": 3}, {"deps": 0.5}),
        ("el", 0, 3, 1, 1, 2, {"deprel": "det", "head": 3}, {"deps": 0.6}),
        ("mar", 4, 7, 1, 2, 3, {"deprel": "root", "head": 0}, {"deps": 0.7}),
    ]


def test_a_score_that_was_not_asked_for_is_refused(tagger):
    with pytest.raises(mtls_hf.MTLSError, match="with_scores"):
        [word.score for word in tagger.annotate(NOUN).words()]
