import copy
import json
import logging
import pickle
import unicodedata
from functools import cache
from itertools import accumulate, pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from splitting_support import CHARACTERS, trained, words

from mtls_hf.errors import MTLSError, warn_once
from mtls_hf.split.features import gap_features
from mtls_hf.split.lexicon import Lexicon, word_keys
from mtls_hf.split.passage import PADDING, Passage
from mtls_hf.split.splitter import Splitter
from mtls_hf.text.sentence import Sentence
from mtls_hf.text.word_boundaries import Token, Word, read_units
from mtls_hf.training.splitter import classifiers, learning, parts, train_splitter

UNTRAINED = Splitter(CHARACTERS)


@cache
def mixed():
    prefixes, nouns = ["ⲙ+ⲡ", "ⲛ+ⲧ", "ⲉ+ⲡ", "ϩⲛ+ⲟⲩ"], ["ⲣⲱⲙⲉ", "ⲥⲟⲛ", "ⲕⲁϩ", "ϣⲏⲣⲉ", "ϫⲟⲉⲓⲥ", "ϩⲱⲃ"]
    coptic = [f"ⲁ+ϥ+ⲃⲱⲕ {prefix}+{noun} ." for prefix in prefixes for noun in nouns]
    others = ["Vino del=de+el café|.", "Các học_sinh đi học|.", "我|住|在|北京|。", "A co-op|, Dr. Ng said|."]
    return trained(*coptic, *others * 6)


@pytest.mark.parametrize("splitter", [lambda: UNTRAINED, mixed, lambda: trained("In 1990|, he did+n't go|.")])
def test_what_training_never_saw_follows_unicode(splitter):
    assert words(splitter(), "He owed 7,654.25 (or so)!") == ["He", "owed", "7,654.25", "(", "or", "so", ")", "!"]
    assert words(splitter(), "वह आया।") == ["वह", "आया", "।"]
    assert words(splitter(), "แมวกินปลา") == ["แมว", "กิน", "ปลา"]


def test_offsets_count_code_points_of_the_original():
    assert UNTRAINED.split(" 𐌰𐌱 e\u0301!") == [
        Token(1, 3, (Word("𐌰𐌱", 1, 3),)),
        Token(4, 6, (Word("e\u0301", 4, 6),)),
        Token(6, 7, (Word("!", 6, 7),)),
    ]


def test_multiword_tokens_are_learned_for_new_words_too():
    assert mixed().split("ⲙⲡϫⲱⲙⲉ") == [Token(0, 6, (Word("ⲙ", 0, 1), Word("ⲡ", 1, 2), Word("ϫⲱⲙⲉ", 2, 6)))]


def test_one_example_teaches_a_contraction_and_nothing_more():
    splitter = trained("Vino del=de+el mar|.")
    assert splitter.split("Del")[0].words == (Word("De", 0, 3), Word("el", 0, 3))
    assert words(splitter, "un model del sur") == ["un", "model", "de", "el", "sur"]


def test_an_ending_is_expanded_on_new_stems():
    splitter = trained("அவனும்=அவன்+உம் வந்தான்|.", "மகனும்=மகன்+உம் போனான்|.")
    assert words(splitter, "ராமனும் வந்தான்") == ["ராமன்", "உம்", "வந்தான்"]


def test_a_word_may_hold_a_plain_space_only():
    assert words(mixed(), "Các học sinh đi học.") == ["Các", "học sinh", "đi", "học", "."]
    for space in ["\t", "\n", "  ", "\u00a0"]:
        assert words(mixed(), f"Các học{space}sinh") == ["Các", "học", "sinh"]


def test_unspaced_scripts_are_learned_from_word_lists_and_spaced_ones_are_not():
    lists = [list("我住在北京。"), list("他喜欢上海"), ["E", "-", "mail", "用", "户"], ["New York", "a.m."]]
    splitter = train_splitter([Sentence(row, ["O"] * len(row)) for row in lists], CHARACTERS)
    assert words(splitter, "我们喜欢北京") == list("我们喜欢北京")
    assert words(splitter, "New York a.m.") == ["New", "York", "a.m", "."]


def test_range_lines_are_learned_without_spacing_marks():
    splitter = trained("و+قال الرجل .", "و+كتب الولد .", "و+ذهب الرجل .")
    assert words(splitter, "وقال الولد.") == ["و", "قال", "الولد", "."]


@pytest.mark.parametrize("rows", [[], [[]], [["", " "]], [["It", "is", "late", "."]], [["x" * 9000]]])
def test_nothing_to_learn_gives_the_untrained_splitter(rows):
    splitter = train_splitter([Sentence(row, ["X"] * len(row)) for row in rows], CHARACTERS)
    assert splitter.to_json() == UNTRAINED.to_json()


