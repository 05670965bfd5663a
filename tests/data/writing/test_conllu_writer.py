import conllu
import pytest

from mtls_hf.data import read_for_tagging
from mtls_hf.data.writing.as_conllu import ConlluWriter
from mtls_hf.heads.tags import TagHead
from mtls_hf.render.font_archive import bundled_fonts
from mtls_hf.text.document import Document
from mtls_hf.text.fields import Field
from mtls_hf.text.word_boundaries import Token, Word

CHARACTERS = bundled_fonts().characters


def token(start, end, *words):
    return Token(start, end, tuple(Word(word, start, end) for word in words))


def converted(path, tag, format=None):
    blocks = list(read_for_tagging(path, format=format, heads=[TagHead(Field("upos", False), ["NOUN", "X"])]))
    document = Document.of_words(block.words for block in blocks)
    for sentence in document:
        sentence.fields = {"upos": [tag] * len(sentence.words)}
    return "".join(ConlluWriter(["upos"], CHARACTERS).blocks(blocks, document))


def test_conllu_has_text_range_lines_and_spacing_marks():
    tokens = [token(4, 9, "cafe\u0301"), token(10, 13, "de", "el"), token(13, 14, ".")]
    writer = ConlluWriter(["upos"], CHARACTERS)
    written = writer.finished(writer.split_text("No. cafe\u0301\tdel.", tokens, "NOUN ADP DET PUNCT".split()))
    assert written == (
        "# sent_id = 1\n"
        "# text = caf\u00e9 del.\n"
        "1\tcaf\u00e9\t_\tNOUN\t_\t_\t_\t_\t_\t_\n"
        "2-3\tdel\t_\t_\t_\t_\t_\t_\t_\tSpaceAfter=No\n"
        "2\tde\t_\tADP\t_\t_\t_\t_\t_\t_\n"
        "3\tel\t_\tDET\t_\t_\t_\t_\t_\t_\n"
        "4\t.\t_\tPUNCT\t_\t_\t_\t_\t_\t_\n\n"
    )
    assert len(conllu.parse(written)[0]) == 5


@pytest.mark.parametrize(
    ("field", "tag", "cells"),
    [
        ("NER", "B-LOC", "_ _ _ _ _ _ _ NER=B-LOC|SpaceAfter=No"),
        ("xpos", "NNP", "_ _ NNP _ _ _ _ SpaceAfter=No"),
        ("feats", "Case=Nom|Number=Sing", "_ _ _ Case=Nom|Number=Sing _ _ _ SpaceAfter=No"),
        ("deprel", "root", "_ _ _ _ _ root _ SpaceAfter=No"),
        ("My gloss", "a|b", r"_ _ _ _ _ _ _ My_gloss=a\pb|SpaceAfter=No"),
    ],
)
def test_the_tags_fill_their_field_and_no_other(field, tag, cells):
    written = ConlluWriter([field], CHARACTERS).split_text("Oslo!", [token(0, 4, "Oslo")], [tag])
    assert written.text.splitlines()[1].split("\t")[2:] == cells.split()


@pytest.mark.parametrize(
    ("name", "text", "comments", "cells"),
    [
        ("a.txt", "Oslo\tB-LOC\n", "1\n# text = Oslo", "_ NEW _ _ _ _ _ NER=B-LOC"),
        ("a.txt", "Oslo\tNOUN\n", "1\n# text = Oslo", "_ NEW _ _ _ _ _ _"),
        ("a.txt", "Oslo/B-LOC\n", "1\n# text = Oslo", "_ NEW _ _ _ _ _ NER=B-LOC"),
        ("a.iob2", "# sent_id = a\n1\tOslo\tB-LOC\tann\n", "a\n# text = Oslo", "_ NEW _ _ _ _ _ NER=B-LOC|Column4=ann"),
        (
            "a.csv",
            "sent,word,Lemma,xpos,note\n4,Oslo,oslo,NNP,ok\n",
            "1\n# text = Oslo",
            "oslo NEW NNP _ _ _ _ note=ok",
        ),
        ("a.csv", "word,lemma\nOslo,e\u0301\n", "1\n# text = Oslo", "\u00e9 NEW _ _ _ _ _ _"),
        ("a.jsonl", '{"tokens":["Oslo"],"ner_tags":["B-LOC"]}', "1\n# text = Oslo", "_ NEW _ _ _ _ _ NER=B-LOC"),
    ],
)
def test_a_converted_file_keeps_its_other_columns(tmp_path, name, text, comments, cells):
    (tmp_path / name).write_text(text)
    format = "inline" if "/" in text else None
    row = "\t".join(["1", "Oslo", *cells.split()])
    assert converted(tmp_path / name, "NEW", format) == f"# sent_id = {comments}\n{row}\n\n"


def test_a_converted_file_is_spaced_as_its_text_comment(tmp_path):
    (tmp_path / "a.iob2").write_text("# text = Oh, go\n1\tOh\tO\n2\t,\tO\n3\tgo\tO\n")
    (sentence,) = conllu.parse(converted(tmp_path / "a.iob2", "X"))
    assert (sentence.metadata["text"], [word["misc"] for word in sentence]) == (
        "Oh, go",
        [{"SpaceAfter": "No"}, None, None],
    )
