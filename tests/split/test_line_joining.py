import io
import sys
from unittest.mock import patch

from hypothesis import given, settings
from hypothesis import strategies as st
from splitting_support import CHARACTERS

from mtls_hf.data.plain_text import Reading
from mtls_hf.split.line_joining import paragraphs_of
from mtls_hf.split.splitter import Splitter

UNTRAINED = Splitter(CHARACTERS)
PIECES = st.sampled_from(["far-", "off", "It", "北", "京", ".", " ", "  ", "\t", "\n", "\r\n", "\r", "\f", "\u2028"])


def test_a_word_runs_across_wrapped_lines_and_its_span_holds_the_break():
    (tokens,) = UNTRAINED.sentences(" 北\r\n  京 so\nfar", "wrapped")
    assert [word for token in tokens for word in token.words] == [("北京", 1, 7), ("so", 8, 10), ("far", 11, 14)]


@settings(derandomize=True, database=None, max_examples=200, deadline=None)
@given(pieces=st.lists(PIECES, max_size=20), lines=st.sampled_from([None, "sentences", "wrapped"]))
def test_a_file_and_a_string_give_the_same_words_and_lose_nothing(pieces, lines):
    text, reading = "".join(["", *pieces[:10], "a", *pieces[10:]]), Reading("text", lines=lines)
    assert "".join(paragraph.source for paragraph in paragraphs_of(text, CHARACTERS, lines)) == text
    with patch.object(sys, "stdin", io.TextIOWrapper(io.BytesIO(text.encode()))):
        documents = reading.split(list(reading.items(None, CHARACTERS)), UNTRAINED)
    split = [[word for token in tokens for word in token.words] for tokens in UNTRAINED.sentences(text, lines)]
    assert [[word.text for word in words] for words in split] == [one.words for own in documents for one in own]
    assert all("".join(text[start:end].split()) == word for words in split for word, start, end in words)
