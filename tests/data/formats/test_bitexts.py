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
        (["1\ta\n", "2\tb\n"], "has IDs"),
    ],
)
def test_a_faulty_bitext_is_refused(tmp_path, texts, message):
    with pytest.raises(MTLSError, match=message):
        read(tmp_path, *texts)


def test_a_text_may_be_translated_only_near_its_end(tmp_path):
    assert read(tmp_path, "1\ta\t\n" * 2100 + "2\tb\tx\n")[-2:] == [("a", ""), ("b", "x")]
    assert read(tmp_path, "a ||| x\n|||\nb ||| y\n")[1] == ("", "")
