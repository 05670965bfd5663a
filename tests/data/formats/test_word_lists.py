import pytest

from mtls_hf import MTLSError
from mtls_hf.data.formats.word_lists import read_word_list


@pytest.mark.parametrize(
    "text",
    [
        "run\tVERB NOUN\nword\tNOUN\n,\tPUNCT\n",
        "\ufeff# my list\r\nrun\tVERB, NOUN\r\n\r\nword\tNOUN \r\n,\tPUNCT",
        "run\tVERB\tNOUN\nword\tNOUN\t\n,\tPUNCT\t\n",
        "run VERB,NOUN\nword NOUN\n, PUNCT\n",
        "run\tNOUN\t2\nrun\tVERB\t30\nword\tNOUN\t1\n,\tPUNCT\t9\n",
        "# nouns\nrun\tNOUN\t0.8\tVERB\t1,200\nword\tNOUN\n,\tPUNCT\n",
        "Headword\tPart of speech\nrun\tVERB/NOUN\nword\tNOUN\n,\tPUNCT\n",
        'Word,Tags\nrun,"VERB,NOUN"\nword,NOUN\n",",PUNCT\n',
        "sep=;\ngloss;POS;form\ngo fast;VERB|NOUN;run\nsay;NOUN;word\n;;\n;PUNCT;,\n",
    ],
)
def test_a_list_is_read_however_it_was_saved(tmp_path, text):
    (tmp_path / "list").write_text(text, encoding="utf-8", newline="")
    assert read_word_list(tmp_path / "list") == {"run": ["VERB", "NOUN"], "word": ["NOUN"], ",": ["PUNCT"]}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a\tDET\nb\tX\nword\n", "line 3: 'word' is not a word and its tags"),
        ("dogs\tdog\tNOUN\nran\trun\tVERB\n", "line 1: 'dog' seems to be no tag"),
        ("a DET\nNew York PROPN\n", "line 2: 'York' seems to be no tag"),
        ("word\tupos\txpos\na\tDET\tDT\n", "several columns of tags"),
    ],
)
def test_what_is_no_tag_is_named(tmp_path, text, message):
    (tmp_path / "list").write_text(text)
    with pytest.raises(MTLSError, match=message):
        read_word_list(tmp_path / "list")
