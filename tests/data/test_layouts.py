"""Files whose layout could be misread without anyone noticing."""

import pytest

from mtls_hf import MTLSError
from mtls_hf.data import TextLine, read_for_tagging, read_labelled
from mtls_hf.text.fields import Field


@pytest.fixture
def saved(tmp_path):
    def save(name, text):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return tmp_path / name

    return save


def retagged(path, **options):
    return "".join(block.with_tags(["NEW"] * len(block.words)) for block in read_for_tagging(path, **options))


@pytest.mark.parametrize(
    ("text", "written"),
    [
        ("Word Tag\nThe DET\nferry NOUN\n", "Word Tag\nThe NEW\nferry NEW\n"),
        ("id pos word\n1 DET The\n2 NOUN ferry\n", None),
        ("DET\tThe\nNOUN\tferry\n", "NEW\tThe\nNEW\tferry\n"),
    ],
)
def test_columns_may_have_a_header_or_their_tags_first(saved, text, written):
    (sentence,) = read_labelled(saved("a.txt", text))
    assert (sentence.words, sentence.tags) == (["The", "ferry"], ["DET", "NOUN"])
    assert written is None or retagged(saved("a.txt", text)) == written


def test_a_new_document_starts_a_new_sentence(saved):
    table = saved("a.csv", "doc_id,sentence_id,word,tag\n1,1,Go,VERB\n1,1,on,ADV\n2,1,Stop,VERB\n")
    assert [sentence.words for sentence in read_labelled(table)] == [["Go", "on"], ["Stop"]]


@pytest.mark.parametrize("typo", ["0", "I_LOC", "o"])
def test_one_mistyped_entity_tag_is_named_with_its_line(saved, typo):
    with pytest.raises(MTLSError, match=f"line 9: '{typo}' is no entity tag"):
        read_labelled(saved("a.txt", "to\tO\nOslo\tB-LOC\n" * 4 + f"now\t{typo}\n"))


def test_numbered_prose_is_plain_text(saved):
    items = list(read_for_tagging(saved("a.txt", "1\tThe ferry left.\n2\tIt came back.\n")))
    assert [type(item) for item in items] == [TextLine, TextLine]


def test_a_table_of_whole_sentences_is_not_tagged_as_words(saved):
    with pytest.raises(MTLSError, match="line 2: this row holds a whole sentence"):
        retagged(saved("a.csv", "id,text\n1,The old ferry left the harbour\n"))


@pytest.mark.parametrize(
    ("name", "text", "usual", "written"),
    [
        ("a.csv", "word,pos,tag\nOslo,NNP,B-LOC\n", "pos", "word,pos,tag\nOslo,NEW,B-LOC\n"),
        ("a.csv", "word,tag\nOslo,NNP\n", "xpos", "word,tag\nOslo,NEW\n"),
        ("a.txt", "to\tTO\tO\nOslo\tNNP\tB-LOC\n", 2, "to\tNEW\tO\nOslo\tNEW\tB-LOC\n"),
        ("a.txt", "1\tOslo\t_\tX\tNNP" + "\t_" * 5, "xpos", "1\tOslo\t_\tX\tNEW" + "\t_" * 5),
        ("a.jsonl", '{"tokens":["a"],"pos":["X"],"ner":["O"]}', "pos", '{"tokens":["a"],"pos":["NEW"],"ner":["O"]}'),
    ],
)
def test_the_column_that_a_tagger_learned_is_the_default_where_a_file_has_it(saved, name, text, usual, written):
    assert retagged(saved(name, text), field=Field(usual, False)) == written
