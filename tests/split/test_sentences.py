import json
import logging
import random
import textwrap

import pytest
from splitting_support import CHARACTERS, sentence, trained, words

from mtls_hf.data.plain_text import read_sentences
from mtls_hf.errors import MTLSError, warn_once
from mtls_hf.split import wrapping
from mtls_hf.split.splitter import Splitter
from mtls_hf.text.sentence import Sentence
from mtls_hf.training.splitter import train_splitter

UNTRAINED = Splitter(CHARACTERS)
STORY = [
    "Early on Monday the ferry left Port Ellen and headed for the mainland.",
    "Nobody spoke.",
    "Later the wind rose, and the crew tied down whatever could move.",
]


def sentences(splitter, text, lines=None):
    return [" ".join(text[tokens[0].start : tokens[-1].end].split()) for tokens in splitter.sentences(text, lines)]


@pytest.mark.parametrize(
    "expected",
    [
        ["Проф. Орлов снял дом на ул. Мира в с. Покровском.", "Это было в 1990 г.", "Потом он уехал."],
        ["திரு. குமார் வந்தார்.", "அவர் பேசினார்."],
        ["ውሻው ጮኸ፡፡", "በሩ ተዘጋ::", "ሁሉም ተኛ ፡፡"],
        ["Նա եկավ:", "Մենք գնացինք:", "Note: this stays."],
        ["वह आया |", "हम गए||", "a | b."],
        ["PDF ფაილი გაიხსნა.", "ის წავიდა."],
        ["ငါး၊ ကြက် စားတယ်။", "သွားမယ်။"],
        ['እናቱ "በላህ?" ብላ ጠየቀች።', '"አዎ።"', "ሄደ።"],
        ["Sie kam am 3. Tag.", "Bis 12. Oktober bleibt sie.", "She was 9.", "May came."],
        ["डॉ. आर. के. सिंह कल आए।", "वह घर पर है.", "এস. এম. রহমান এলেন।"],
        ["மு. வரதன் வந்தார்.", "எஸ்.என். ராமன் பேசினார்.", "التقى م. سالم عام 2003 م.", "ثم عاد."],
        ["See pp. 3 and ch. 2 in Ng et al. (1999) too.", "It fell.", "30 died.", "It is 5 m.", "20 more came."],
        ["4.2. Methods of work.", "IX. Plans.", "It was Henry IV.", "It runs 4.2.", "Good."],
        ["We waited…", "Nobody came… or wrote.", "“Well…”", "So…what now?"],
        ["It sank.[2]", "Nobody knows why.[3][a]", "So it goes.²", "Yes."],
    ],
)
def test_the_rules_know_abbreviations_typed_stops_and_footnotes(expected):
    assert sentences(UNTRAINED, " ".join(expected)) == expected


def test_addresses_and_typed_stops_are_one_word_whatever_was_learned():
    expected = ["See", "(", "https://x.org/a-b?c=1", ")", "or", "jo.b@x.org", ",", "www.x.org/ü", ".", "ሄደ", "፡፡"]
    for splitter in UNTRAINED, trained(*["a|/|b c|.|d e|-|f g|@|h|."] * 5):
        assert words(splitter, "See (https://x.org/a-b?c=1) or jo.b@x.org, www.x.org/ü. ሄደ፡፡") == expected


@pytest.mark.parametrize(
    ("before", "address", "after"),
    [
        ("见 ", "https://x.org/新闻?题=狗", " 这里"),
        ("见", "https://x.org/新闻?题=狗", "。"),
        ("", "https://例子.中国/wiki/コーヒー", "。"),
        ("见 ", "https://x.org/2024年", " 这里"),
        ("见", "https://x.org/", "了解更多"),
        ("见 ", "https://x.org/a", "了解更多。"),
        ("Пишите ", "иван@почта.рф", "."),
        ("(", "josé@münchen.de", ")"),
        ("", "jo@x.org", "으로"),
    ],
)
def test_an_address_in_any_script_is_one_word_without_the_words_beside_it(before, address, after):
    assert address in words(UNTRAINED, before + address + after)


def random_words(rng, letters, count):
    return ["".join(rng.choices(letters, k=3)) for _ in range(count)]


def test_ends_that_only_a_space_marks_are_learned():
    rng = random.Random(0)
    vocabulary = random_words(rng, "กขคงจชดตนบปมยรลวสห", 30)
    rows = [rng.choices(vocabulary, k=rng.randint(3, 7)) for _ in range(100)]
    expected = ["".join(row) for row in rows[60:]]
    from_columns = train_splitter([Sentence(row, ["X"] * len(row)) for row in rows[:60]], CHARACTERS)
    for splitter in trained(*map("|".join, rows[:60])), from_columns:
        assert sentences(Splitter.from_json(splitter.to_json(), CHARACTERS), " ".join(expected)) == expected


