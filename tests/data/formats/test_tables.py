"""CSV and TSV as people and spreadsheets save them."""

import pytest

from mtls_hf.data import read_labelled
from mtls_hf.errors import MTLSError


@pytest.fixture
def read(tmp_path):
    def read(name, text, **options):
        (tmp_path / name).write_bytes(text.encode())
        return [(sentence.words, sentence.tags) for sentence in read_labelled(tmp_path / name, **options)]

    return read


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", "Token;POS\nNA;PROPN\nwon;VERB\n;\nnull;NOUN\n"),
        ("a.csv", "sep=;\nWORD;UPOS\nNA;PROPN\nwon;VERB\n\nnull;NOUN\n"),
        ("a.csv", "My corpus\nSaved,today\n,\nlabel,form\nPROPN,NA\nVERB,won\n,\nNOUN,null\n"),
        ("a.csv", "word, tag,,\nNA, PROPN,,\nwon, VERB,,\n,,,\nnull, NOUN,,\n"),
        ("a.csv", "sent_id,word,tag\na,NA,PROPN\n,,\na,won,VERB\nb,null,NOUN\n"),
        ("a.csv", "Sentence #,Word,POS,Tag\nSentence: 1,NA,x,PROPN\n,won,x,VERB\nSentence: 2,null,x,NOUN\n"),
        ("a.csv", "id,word,tag\n1,NA,PROPN\n1,won,VERB\n2,null,NOUN\n"),
        ("a.csv", "id,word,tag\n1,NA,PROPN\n2,won,VERB\n1,null,NOUN\n"),
        ("a.csv", 'word,tag,note\nNA,PROPN,"sure?\n\nyes, ""sure"""\nwon,VERB\n,,checked\nnull,NOUN,\n'),
        ("a.csv", "word,tag\nNA,PROPN\nwon,VERB\nword,tag\nnull,NOUN\n"),
        ("a.csv", "s1,NA,PROPN\ns1,won,VERB\ns2,null,NOUN\n"),
        ("a.tsv", "NA\tPROPN\nwon\tVERB\n\nnull\tNOUN\n"),
        ("a.tsv", "PROPN\tNA\nVERB\twon\n\nNOUN\tnull\n"),
        ("a.tsv", "NA\tPROPN\tchecked\nwon\tVERB\tsure?\n\nnull\tNOUN\tchecked\n"),
        ("a.tsv", '"word"\t"tag"\n"NA"\t"PROPN"\n"won"\t"VERB"\n""\t""\n"null"\t"NOUN"\n'),
        ("a.txt", "Sentence\tWord\tTag\n1\tNA\tPROPN\n1\twon\tVERB\n2\tnull\tNOUN\n"),
    ],
)
def test_ordinary_layouts_give_the_same_sentences(read, name, text):
    assert read(name, text) == [(["NA", "won"], ["PROPN", "VERB"]), (["null"], ["NOUN"])]


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("a.csv", 'word,tag\n"""",X\n",",X\n"hi",X\n', ['"', ",", "hi"]),
        ("a.csv", 'word,tag\n",X\nhi,X\n",X\n', ['"', "hi", '"']),
        ("a.csv", 'word,tag\n"Oh,X\nhi,X\nthere",X\n', ['"Oh', "hi", 'there"']),
        ("a.tsv", 'form\tlemma\ttag\n"\t"\tX\n"hi"\thi\tX\n""""\tq\tX\n', ['"', '"hi"', '"']),
    ],
)
def test_a_quote_is_a_word_whether_or_not_the_table_quotes_it(read, name, text, words):
    assert read(name, text) == [(words, ["X"] * 3)]


@pytest.mark.parametrize("text", ["word\tNOUN\nform\tNOUN\nis\tAUX\n", "word\tNN\nform\tNE\nis\tNN\n"])
def test_words_that_are_column_names_make_no_header(read, text):
    assert read("a.tsv", text)[0][0] == ["word", "form", "is"]


@pytest.mark.parametrize("column", ["gloss", "GLOSS", 3])
def test_the_label_column_picks_any_column(read, column):
    assert read("a.csv", "word,tag,Gloss\nkai,NOUN,head\n", label_column=column) == [(["kai"], ["head"])]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("word,tag\na,X\n,,PUNCT\n", "line 3: .*3 columns.*double quotes"),
        ("word,tag,note\na,X,\n,,PUNCT\n", "line 3: .*double quotes"),
        ("word,tag\na,X\nb\n", "line 3: 'b' has no tag"),
        ('word,tag\n"a\nb",X\n', "line 2: .*several lines"),
        ("word,pos,ner\na,X,O\n", "line 1: several columns hold tags: 'pos', 'ner'"),
        ("Wort;Wortart\nHund;NN\n", "line 1: .*seems to be a header"),
        ("text,tags\nDogs bark,NOUN VERB\n", "line 2: this row holds a whole sentence"),
        ("tokens,ner_tags\n['Jos'],[1]\n", "line 2: this row holds a whole sentence"),
        ("word,lemma\ndogs,dog\n", "no labels"),
        ("word,tag\n,X\n,X\n", "holds no words"),
    ],
)
def test_an_ambiguous_table_is_refused_with_the_fix(read, text, message):
    with pytest.raises(MTLSError, match=message):
        read("a.csv", text)
