"""A tagger reads and writes its own field, and a file that lacks the field gains it."""

from collections import Counter

import pytest

from mtls_hf.data import read_for_tagging, read_labelled
from mtls_hf.errors import MTLSError
from mtls_hf.heads.kinds import tag_head
from mtls_hf.text.fields import decide_field

UPOS, PENN, NER = ["NOUN", "PROPN"], ["NN", "NNP"], ["B-PER", "O"]
PLUS = "# global.columns = ID FORM"


def conllu(upos="_", xpos="_", feats="_", deprel="_", misc="_"):
    return f"1\tOslo\t_\t{upos}\t{xpos}\t{feats}\t_\t{deprel}\t_\t{misc}\n"


def heads(labels, column=None):
    return [tag_head(decide_field(Counter(labels), column), labels)]


def retagged(path, labels, column=None, **options):
    (head,) = heads(labels, column)
    blocks = read_for_tagging(path, heads=[head], **options)
    return "".join(block.with_fields({head.name: labels[:1] * len(block.words)}) for block in blocks)


@pytest.mark.parametrize(
    ("labels", "column", "name", "text", "written"),
    [
        (UPOS, None, "a.conllu", conllu("X", "x"), conllu("NOUN", "x")),
        (UPOS, 2, "a.conllu", conllu("X", "x"), conllu("NOUN", "x")),
        (PENN, "tag", "a.conllu", conllu("X", "x"), conllu("X", "NN")),
        (PENN, "xpos", "a.txt", conllu("X", "x"), conllu("X", "NN")),
        (["Case=Nom", "_"], "feats", "a.conllu", conllu("X"), conllu("X", feats="Case=Nom")),
        (["root"], "deprel", "a.conllu", conllu("X"), conllu("X", deprel="root")),
        (NER, None, "a.conllu", conllu("X"), conllu("X", misc="NER=B-PER")),
        (NER, "ner_tags", "a.conllu", conllu("X", misc="A=b|C"), conllu("X", misc="A=b|C|NER=B-PER")),
        (NER, None, "a.conllu", conllu("X", misc="ner=O|A=b"), conllu("X", misc="ner=B-PER|A=b")),
        (NER, "name", "a.conllu", conllu(misc="A=b|name=O|NER=O"), conllu(misc="A=b|name=B-PER|NER=O")),
        (NER, "upos", "a.conllu", conllu(), conllu("B-PER")),
        (NER, None, "a.conllu", conllu("X", "B-LOC"), conllu("X", "B-PER")),
        (["a|b\\p"], "Gloss", "a.conllu", conllu("X"), conllu("X", misc=r"Gloss=a\pb\\p")),
        (NER, 11, "a.conllu", conllu("X", misc="_\tO"), conllu("X", misc="_\tB-PER")),
        (NER, None, "a.conllu", f"{PLUS} MY:NE\n1\ta\t_\n", f"{PLUS} MY:NE\n1\ta\tB-PER\n"),
        (UPOS, None, "a.conllu", f"{PLUS}\n1\ta\n1.1\tb\n", f"{PLUS} UPOS\n1\ta\tNOUN\n1.1\tb\t_\n"),
        (PENN, "pos", "a.csv", "word,pos,tag\nOslo,NNP,B-LOC\n", "word,pos,tag\nOslo,NN,B-LOC\n"),
        (PENN, "xpos", "a.csv", "word,tag\nOslo,NNP\n", "word,tag\nOslo,NN\n"),
        (PENN, None, "a.csv", "word,pos,ner\nOslo,NNP,B-LOC\n", "word,pos,ner\nOslo,NN,B-LOC\n"),
        (NER, None, "a.csv", "word,pos\nOslo,NNP\n", "word,pos,NER\nOslo,NNP,B-PER\n"),
        (UPOS, "tag", "a.csv", "word,tag\nOslo,B-LOC\n", "word,tag,upos\nOslo,B-LOC,NOUN\n"),
        (["root"], "deprel", "a.csv", "word,tag\nOslo,PROPN\n", "word,tag,deprel\nOslo,PROPN,root\n"),
        (NER, None, "a.txt", "word pos\nto TO\nOslo NNP\n", "word pos NER\nto TO B-PER\nOslo NNP B-PER\n"),
        (PENN, 2, "a.txt", "to\tTO\tO\nOslo\tNNP\tB-LOC\n", "to\tNN\tO\nOslo\tNN\tB-LOC\n"),
        (PENN, None, "a.txt", "Oslo\tNNP\tB-LOC\n", "Oslo\tNN\tB-LOC\n"),
        (PENN, None, "a.txt", "Oslo\tNNP\tPROPN\n", "Oslo\tNNP\tPROPN\tNN\n"),
        (UPOS, None, "a.txt", "to O\nOslo B-LOC\n", "to O NOUN\nOslo B-LOC NOUN\n"),
        (UPOS, None, "a.txt", "to\tTO\nOslo\tNNP\n", "to\tTO\tNOUN\nOslo\tNNP\tNOUN\n"),
        (UPOS, None, "a.txt", "to\tO\nOslo\tO\n", "to\tNOUN\nOslo\tNOUN\n"),
        (NER, None, "a.txt", "Oslo\tNNP\tB-NP\n", "Oslo\tNNP\tB-NP\tB-PER\n"),
        (NER, 2, "a.txt", "Oslo\tB-ORG\tB-LOC\n", "Oslo\tB-PER\tB-LOC\n"),
        (NER, None, "a.tsv", "Oslo\tPROPN\n", "Oslo\tPROPN\tB-PER\n"),
        (NER, None, "a.tsv", "Oslo\tS-CITY\n", "Oslo\tB-PER\n"),
        (UPOS, None, "a.iob2", "1\tOslo\tB-LOC\t-\t-\n", "1\tOslo\tB-LOC\t-\t-\tNOUN\n"),
        (PENN, "pos", "a.jsonl", '{"words":["a"],"pos":["X"],"ner":["O"]}', '{"words":["a"],"pos":["NN"],"ner":["O"]}'),
        (NER, "ner", "a.jsonl", '{"words":["a"],"pos":["X"]}', '{"words":["a"],"pos":["X"], "ner": ["B-PER"]}'),
    ],
)
def test_the_field_is_written_where_it_is_read_back(saved, labels, column, name, text, written):
    assert retagged(saved(name, text), labels, column) == written
    (sentence,) = read_labelled(saved(name, written), heads=heads(labels, column))
    assert set(sentence.tags) == {labels[0]}