def test_training_repeats_on_a_bounded_sample(monkeypatch):
    monkeypatch.setattr(parts, "MAX_CHARACTERS", 400)
    monkeypatch.setattr(learning, "MAX_GAPS", 100)
    monkeypatch.setattr(classifiers, "MIN_COMPARISONS", 2)
    notations = [f"{who} {verb}+n't go|." for who in ["I", "we", "you", "they"] for verb in ["do", "did", "ca"]] * 9
    first, second = trained(*notations), trained(*notations)
    assert first.to_json() == second.to_json()
    assert words(first, "we didn't go.") == ["we", "did", "n't", "go", "."]


def test_the_dictionary_is_announced_once_and_only_when_used(caplog):
    warn_once.cache_clear()
    with caplog.at_level(logging.WARNING):
        UNTRAINED.split("한국어 and English")
        mixed().split("我住在北京。")
        assert not caplog.records
        UNTRAINED.split("แมวกินปลา")
        UNTRAINED.sentences("我住在北京。")
    assert len(caplog.records) == 1


def test_a_long_text_splits_like_its_sentences():
    assert words(mixed(), "ⲁϥⲃⲱⲕ ⲙⲡⲣⲱⲙⲉ . " * 700) == ["ⲁ", "ϥ", "ⲃⲱⲕ", "ⲙ", "ⲡ", "ⲣⲱⲙⲉ", "."] * 700


@pytest.mark.parametrize(
    ("text", "cause"), [("x" * 10_001, "10,000 characters"), ("a\ud800", "UTF-16")], ids=["long", "half"]
)
def test_what_is_no_text_is_refused(text, cause):
    with pytest.raises(MTLSError, match=cause):
        UNTRAINED.split(text)


def test_saving_and_copying_keep_the_splits_and_ignore_past_use():
    text = "ⲙⲡⲛⲟⲩⲃ del học sinh 北京"
    loaded = Splitter.from_json(mixed().to_json(), CHARACTERS)
    unused = pickle.dumps(loaded)
    for twin in (loaded, pickle.loads(unused), copy.deepcopy(loaded)):
        assert twin.split(text) == mixed().split(text)
    assert pickle.dumps(loaded) == unused
    assert vars(Splitter.from_json(UNTRAINED.to_json(), CHARACTERS)) == vars(UNTRAINED)


def test_the_features_of_saved_splitters_do_not_change():
    # If this fails, saved splitters would split differently: raise FORMAT_VERSION and keep reading the old one.
    passage = Passage(read_units("Dr. ⲙⲡⲣⲱⲙⲉ, 北京 3.5 học sinh", CHARACTERS).forms, CHARACTERS)
    gaps = passage.gaps()
    lattice = mixed().models[0].lexicon.lattice(passage)
    assert gap_features(passage, lattice, gaps, passage.situations(gaps)).sum() == 824803826


def test_a_chance_match_in_the_lexicon_stays_out_of_the_padding():
    passage = Passage(["a", "b"], CHARACTERS)
    key = word_keys(passage, np.array([PADDING + 1]), np.array([passage.size]))
    lattice = Lexicon(key, np.array([1]), np.array([1]), unit_cost=20).lattice(passage)
    assert not lattice.entries.any()


@pytest.mark.parametrize("text", ["", "[]", "{}", '{"version": 1}', '{"version": 1, "model": {}}', '{"version": "x"}'])
def test_a_damaged_file_is_refused(text):
    with pytest.raises(MTLSError, match="damaged"):
        Splitter.from_json(text, CHARACTERS)


@pytest.mark.parametrize("value", [None, "eJwDAAAA", -1, {"a": [1, ["", ""]]}])
def test_a_damaged_field_is_refused(value):
    saved = json.loads(mixed().to_json())
    for field in saved["model"]:
        with pytest.raises(MTLSError, match="damaged"):
            Splitter.from_json(json.dumps({**saved, "model": {**saved["model"], field: value}}), CHARACTERS)


def test_a_later_version_asks_for_an_upgrade():
    with pytest.raises(MTLSError, match="Upgrade"):
        Splitter.from_json('{"version": 5}', CHARACTERS)


@pytest.mark.parametrize(
    "expected",
    [
        ["Dr. Ng paid 3.5 p.c., e.g. in cash.", "J. Doe left!", "Why?!"],
        ['He said "Go."', '"No," she said (twice.)', "Fine."],
        ['"Why?" he asked.', "See x.org/a?b now."],
        ["„Geh.“", "« Non ! »", "1. Done"],
        ["वह आया।", "کیا؟", "Τι;", "ሰላም።", "ⲁϥⲃⲱⲕ .", "ⲁϥⲉⲓ ."],
    ],
)
def test_sentences_end_at_punctuation_in_any_script(expected):
    text = " ".join(expected)
    assert [text[tokens[0].start : tokens[-1].end] for tokens in UNTRAINED.sentences(text)] == expected


