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
        'Coptic,POS\nrun,VERB NOUN\nword,NOUN\n",",PUNCT\n',
        "Lezgian\tcount\tpos\nrun\t2\tNOUN\nrun\t30\tVERB\nword\t1\tNOUN\n,\t9\tPUNCT\n",
        'word,pos,gloss\nrun,"VERB\nNOUN","1. go\n\n# fast"\nword,NOUN,\n",",PUNCT,\n',
        "sep=;\ngloss;POS;form\ngo fast;VERB|NOUN;run\nsay;NOUN;word\n;;\n;PUNCT;,\n",
    ],
)
def test_a_list_is_read_however_it_was_saved(tmp_path, text):
    (tmp_path / "list").write_text(text, encoding="utf-8", newline="")
    assert read_word_list(tmp_path / "list") == {"run": ["VERB", "NOUN"], "word": ["NOUN"], ",": ["PUNCT"]}


@pytest.mark.parametrize(
    ("text", "expected", "message"),
    [
        ("form\tlemma\tpos\tgloss\nran\trun\tV\twent fast\n", {"ran": ["V"]}, "not used: 'lemma', 'gloss'"),
        (
            "go\twent\tV;PST\n\ngo\tgone\tV.PTCP;PST\nox\toxen\tPL;N\n",
            {"went": ["V"], "gone": ["V"], "oxen": ["N"]},
            "UniMorph",
        ),
        (
            "Ola,proper noun\nox,noun\ngo,verb\nrun,verb noun\n",
            {"Ola": ["proper noun"], "ox": ["noun"], "go": ["verb"], "run": ["verb", "noun"]},
            "'proper noun' is read as one",
        ),
        ("s\tPOS\nes\tPOS\n", {"s": ["POS"], "es": ["POS"]}, ""),
        ("Aachen\tNE\nTag\tNN\n", {"Aachen": ["NE"], "Tag": ["NN"]}, ""),
    ],
)
def test_what_is_left_aside_or_might_be_meant_otherwise_is_reported(tmp_path, caplog, text, expected, message):
    (tmp_path / "list").write_text(text)
    assert read_word_list(tmp_path / "list") == expected
    assert message in caplog.text


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a\tDET\nb\tX\nword\n", "line 3: 'word' is not a word and its tags"),
        ("dogs\tdog\tNOUN\nran\trun\tVERB\n", "line 1: 'dog' seems to be no tag"),
        ("ox\tox\tn\noxen\tox\tn\ngo\tgo\tv\n", "line 1: 'ox' seems to be no tag"),
        ("NOUN\tox\nVERB\tgo\n", "line 1: 'ox' seems to be no tag"),
        ("a DET\nNew York PROPN\n", "line 2: 'York' seems to be no tag"),
        ("word\tupos\txpos\na\tDET\tDT\n", "several columns of tags"),
    ],
)
def test_what_is_no_tag_is_named(tmp_path, text, message):
    (tmp_path / "list").write_text(text)
    with pytest.raises(MTLSError, match=message):
        read_word_list(tmp_path / "list")
