"""Files whose layout could be misread without anyone noticing."""

import pytest

from mtls_hf import MTLSError
from mtls_hf.data import TextLine, read_for_tagging, read_labelled


def retagged(path, **options):
    return "".join(
        block.with_fields({"tag": ["NEW"] * len(block.words)}) for block in read_for_tagging(path, **options)
    )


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


@pytest.mark.parametrize(("name", "separator"), [("a.csv", ","), ("a.txt", " ")])
def test_a_new_document_starts_a_new_sentence(saved, name, separator):
    text = "doc_id,sentence_id,word,tag\n1,1,Go,VERB\n1,1,on,ADV\n2,1,Stop,VERB\n"
    table = saved(name, text.replace(",", separator))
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


@pytest.mark.parametrize("name", ["a.txt", "a.tsv"])
@pytest.mark.parametrize("inner", ["B-LOC", "O"])
def test_nested_entities_need_a_choice_of_column(saved, name, inner):
    path = saved(name, "and\tO\tO\n" * 150 + f"Oslo\tB-ORG\t{inner}\nPort\tI-ORG\tO\n")
    with pytest.raises(MTLSError, match="line 1: columns 2 and 3 hold entity tags"):
        read_labelled(path)
    (sentence,) = read_labelled(path, label_column=2)
    assert (sentence.tags[-2:], sentence.tags_field) == (["B-ORG", "I-ORG"], 2)


@pytest.mark.parametrize("tag", ["B_LOC", "LOC-B", "b-loc", "LOCATION"])
def test_entity_tags_in_any_spelling_are_recognised_and_kept(saved, tag):
    path = saved("a.txt", f"Oslo {tag}\nis O\nfar O\n")
    assert read_labelled(path)[0].tags == [tag, "O", "O"]
    assert retagged(path) == "Oslo NEW\nis NEW\nfar NEW\n"


@pytest.mark.parametrize("tag", ["B_LOC", "LOCATION"])
def test_a_zero_is_a_slip_in_other_spellings_too(saved, tag):
    with pytest.raises(MTLSError, match="line 9: '0' is no entity tag"):
        read_labelled(saved("a.txt", f"to\tO\nOslo\t{tag}\n" * 4 + "now\t0\n"))
