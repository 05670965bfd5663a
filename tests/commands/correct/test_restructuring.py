import pytest
from correcting_support import conllu

from mtls_hf import MTLSError
from mtls_hf.commands.correct.restructuring import join_sentences, join_words, resplit, split_sentence, split_word
from mtls_hf.data.entry import Entry
from mtls_hf.text.word_boundaries import Token, Word

SENTENCE = r"""
    # sent_id = a
    # text = Voy del río.
    1 Voy ir VERB _ _ 0 root 0:root
    2-3 del
    2 de de ADP _ _ 4 case 4:case
    3 el el DET _ _ 4 det 4:det
    4 río río NOUN _ _ 1 obl 1:obl Gloss=river|SpaceAfter=No
    5 . . PUNCT _ _ 1 punct 1:punct SpacesAfter=\n
"""


@pytest.fixture
def entry():
    return Entry.parse(conllu(SENTENCE))


def test_a_split_word_keeps_the_text_and_heads_follow_their_words(entry):
    split_word(entry, 4, "rí o", in_one_token=False)
    split_word(entry, 1, "ir yo", in_one_token=True)
    assert str(entry) == conllu(r"""
        # sent_id = a
        # text = Voy del río.
        1-2 Voy
        1 ir ir VERB _ _ 0 root 0:root
        2 yo
        3-4 del
        3 de de ADP _ _ 5 case 5:case
        4 el el DET _ _ 5 det 5:det
        5 rí río NOUN _ _ 1 obl 1:obl Gloss=river|SpaceAfter=No
        6 o _ _ _ _ _ _ _ SpaceAfter=No
        7 . . PUNCT _ _ 1 punct 1:punct SpacesAfter=\n
    """)


def test_joined_words_take_the_labels_of_the_one_that_governs(entry):
    join_words(entry, 2)
    assert entry.forms == ["Voy", "del", "río", "."] and len(entry.rows) == 4
    join_words(entry, 2)
    assert entry.rows[1] == ["2", "del río", "río", "NOUN", "_", "_", "1", "obl", "1:obl", "Gloss=river|SpaceAfter=No"]
    assert entry.text == "Voy del río." and entry.values("head") == ["0", "1", "1"]


@pytest.mark.parametrize("in_one_token", [False, True])
def test_joining_undoes_a_split(entry, in_one_token):
    split_word(entry, 4, "rí o", in_one_token)
    join_words(entry, 4)
    assert str(entry) == conllu(SENTENCE)


def test_a_sentence_is_split_under_a_new_id_and_joined_again(entry):
    first, second = split_sentence(entry, 2, lambda name: name == "ab")
    assert (first.comments, second.comments) == (
        ["# sent_id = a", "# text = Voy"],
        ["# sent_id = abb", "# text = del río."],
    )
    assert second.values("head") == ["3", "3", "", ""]
    second.comments.append("# note = kept")
    second.words[2][6:8] = "0", "root"
    join_sentences(first, second)
    assert first.comments == ["# sent_id = a", "# text = Voy del río.", "# note = kept"]
    assert first.values("head") == ["0", "4", "4", "", ""] and first.rows[1][:2] == ["2-3", "del"]
    assert first.values("deprel")[3] == ""


def test_a_new_splitter_keeps_the_spacing(entry):
    spans = [(0, 2), (2, 3), (4, 7), (8, 12)]
    resplit(entry, entry.text, [Token(*span, (Word(entry.text[slice(*span)], *span),)) for span in spans])
    assert [row[1::8] for row in entry.rows] == [
        ["Vo", "SpaceAfter=No"],
        ["y", "_"],
        ["del", "_"],
        ["río.", r"SpacesAfter=\n"],
    ]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda entry: split_word(entry, 4, "ri o", False), "do not spell"),
        (lambda entry: split_word(entry, 4, "mar", True), "Put a space"),
        (lambda entry: split_word(Entry.parse(conllu("1 a+b").replace("+", " ")), 1, "a b", True), "hold a space"),
        (lambda entry: join_words(entry, 5), "last word"),
        (lambda entry: join_words(entry, 1), "cannot hold a space"),
        (lambda entry: split_sentence(entry, 3, bool), "inside a token"),
        (lambda entry: join_sentences(entry, Entry.parse(conllu("# newdoc\n1 a"))), "another document"),
        (lambda entry: join_sentences(entry, Entry.parse(conllu("1 a\n1.1 b"))), "empty nodes"),
    ],
)
def test_what_would_change_the_text_is_refused(entry, change, message):
    with pytest.raises(MTLSError, match=message):
        change(entry)
    assert str(entry) == conllu(SENTENCE)