def test_ends_after_a_particle_are_learned_and_ends_without_any_sign_are_not():
    rng = random.Random(0)
    rows = [" ".join(random_words(rng, "абвгдеклмн", rng.randint(3, 7))) for _ in range(80)]
    expected = [f"{row} юу" for row in rows]
    assert sentences(trained(*expected[:60]), " ".join(expected[60:])) == expected[60:]
    assert trained(*rows).sentence_model is None


def test_an_abbreviation_is_learned_and_the_rules_hold_elsewhere_and_after_more_training():
    first = trained(*["Vi bor på kv|. Eken nu|.", "Hon kom hem|.", "Det regnar ute|."] * 2)
    expected = ["De ses vid kv. Linden.", "Dr. Ek kom.", "Он ушёл.", "Всё."]
    assert len(sentences(UNTRAINED, " ".join(expected))) == 5
    for splitter in first, trained(*["Ο δρ|. Νικ ήρθε|.", "Έφυγε πολύ νωρίς|."] * 2, known=first):
        assert sentences(splitter, " ".join(expected)) == expected


def test_word_lists_titles_and_paragraph_ends_teach_no_sentence_ends():
    rng = random.Random(0)
    assert trained(*random_words(rng, "abcdefg", 90)).sentence_model is None
    titles = [
        [word.title() if rng.random() < 0.1 else word for word in random_words(rng, "abcde", 4)] for _ in range(90)
    ]
    titles = [Sentence([first.title(), *rest], ["B-LOC", "O", "O", "O"]) for first, *rest in titles]
    assert train_splitter(titles, CHARACTERS).sentence_model is None
    headings = [sentence("A short heading") for _ in range(40)]
    for heading in headings:
        heading.starts_paragraph = True
    assert train_splitter(headings, CHARACTERS).sentence_model is None


def test_damaged_sentence_weights_are_refused():
    saved = json.loads(trained(*["Vi bor på kv|. Eken nu|."] * 2).to_json())
    saved["sentences"]["weights"] = saved["sentences"]["situations"]
    with pytest.raises(MTLSError, match="damaged"):
        Splitter.from_json(json.dumps(saved), CHARACTERS)


def test_hyphens_stay_in_words_where_a_column_file_keeps_them_there():
    def from_columns(*rows):
        return train_splitter([Sentence(row.split(), ["X"] * len(row.split())) for row in rows], CHARACTERS)

    assert words(from_columns("anak-anak makan .", "buku-buku baru ."), "rumah-rumah, ya") == ["rumah-rumah", ",", "ya"]
    assert words(from_columns("an e-mail .", *["well - known ."] * 3), "far-off") == ["far", "-", "off"]


@pytest.mark.parametrize("width", [30, 50, 72])
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_wrapped_text_is_read_by_paragraphs(tmp_path, width, ending):
    text = "\n\n".join(["A title", *[textwrap.fill(" ".join(STORY), width)] * 3]).replace("\n", ending)
    expected = ["A title", *STORY * 3]
    assert sentences(UNTRAINED, text) == expected
    (tmp_path / "a.txt").write_bytes(text.encode())
    assert list(read_sentences(tmp_path / "a.txt", UNTRAINED)) == [words(UNTRAINED, one) for one in expected]
    assert len(sentences(UNTRAINED, text, "sentences")) > len(expected)


def test_a_line_that_was_lengthened_later_does_not_hide_the_wrapping():
    text = textwrap.fill(" ".join(STORY * 2), 40).replace("Monday", "a cold and very wet Monday", 1)
    assert sentences(UNTRAINED, text)[1:] == (STORY * 2)[1:]


def test_wrapped_chinese_and_hyphens_are_joined_without_a_space():
    breaks = {("北", "京"): "", ("far-", "off"): "", ("so -", "no"): " ", ("a", "b"): " "}
    assert {pair: wrapping.Wrapping(0, CHARACTERS).separator(*pair) for pair in breaks} == breaks


@pytest.mark.parametrize("lines", [STORY * 3, [one.rstrip(".") for one in STORY * 3], ["A heading here", STORY[1]]])
def test_a_sentence_on_each_line_still_splits_at_its_lines(lines):
    assert sentences(UNTRAINED, "\n".join(lines)) == lines


def test_in_doubt_lines_stand_alone_and_a_message_names_the_option(caplog):
    warn_once.cache_clear()
    lines = ["the rain came down on all of us"] * 8
    with caplog.at_level(logging.WARNING):
        assert sentences(UNTRAINED, "\n".join(lines)) == lines
    assert "--lines wrapped" in caplog.text
    assert sentences(UNTRAINED, "\n".join(lines), "wrapped") == [" ".join(lines)]
