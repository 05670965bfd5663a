import pytest

from mtls_hf import MTLSError
from mtls_hf.data.formats.bitexts import read_bitext

PAIRS = [('"Go," he said.', "ⲁ ⲃ"), ("Yes", ""), ("", "ⲅ"), ("No", "ⲇ")]


def read(folder, *texts):
    for number, text in enumerate(texts):
        (folder / str(number)).write_text(text, encoding="utf-8", newline="")
    pairs = read_bitext([folder / str(number) for number in range(len(texts))])
    return [(pair.source.strip(), pair.target.strip()) for pair in pairs]


@pytest.mark.parametrize(
    "texts",
    [
        ['"Go," he said.\tⲁ ⲃ\nYes\t\n\tⲅ\nNo\tⲇ\n'],
        ['\ufeffID\tEnglish\tCoptic\r\n1\t"""Go,"" he said."\tⲁ ⲃ\r\n2\tYes\r\n3\t\tⲅ\r\n4\tNo\tⲇ\t\r\n\r\n'],
        ['"Go," he said. ||| ⲁ ⲃ\nYes |||\n||| ⲅ\nNo ||| ⲇ'],
        ['"Go," he said.\tⲁ ⲃ\t0-0 1p1\nYes\t\t\n\tⲅ\t\nNo\tⲇ\t0-0\n'],
        ['"1 John 1:1"\t"""Go,"" he said."\t"ⲁ ⲃ"\n"2"\t"Yes"\t""\n"3"\t""\t"ⲅ"\n"4"\t"No"\t"ⲇ"\n'],
        ['English\tCoptic\n"Go," he said.\tⲁ ⲃ\nYes\t\n\tⲅ\nNo\tⲇ\n'],
        ['id\ttranslation\tenglish\na\tⲁ ⲃ\t"Go," he said.\nb\t\tYes\nc\tⲅ\t\nd\tⲇ\tNo\n'],
        ['GEN 1:1\t"Go," he said.\tⲁ ⲃ\n1SA 3:4\tYes\t\nSong of Songs 2:1-2\t\tⲅ\n1SA 3:5\tNo\tⲇ\n'],
        ['1\t"Go," he said.\t71\tⲁ ⲃ\n2\tYes\t72\t\n3\t\t73\tⲅ\n4\tNo\t74\tⲇ\n'],
        ['source,target\r\n"""Go,""\nhe said.",ⲁ ⲃ\r\nYes,\r\n,ⲅ\r\nNo,ⲇ\r\n,\r\n'],
        ['My verses\t\n# of today\n\nCoptic\tEnglish\nⲁ ⲃ\t"Go," he said.\n\tYes\nⲅ\t\nⲇ\tNo\n'],
        ['sep=;\nEnglish;Coptic\n"""Go,"" he said.";ⲁ ⲃ\nYes;\n;ⲅ\nNo;ⲇ\n'],
        ['"""Go,"" he said."\t"ⲁ\nⲃ"\nYes\t\n\tⲅ\nNo\tⲇ\n'],
        ['"Go," he said.\nYes\n\nNo\n\n\n', "ⲁ ⲃ\n\nⲅ\nⲇ"],
    ],
)
def test_every_form_gives_the_same_pairs_and_empty_sides_keep_their_place(tmp_path, texts):
    assert read(tmp_path, *texts) == PAIRS


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        (["a\nb\nc\n", "x\ny\n"], "has 3 lines and .* has 2"),
        (["a b\nc d\n"], "has 1 column"),
        (["a\tx\n" * 9 + "b\tc\ty\n"], "line 10: 3 columns"),
        (["\n"], "no pair"),
        (["Go away.\tVa !\tCC-BY 2.0\n"], "not those of a bitext"),
        (["go\tva\t0.93\n"], "not those of a bitext"),
        (["JOH.1.1\tIn the beginning\n"], "not those of a bitext"),
        (["JOH.1.1\tIn the beginning\t\n"], "no pair"),
        (["Go!\tVa !\tCC BY 2.0, a.org\nRun!\tCours !\tCC BY 2.0, a.org\n"], "3 columns .*'Go!', 'Va !', 'CC BY"),
        (["Well, no.\nYes, sir.\n"], "has 1 column"),
        (["a\rb\nc\nd\n", "w\nx\ny\rz\n"], "line 1: .*carriage return"),
        (['<?xml version="1.0"?>\n<tmx version="1.4">\n'], "TMX"),
        (["1\ta\n", "2\tb\n"], "has IDs"),
    ],
)
def test_a_faulty_bitext_is_refused(tmp_path, texts, message):
    with pytest.raises(MTLSError, match=message):
        read(tmp_path, *texts)


def test_a_csv_file_needs_no_header(tmp_path):
    (tmp_path / "a.csv").write_text("Well, no.;Eh bien, non.\nYes.;Oui.\n")
    assert [pair[:2] for pair in read_bitext(tmp_path / "a.csv")] == [("Well, no.", "Eh bien, non."), ("Yes.", "Oui.")]


def test_a_quotation_that_runs_over_two_verses_joins_nothing(tmp_path):
    assert read(tmp_path, 'a\t"x\nb"\ty\nc\tz\n') == [("a", '"x'), ('b"', "y"), ("c", "z")]


def test_sides_that_the_header_names_the_other_way_round_take_their_links_along(tmp_path):
    (tmp_path / "a.tsv").write_text("target\tsource\tlinks\nx y\ta\t0-0 1p0\n")
    assert [pair[:4] for pair in read_bitext(tmp_path / "a.tsv")] == [("a", "x y", "", "0-0 0p1")]


def test_a_verse_in_a_range_joins_the_one_above_on_both_sides(tmp_path):
    pairs = read(tmp_path, "a\nb\n<range>\nd\n", "w x\n<range>\ny\nz\n")
    assert pairs == [("a b", "w x y"), ("", ""), ("", ""), ("d", "z")]


def test_a_text_may_be_translated_only_near_its_end(tmp_path):
    assert read(tmp_path, "1\ta\t\n" * 2100 + "2\tb\tx\n")[-2:] == [("a", ""), ("b", "x")]
    assert read(tmp_path, "a ||| x\n|||\nb ||| y\n")[1] == ("", "")
