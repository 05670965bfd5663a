"""TEI and other XML."""

import gzip

import pytest

from mtls_hf.data import read_labelled
from mtls_hf.data.plain_text import NoWordsError
from mtls_hf.errors import MTLSError


def tei(body):
    return (
        '<?xml version="1.0"?>\n<TEI xmlns="http://www.tei-c.org/ns/1.0">\n'
        f"<teiHeader><title>Not the text</title></teiHeader>\n<text><body>\n{body}\n</body></text></TEI>\n"
    )


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("<p>The <hi>b</hi>oat<!-- no -->\n   <placeName>left</placeName>.</p>", ["The boat left."]),
        ("<p><name>Oslo</name>\n<rs>fjord</rs></p>", ["Oslo fjord"]),
        ("<p>It<note><p>A boat.</p></note> left.</p><p>Rain.</p>", ["It left.", "A boat.", "Rain."]),
        ("<p>a <choice>\n<sic>bote</sic>\n<corr>boat</corr>\n</choice>s</p>", ["a boats"]),
        ("<p><choice><abbr>Dr</abbr><expan>D<am>~</am><ex>octo</ex>r</expan></choice></p>", ["Doctor"]),
        ("<p><app><rdg>ship</rdg><lem>boat</lem></app> <app><rdg>left</rdg><rdg>sank</rdg></app></p>", ["boat left"]),
        ("<p>b<subst>\n<del>i</del>\n<add>oa</add>\n</subst>t<gap><desc>torn</desc></gap>left</p>", ["boat left"]),
        ('<p>har-\n<pb/><fw>12</fw>\n<lb break="no"/>bour<lb/>wa\n<lb break="no"/>ll</p>', ["harbour wall"]),
        ("<p>船が\n<lb/>出た</p>", ["船が出た"]),
        ("<lg><l>The boat</l><l>has left</l></lg>", ["The boat", "has left"]),
        ("<sp><speaker>Pilot</speaker><p>Row <stage>points</stage>on.</p></sp>", ["Pilot", "Row on.", "points"]),
        ("<p><s><w>It</w><w>left</w><pc>.</pc></s><s><w>船</w>\n<w>が</w></s></p>", ["It left.", "船 が"]),
        ('<p><w join="right">do</w>\n<w>n\'t</w>\n<w>\n<m>row</m>\n<m>ed</m>\n</w></p>', ["don't rowed"]),
        ('<p><w>del<w norm="de"/><w norm="el"/></w> <w>mar</w></p>', ["del mar"]),
        ("<p>Take:<list><item>oars</item><item>rope</item></list>and go.</p>", ["Take:", "oars", "rope", "and go."]),
    ],
)
def test_the_reading_text_of_tei(texts, body, expected):
    assert texts("a.xml", tei(body)) == expected


def test_sentences_may_cross_verse_lines_and_words_may_be_given(texts):
    assert texts("a.xml", tei("<lg><l>The boat</l><l>has left</l></lg>"), lines="wrapped") == ["The boat has left"]
    words = '<s><w join="right">do</w><w>n\'t</w><pc>!</pc></s>'
    assert texts("a.xml", tei(words), pretokenized=True) == ["do n't !"]


def test_a_paragraph_knows_its_place(read):
    first, second = read("a.xml", tei('<div xml:id="d1"><p xml:id="p1">Rain.</p>\n<l n="7">Wind.</l></div>'))
    assert first.place == {"file": "a.xml", "paragraph": 1, "line": 5, "element": "p", "id": "p1"}
    assert second.place == {"file": "a.xml", "paragraph": 2, "line": 6, "element": "l", "id": "d1", "n": "7"}
    assert second.location == "a.xml, paragraph 2, line 6"


@pytest.mark.parametrize("name", ["a.xml", "a.eaf", "a.XML.gz"])
def test_other_xml_loses_nothing(texts, name):
    content = b'<?xml version="1.0"?><note><to>Crew</to><del>Row <x>n</x>ow.</del><y><![CDATA[a < b]]></y></note>'
    assert texts(name, gzip.compress(content) if name.endswith("gz") else content) == ["Crew", "Row now.", "a < b"]


@pytest.mark.parametrize("encoding", ["koi8-r", "utf-16"])
def test_the_declared_encoding_is_used(texts, encoding):
    assert texts("a.xml", f'<?xml version="1.0" encoding="{encoding}"?><p>лодка</p>'.encode(encoding)) == ["лодка"]


def test_xhtml_is_read_as_a_page(texts):
    page = '<html xmlns="http://www.w3.org/1999/xhtml"><head><script src="a"/><style>p{}</style></head><body>'
    assert texts("a.xhtml", f"{page}<p>Rain<br/>and wind</p></body></html>") == ["Rain\nand wind"]


def test_own_and_standard_entities_are_expanded_without_the_dtd(texts, tmp_path):
    (tmp_path / "a.dtd").write_text('<!ENTITY mdash "secret">')
    assert texts("a.xml", '<!DOCTYPE p SYSTEM "a.dtd" [<!ENTITY b "boat">]><p>&b;&mdash;&LT;&lt;</p>') == ["boat—<<"]


@pytest.mark.parametrize(
    "declarations", ['<!ENTITY x SYSTEM "{folder}/secret.txt">', '<!ENTITY % p SYSTEM "{folder}/secret.dtd">%p;']
)
def test_an_entity_reads_no_other_file(read, tmp_path, declarations):
    (tmp_path / "secret.txt").write_text("secret")
    (tmp_path / "secret.dtd").write_text('<!ENTITY x "secret">')
    with pytest.raises(MTLSError, match=r"line 1: .*never read from other files"):
        read("a.xml", f"<!DOCTYPE p [{declarations.format(folder=tmp_path.as_uri())}]><p>a &x;</p>")


LAUGHS = '<!ENTITY e0 "ha">' + "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(12))


@pytest.mark.parametrize(
    "content",
    [
        tei("<p>Rain.</p>")[:-20],
        "<p>Rain & wind</p>",
        f"<!DOCTYPE p [{LAUGHS}]><p>&e12;</p>",
        "<a>" * 999 + "</a>" * 999,
    ],
    ids=["cut", "ampersand", "laughs", "deep"],
)
def test_faulty_xml_is_refused_with_its_line(read, content):
    with pytest.raises(MTLSError, match=r"a\.xml, line \d+: this XML is faulty"):
        read("a.xml", content)


def test_an_empty_file_has_no_words_and_no_fault(read):
    with pytest.raises(NoWordsError):
        read("a.xml", "\n")


def test_the_deepest_xml_is_read(texts):
    assert texts("a.xml", "<note>" * 250 + "Rain." + "</note>" * 250) == ["Rain."]
    assert texts("b.xml", tei("<choice><corr>" * 125 + "Rain." + "</corr></choice>" * 125)) == ["Rain."]


def test_an_included_file_is_reported(texts, caplog):
    assert texts("a.xml", tei('<p>Rain.</p><include xmlns="http://www.w3.org/2001/XInclude" href="b"/>')) == ["Rain."]
    assert "line 5: XInclude is not followed" in caplog.text


def test_a_word_a_line_between_markup_is_still_a_labelled_file(read, tmp_path):
    blocks = read("a.xml", '<?xml version="1.0"?>\n<text>\n<s>\nIt\tPRON\nleft\tVERB\n</s>\n</text>\n')
    assert blocks[0].words == ["It", "left"]
    assert read_labelled(tmp_path / "a.xml")[0].tags == ["PRON", "VERB"]
