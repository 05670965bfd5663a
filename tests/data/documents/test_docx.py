"""Word files, and the refusals that all documents share."""

import gzip
import io
import zipfile

import docx
import pytest

from mtls_hf.data import read_labelled
from mtls_hf.errors import MTLSError

SCHEMAS = "http://schemas.openxmlformats.org"
W = f'xmlns:w="{SCHEMAS}/wordprocessingml/2006/main" xmlns:mc="{SCHEMAS}/markup-compatibility/2006"'


def run(text):
    return f'<w:r><w:t xml:space="preserve">{text}</w:t></w:r>'


def word_file(body, footnotes=""):
    def relation(kind, target):
        one = f'<Relationship Id="r1" Type="{SCHEMAS}/officeDocument/2006/relationships/{kind}" Target="{target}"/>'
        return f'<Relationships xmlns="{SCHEMAS}/package/2006/relationships">{one}</Relationships>'

    types = f'<Types xmlns="{SCHEMAS}/package/2006/content-types"><Default Extension="xml" ContentType="a/b"/></Types>'
    with zipfile.ZipFile(stream := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("[Content_Types].xml", types)
        archive.writestr("_rels/.rels", relation("officeDocument", "word/document.xml"))
        archive.writestr("word/_rels/document.xml.rels", relation("footnotes", "footnotes.xml"))
        archive.writestr("word/document.xml", f"<w:document {W}><w:body>{body}</w:body></w:document>")
        archive.writestr("word/footnotes.xml", f"<w:footnotes {W}>{footnotes}</w:footnotes>")
    return stream.getvalue()


def test_paragraphs_and_cells_come_in_order_without_the_page_header(read, tmp_path):
    document = docx.Document()
    document.sections[0].header.paragraphs[0].text = "Page header"
    document.add_paragraph("The b").add_run("oat\tleft.\nRain.").bold = True
    document.add_paragraph()
    first, second = document.add_table(1, 2).rows[0].cells
    first.merge(second).text = "oars"
    document.add_paragraph("Wind.")
    document.save(tmp_path / "a.docx")
    assert [(one.text, one.location, one.place["element"]) for one in read("a.docx")] == [
        ("The boat left.\nRain.", "a.docx, paragraph 1", "p"),
        ("oars", "a.docx, paragraph 2", "cell"),
        ("Wind.", "a.docx, paragraph 3", "p"),
    ]


BOX = f"<w:txbxContent><w:p>{run('Boxed.')}</w:p></w:txbxContent>"
BOXES = f"<mc:AlternateContent><mc:Choice>{BOX}</mc:Choice><mc:Fallback>{BOX}</mc:Fallback></mc:AlternateContent>"


@pytest.mark.parametrize(
    ("inside", "expected"),
    [
        (f"<w:del><w:r><w:delText>ship</w:delText><w:br/></w:r></w:del><w:ins>{run('boat')}</w:ins>", ["A boat."]),
        (f"<w:moveFrom>{run('old')}</w:moveFrom><w:moveTo>{run('boat')}</w:moveTo>", ["A boat."]),
        (f"<w:pPr><w:rPr><w:del/></w:rPr></w:pPr></w:p><w:p>{run('boat')}", ["A boat."]),
        (
            f"<w:r><w:instrText>REF x</w:instrText></w:r><w:sdt><w:hyperlink>{run('boat')}</w:hyperlink></w:sdt>",
            ["A boat."],
        ),
        (f"<w:ruby><w:rt>{run('ふね')}</w:rt><w:rubyBase>{run('船')}</w:rubyBase></w:ruby>", ["A 船."]),
        (f'{run("x")}<w:r><w:noBreakHyphen/><w:softHyphen/><w:sym w:char="0259"/></w:r>', ["A x-ə."]),
        (f"<w:r>{BOXES}</w:r>{run('boat')}", ["A boat.", "Boxed."]),
        (f'{run("boat")}<w:r><w:footnoteReference w:id="2"/></w:r>', ["A boat.", "Noted."]),
    ],
    ids=["changed", "moved", "joined", "field", "ruby", "signs", "box", "footnote"],
)
def test_what_stands_inside_a_paragraph(texts, inside, expected):
    note = f'<w:footnote w:id="2"><w:p>{run(" Noted.")}</w:p></w:footnote>'
    assert texts("a.docx", word_file(f"<w:p>{run('A ')}{inside}{run('.')}</w:p>", note)) == expected


@pytest.mark.parametrize("name", ["a.docx", "a.xlsx"])
@pytest.mark.parametrize("content", [b"", b"Rain.", word_file("")[:-30], word_file("<w:p>")], ids=range(4))
def test_a_damaged_file_gets_one_message(read, name, content):
    with pytest.raises(MTLSError, match=f"{name} is damaged, cut off or not a file of"):
        read(name, content, text_column="text")


@pytest.mark.parametrize(
    ("name", "content"),
    [("a.docx", word_file(" " * 10**6)), ("a.xlsx", word_file(" " * 10**6)), ("a.xml.gz", gzip.compress(b" " * 2**20))],
    ids=range(3),
)
def test_a_file_is_refused_by_its_unpacked_size(read, monkeypatch, name, content):
    monkeypatch.setattr("mtls_hf.data.documents.opening.MAX_DOCUMENT_BYTES", 10**6)
    with pytest.raises(MTLSError, match="holds more than 1 MB when unpacked"):
        read(name, content, format=name.split(".")[1])


@pytest.mark.parametrize("name", ["a.pdf", "a.txt", "a.csv", "a.html", "a.xml", "a.docx"])
@pytest.mark.parametrize(
    ("content", "kind"), [(b"%PDF-1.7\n%\xe2\xe3\n", "a PDF"), (b"\xd0\xcf\x11\xe0\xa1\xb1", "an old Word")]
)
def test_what_cannot_be_read_is_named(read, name, content, kind):
    with pytest.raises(MTLSError, match=f"{name} is {kind}"):
        read(name, content)


def test_a_document_has_no_labels_to_learn_from(tmp_path):
    (tmp_path / "a.docx").write_bytes(word_file(""))
    with pytest.raises(MTLSError, match=r"is a document \(DOCX\), from which only text is read"):
        read_labelled(tmp_path / "a.docx")
