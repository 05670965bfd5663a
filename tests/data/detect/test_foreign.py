"""Other tools' formats are refused by name."""

import pytest

from mtls_hf.data import read_for_tagging, read_labelled
from mtls_hf.data.lines import open_lines, refuse_stray_returns
from mtls_hf.errors import MTLSError


@pytest.mark.parametrize("read", [read_labelled, read_for_tagging])
@pytest.mark.parametrize(
    ("name", "text", "foreign"),
    [
        ("a.ann", "T1\tPER 0 3\tAda\nT2\tLOC 7 11\tOslo\n", "brat"),
        ("a.tsv", "go\tgoes\tV;PRS;3;SG\ngo\twent\tV;PST\n", "a table of UniMorph.*--lexicon"),
        ("a", '<?xml version="1.0"?>\n<letter>\n\t<p>The boat left.</p>\n</letter>\n', "XML"),
        ("a.txt", '<doc id="1">\nThe boat left.\n</doc>\n', "XML"),
        ("a.txt", "<p>The boat <b>left</b>.</p>\n", "XML or HTML"),
        ("a", "<!DOCTYPE html>\n<title>Boats</title>\n", "HTML"),
        ("a.tmx", '<?xml version="1.0"?>\n<tmx version="1.4">\n', "TMX"),
    ],
)
def test_a_foreign_format_is_named(saved, read, name, text, foreign):
    with pytest.raises(MTLSError, match=f"line 1: this is {foreign}"):
        list(read(saved(name, text)))


def test_forms_before_their_lemmas_are_no_paradigms(saved):
    assert read_labelled(saved("a.tsv", "goes\tgo\tV;PRS;3;SG\nwent\tgo\tV;PST\n"))[0].words == ["goes", "went"]


def test_a_carriage_return_ends_a_counted_line_only_if_all_lines_end_so(tmp_path):
    def lines(content):
        (tmp_path / "a").write_bytes(content)
        return [line.text for line in refuse_stray_returns(open_lines(tmp_path / "a"))]

    assert lines(b"a\rb\r") == lines(b"a\r\nb\n") == ["a", "b"]
    with pytest.raises(MTLSError, match="line 2: a carriage return follows 'b'"):
        lines(b"a\nb\rc\n")
