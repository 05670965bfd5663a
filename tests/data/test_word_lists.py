import pytest

from mtls_hf import MTLSError
from mtls_hf.data.word_lists import read_word_list


@pytest.mark.parametrize(
    "text",
    [
        "run\tVERB NOUN\nword\tNOUN\n,\tPUNCT\n",
        "\ufeff# my list\r\nrun\tVERB, NOUN\r\n\r\nword\tNOUN \r\n,\tPUNCT",
        "run\tVERB\tNOUN\nword\tNOUN\t\n,\tPUNCT\t\n",
        "run VERB,NOUN\nword NOUN\n, PUNCT\n",
        "run\tNOUN\t2\nrun\tVERB\t30\nword\tNOUN\t1\n,\tPUNCT\t9\n",
        'Word,Tags\nrun,"VERB,NOUN"\nword,NOUN\n",",PUNCT\n',
        "sep=;\ngloss;POS;form\ngo fast;VERB|NOUN;run\nsay;NOUN;word\n;;\n;PUNCT;,\n",
    ],
)
def test_a_list_is_read_however_it_was_saved(tmp_path, text):
    (tmp_path / "list").write_text(text, encoding="utf-8", newline="")
    assert read_word_list(tmp_path / "list") == {"run": ["VERB", "NOUN"], "word": ["NOUN"], ",": ["PUNCT"]}


def test_a_word_without_a_tag_is_named(tmp_path):
    (tmp_path / "list").write_text("a\tDET\nb\tX\nword\n")
    with pytest.raises(MTLSError, match="line 3: 'word' is not a word and its tags"):
        read_word_list(tmp_path / "list")
