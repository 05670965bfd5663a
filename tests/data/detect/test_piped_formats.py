"""A pipe is read the same however fast it is written, and no further than its writer may be waiting."""

import io

import pytest

from mtls_hf.data import Block, read_for_tagging
from mtls_hf.errors import MTLSError
from mtls_hf.heads.tags import TagHead
from mtls_hf.text.fields import Field

WORD = "1\ta\t_\t%" + "\t_" * 6 + "\n"


class Writer(io.RawIOBase):
    """Sends one line at a time."""

    def __init__(self, text):
        self.lines = text.encode().splitlines(keepends=True)

    def readable(self):
        return True

    def readinto(self, buffer):
        line = self.lines.pop(0) if self.lines else b""
        buffer[: len(line)] = line
        return len(line)


@pytest.fixture(params=[True, False], ids=["slow", "fast"])
def piped(request, monkeypatch):
    def read(text):
        writer = Writer(text)
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BufferedReader(writer)))
        monkeypatch.setattr("mtls_hf.data.lines.Pipe.pauses_after", lambda *_: request.param)
        return writer, read_for_tagging(None, heads=[TagHead(Field("upos", False), ["X"])])

    return read


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("go home\n", None),
        ("ask NASA\n", None),
        ("Malcolm X\n", None),
        ("# go\n", None),
        ("1\tIt left.\n", None),
        ('{"tokens": ["a"]}\n', '{"tokens": ["a"], "tags": ["X"]}\n'),
        ("a/DET b/NOUN\n", "a/X b/X\n"),
        ("a DET\nb NOUN\n\n", "a X\nb X\n\n"),
        ("a\tO\nb\tO\n\n", "a\tO\tX\nb\tO\tX\n\n"),
        (
            "# newdoc\n# a remark\n" + WORD.replace("%", "_") + "\n",
            "# newdoc\n# a remark\n" + WORD.replace("%", "X") + "\n",
        ),
    ],
)
def test_each_sentence_is_read_before_the_next_is_sent(piped, question, answer):
    writer, items = piped(question * 3)
    for unsent in 2, 1, 0:
        item = next(items)
        assert len(writer.lines) == unsent * question.count("\n")
        written = item.with_fields({"upos": ["X"] * len(item.words)}) if isinstance(item, Block) else None
        assert written == answer


def test_a_pipe_of_blank_lines_is_plain_text(piped):
    assert [line.text for line in piped("\n \n")[1]] == ["", " "]


@pytest.mark.parametrize(
    ("text", "format"), [("Aspirin DRUG\nis O\ncheap O\n", "columns"), ("# my corpus\n" + WORD * 200, "conllu")]
)
def test_what_only_began_like_prose_is_refused(piped, text, format):
    with pytest.raises(MTLSError, match=f"line 1: .*seems to be {format}. Give --format"):
        list(piped(text)[1])