@pytest.mark.parametrize(
    ("name", "text", "written"),
    [
        ("a.conllu", conllu("X"), conllu("X", misc="mine=B-PER")),
        ("a.csv", "word,ner\na,O\n", "word,ner,mine\na,O,B-PER\n"),
    ],
)
def test_a_column_that_the_user_names_is_added(saved, name, text, written):
    assert retagged(saved(name, text), NER, label_column="mine") == written


def test_tags_that_are_joined_to_their_words_are_not_replaced_by_another_field(saved):
    with pytest.raises(MTLSError, match=r"line 1: .*no room for more.*--output-format conllu"):
        retagged(saved("a.txt", "to/ADP Oslo/PROPN\n"), NER)


def test_a_tagger_of_another_field_can_go_on_with_the_files_usual_tags(saved):
    assert read_labelled(saved("a.conllu", conllu("X", "x")), heads=heads(NER))[0].tags == ["X"]
    assert read_labelled(saved("a.csv", "word,pos\na,X\n"), heads=heads(NER))[0].tags == ["X"]


@pytest.mark.parametrize(
    ("name", "text", "column", "tags_field", "tag"),
    [
        ("a.conllu", conllu("X", deprel="root"), None, "upos", "X"),
        ("a.conllu", conllu("X", deprel="root"), 8, "deprel", "root"),
        ("a.conllu", conllu("X", misc="SpaceAfter=No|Name=O"), "name", "Name", "O"),
        ("a.conllu", conllu(misc="SpaceAfter=No|NER=O"), None, "NER", "O"),
        ("a.conllu", f"{PLUS} UPOS MY:NE\n1\ta\tX\tO\n", "my:ne", "MY:NE", "O"),
        ("a.conllu", f"{PLUS} UPOS MY:NE\n1\ta\tX\tO\n", 4, "MY:NE", "O"),
        ("a.csv", "word,POS,Gloss\na,X,y\n", None, "POS", "X"),
        ("a.csv", "word,POS,Gloss\na,X,y\n", 3, "Gloss", "y"),
        ("a.txt", "a\tX\tO\n", 2, 2, "X"),
        ("a.txt", "a\tX\tO\n", None, None, "O"),
    ],
)
def test_a_sentence_tells_which_field_its_tags_are(saved, name, text, column, tags_field, tag):
    (sentence,) = read_labelled(saved(name, text), label_column=column)
    assert (sentence.tags_field, sentence.tags) == (tags_field, [tag])


def test_a_sentence_has_all_the_named_fields(saved):
    text = "1\tAda\tada\tPROPN\t_\tCase=Nom\t2\tnsubj\t_\tNER=B-PER\n2\tran\trun\tVERB\t_\t_\t0\troot\t_\tNER=O|A=b\n"
    assert read_labelled(saved("a.conllu", text))[0].fields == {
        "lemma": ["ada", "run"],
        "upos": ["PROPN", "VERB"],
        "xpos": ["", ""],
        "feats": ["Case=Nom", "_"],
        "head": ["2", "0"],
        "deprel": ["nsubj", "root"],
        "deps": ["", ""],
        "misc": ["NER=B-PER", "NER=O|A=b"],
        "NER": ["B-PER", "O"],
        "A": ["", "b"],
    }
    table = saved("a.csv", "sent_id,word,lemma,tag\n1,ran,run,VERB\n")
    assert read_labelled(table)[0].fields == {"lemma": ["run"], "tag": ["VERB"]}
