"""Words that are not labelled, and the cells that only look so."""

import pytest

from mtls_hf.data import read_labelled
from mtls_hf.errors import MTLSError
from mtls_hf.heads.tags import TagHead
from mtls_hf.text.fields import Field


@pytest.fixture
def tags(tmp_path):
    def read(name, text, **options):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return [tag for sentence in read_labelled(tmp_path / name, **options) for tag in sentence.tags]

    return read


@pytest.mark.parametrize("cell", ["_", "-100", "", " "])
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.txt", "a\t%\nb\t%\n\nc\tNOUN\n"),
        ("a.txt", "1\ta\t%\n2\tb\t%\n\n1\tc\tNOUN\n"),
        ("a.tsv", "a\tx\t%\nb\ty\t%\nc\tz\tNOUN\n"),
        ("a.csv", "word,tag\na,%\nb,%\nc,NOUN\n"),
        ("a.jsonl", '{"tokens": ["a", "b", "c"], "tags": ["%", null, "NOUN"]}'),
        ("a.conllu", "1\ta\t_\t%\tx@\n2\tb\t_\t%\tx@\n3\tc\t_\tNOUN\tx@\n".replace("@", "\t_" * 5)),
    ],
)
def test_three_cells_mean_not_labelled(tags, name, text, cell):
    assert tags(name, text.replace("%", cell)) == ["", "", "NOUN"]


@pytest.mark.parametrize(
    ("name", "row"), [("a.txt", "a b\t%\n\n"), ("a.txt", "a %\n\n"), ("a.conllu", "1\ta\t_\t%\tx" + "\t_" * 5 + "\n\n")]
)
def test_the_first_thousands_of_words_may_be_the_unlabelled_ones(tags, name, row):
    assert tags(name, row.replace("%", "_") * 2100 + row.replace("%", "NOUN")) == [""] * 2100 + ["NOUN"]


def test_an_underscore_is_a_value_among_features(tags):
    treebank = "1\ta\t_\tX\t_\t_\t_\t_\t_\t_\n2\tb\t_\tX\t_\tAbbr\t_\t_\t_\t_\n"
    assert tags("a.conllu", treebank, label_column="feats") == ["_", "Abbr"]
    assert tags("a.txt", "a\t_\nb\tCase=Nom\nc\t\n") == ["_", "Case=Nom", ""]
    assert tags("a.txt", "a\t_\nb\t_\n", heads=[TagHead(Field("feats", False))]) == ["_", "_"]


@pytest.mark.parametrize(
    "options", [{"label_column": "xpos"}, {"fields": "xpos"}, {"heads": [TagHead(Field("xpos", False))]}]
)
def test_an_underscore_is_an_xpos_of_a_labelled_word_in_a_sentence_that_has_others(tags, options):
    def treebank(*sentences):
        rows = ((n, *word.split("/")) for words in sentences for n, word in enumerate(words.split(), 1))
        return "".join(f"{n}\tw\t_\t{upos}\t{xpos}" + "\t_" * 5 + "\n" for n, upos, xpos in rows)

    text = treebank("NOUN/n PUNCT/_ _/_", "PUNCT/_", "_/_ _/_")
    assert tags("a.conllu", text, **options) == ["n", "_", "", "_", "", ""]
    assert tags("a.conllu", treebank("NOUN/n", "NOUN/_"), **options) == ["n", ""]
    assert tags("a.conllu", treebank("_/n _/_"), **options) == ["n", ""]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", "word,tag\nAda,B-PER\nran,\n"),
        ("a.csv", "word,tag\nAda,PERSON\nran,\n"),
        ("a.csv", "word,entity\nAda,SAINT\nran,\n"),
        ("a.txt", "\nAda\tB_PER\nran\t_\n"),
        ("a.conllu", "# c\n1\tAda" + "\t_" * 7 + "\tNER=B-PER\n2\tran" + "\t_" * 8),
    ],
)
def test_entities_among_empty_cells_are_ambiguous_without_any_o(tags, name, text):
    with pytest.raises(MTLSError, match=r"line 3: .*ambiguous.*Give O"):
        tags(name, text)


def test_with_an_o_the_empty_cells_are_not_labelled(tags):
    assert tags("a.csv", "word,tag\nAda,B-PER\nran,\noff,O\n") == ["B-PER", "", "O"]