def test_sentences_end_without_a_space_and_at_line_breaks():
    text = "他来了。“好！”「はい。」と言った。 one\r\ntwo"
    found = [text[tokens[0].start : tokens[-1].end] for tokens in UNTRAINED.sentences(text)]
    assert found == ["他来了。", "“好！”", "「はい。」と言った。", "one", "two"]
    assert UNTRAINED.sentences("") == mixed().sentences(" \n") == []


FAMILIAR = [
    "ⲙⲡⲣⲱⲙⲉ",
    "del",
    "café",
    "học sinh",
    "北京",
    "한",
    ".",
    '"',
    " ",
    " ",
    "\n",
    "\u0301",
    "\u200d",
    "\x00",
    "👩",
]
TEXTS = st.lists(st.characters(codec="utf-8") | st.sampled_from(FAMILIAR), max_size=20).map("".join)
SEEDED = settings(derandomize=True, deadline=None, max_examples=150, database=None)


@SEEDED
@given(TEXTS)
def test_no_character_is_lost_and_no_cluster_is_cut(text):
    cluster_edges = set(accumulate(map(len, CHARACTERS.clusters(text)), initial=0))
    for splitter in (UNTRAINED, mixed()):
        tokens = [token for tokens in splitter.sentences(text) for token in tokens]
        forms = [text[token.start : token.end] for token in tokens]
        assert "".join(forms).replace(" ", "") == "".join(text.split())
        assert all(before.end <= after.start for before, after in pairwise(tokens))
        for word in (word for token in tokens for word in token.words):
            assert word.text == word.text.strip() != ""
            assert word.start in cluster_edges or text[word.start - 1].isspace()


@SEEDED
@given(TEXTS)
def test_nfc_and_nfd_split_alike(text):
    def split(splitter, form):
        sentences = splitter.sentences(unicodedata.normalize(form, text))
        return [[[unicodedata.normalize("NFC", word.text) for word in token.words] for token in s] for s in sentences]

    for splitter in (UNTRAINED, mixed()):
        assert split(splitter, "NFC") == split(splitter, "NFD")


@settings(SEEDED, max_examples=50)
@given(st.lists(TEXTS, max_size=4))
def test_a_text_splits_the_same_alone_and_in_a_batch(texts):
    assert mixed().split_many(texts) == [mixed().split(text) for text in texts]


ELISIONS = [
    f"{verb} l'|{noun} dell'=di+l'|{noun}|." for verb in ("Vedo", "Amo") for noun in ("eco", "isola", "uva", "aria")
]


@pytest.mark.parametrize("typed", "'’")
@pytest.mark.parametrize("taught", "'’")
def test_both_apostrophes_are_split_alike_and_kept(taught, typed):
    saved = trained(*(row.replace("'", taught) for row in [*ELISIONS, "Va c'è=ci'+è|."])).to_json()
    found = words(Splitter.from_json(saved, CHARACTERS), "Amo l'orso dell'oasi c'è".replace("'", typed))
    assert found == "Amo l' orso di l' oasi ci' è".replace("'", typed).split()


def test_older_splitters_keep_their_apostrophes_apart_and_their_small_letters():
    saved = json.loads(trained(*ELISIONS, "Vino del=de+el mar|.").to_json())
    del saved["one_apostrophe"], saved["contractions"]
    older = Splitter.from_json(json.dumps(saved), CHARACTERS)
    assert words(older, "DEL l'orso l’orso") == ["DE", "el", "l'", "orso", "l’orso"]
    assert words(trained("Amo l'|oro|.", known=older), "l'orso l’orso") == ["l'", "orso", "l’orso"]


def test_neighbours_decide_whether_a_form_is_a_contraction():
    rows = [f"Ele {verb} nos=em+os {noun}|." for verb in ("vive", "fica") for noun in ("rios", "vales", "lagos")]
    rows += [f"Ele {word} nos {verb}|." for word in ("já", "nunca") for verb in ("pagou", "levou")]
    first = Splitter.from_json(trained(*rows).to_json(), CHARACTERS)
    for splitter in first, trained("Ela nunca nos deixou|.", known=first):
        assert words(splitter, "Ela vive nos prados") == ["Ela", "vive", "em", "os", "prados"]
        assert splitter.split("Ela já nos falou")[2] == Token(7, 10, (Word("nos", 7, 10),))


def test_a_contraction_in_capitals_gives_words_in_capitals():
    splitter = trained(*["Vive nos=em+os rios desta=de+esta ilha à=a+a noite|."] * 3)
    assert words(splitter, "NOS RIOS DESTA ILHA") == ["EM", "OS", "RIOS", "DE", "ESTA", "ILHA"]
    assert words(splitter, "Nos rios. À noite") == ["Em", "os", "rios", ".", "A", "a", "noite"]
