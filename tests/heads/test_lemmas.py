import random
import unicodedata
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from treebank_support import candidates, fitted, lemma_by

from mtls_hf.text.lemma_rules import CASINGS, Rule, lemma_hashes, unpack_hashes


@pytest.mark.parametrize(
    ("seen", "word", "lemma"),
    [
        ([("gesagt", "sagen"), ("gelobt", "loben")], "Gekauft", "kaufen"),
        ([("먹었습니다", "먹+었+습니다"), ("웃었습니다", "웃+었+습니다")], "읽었습니다", "읽+었+습니다"),
        ([("간다", "가+ㄴ다")], "온다", "오+ㄴ다"),  # the ending begins inside a syllable
        ([("மரத்தை", "மரம்")], "பழத்தை", "பழம்"),
        ([("Toms", "Tom")], "OSLOS", "Oslo"),
        ([("cats", "cat")], "iPods", "iPod"),
    ],
)
def test_rules_reach_unseen_words_in_any_script(seen, word, lemma):
    rules = fitted(*seen)
    assert len(rules.labels) == 2
    assert lemma_by(rules, word, lemma) == lemma == lemma_by(rules, unicodedata.normalize("NFD", word), lemma)


def test_a_rule_is_offered_only_where_it_fits():
    rules = fitted(("went", "go"), ("cats", "cat"))
    assert [len(candidates(rules, word)) for word in ("went", "dogs", "dog", "")] == [2, 2, 1, 1]
    assert Rule(old_end="s").apply("s", 0) == "s"  # a lemma is never empty


def test_many_irregular_short_words_all_keep_their_lemmas():
    pairs = [
        (letter, stem + letter)
        for letter in "abcdefghijkl"
        for stem in (letter * 2, "x" + letter, "yz" + letter, *"ⲁⲃⲅ")
    ]
    pairs += [(letter, f"{letter}ⲟ{letter}ⲟ") for letter in "mnopqrstuvwxyz"]
    rules = fitted(*pairs)
    assert [lemma_by(rules, *pair) for pair in pairs] == [lemma for _, lemma in pairs]


@settings(derandomize=True, deadline=None, database=None)
@given(*[st.text("abéσς한தி", min_size=1, max_size=6)] * 2)
def test_every_training_pair_can_be_reproduced(word, lemma):
    assert lemma_by(fitted((word, lemma)), word, lemma) == unicodedata.normalize("NFC", lemma)


def test_a_known_lemma_or_ending_settles_a_doubt_between_rules():
    head = fitted(("jumped", "jump"), ("baked", "bake"), ("x", "walk"), ("shed", "shed"), ("12345", "12345"))
    for with_chances in False, True:
        answers = head.answer(
            np.zeros((4, len(CASINGS) + len(head.labels))), [["baked", "walked", "raked", "shed"]], with_chances
        )
        assert answers.columns == {"lemma": ["bake", "walk", "rake", "shed"]}
    assert unpack_hashes(head.hashes).isdisjoint(lemma_hashes("12345"))


def test_points_that_lemmas_drop_are_dropped_in_new_words_and_others_are_kept():
    rng, points = random.Random(0), "\u05b0\u05b4\u05b5\u05b6\u05b7\u05b8"
    roots = ["".join(rng.choices("אבגדהזחט", k=3)) for _ in range(40)]
    head = fitted(*[("".join(one + rng.choice(points) for one in root), root) for root in roots], ("שָׁב", "שׁב"))
    assert len(head.labels) == 1
    assert lemma_by(head, "לָמַ֖ד", "למד") == "למד"  # with an accent that training never showed
    assert lemma_by(head, "נֶפֶשׁ", "נפשׁ") == "נפשׁ"
    assert lemma_by(fitted(("Äpfel", "Apfel"), ("Bären", "Bär")), "Öl", "Öl") == "Öl"


def test_a_new_compound_is_cut_between_its_known_parts():
    rng = random.Random(0)
    nouns = ["".join(rng.choices("가나다라마바사자차카", k=rng.choice([2, 3]))) for _ in range(60)]
    compounds = [(a + b + "를", f"{a}+{b}+를") for a, b in sorted({tuple(rng.sample(nouns, 2)) for _ in range(330)})]
    rng.shuffle(compounds)
    head = fitted(*compounds[30:], *[(noun + "를", noun + "+를") for noun in nouns])
    assert len(head.labels) < 10
    assert sum(lemma_by(head, *pair) == pair[1] for pair in compounds[:30]) >= 25  # no rule alone reaches any
    assert not any(noun in str(head.record()) for noun in nouns)


@pytest.mark.parametrize(
    ("seen", "word", "lemma"),
    [
        ([("Oslo'dan", "Oslo")], "Bergen’dan", "Bergen"),
        ([("Oslo’dan", "Oslo")], "Bergen'dan", "Bergen"),
        ([("’s", "'s")], "o’clock", "o'clock"),
        ([("dogs", "dog")], "o’clocks", "o’clock"),
        ([("İller", "il"), ("Isı", "ısı")], "İzler", "iz"),
        ([("İller", "il"), ("Isı", "ısı")], "KIRMIZI", "kırmızı"),
        ([("İller", "il"), ("Isı", "ısı")], "İZMİR", "İzmir"),
        ([("Is", "is")], "INK", "ink"),
        ([("canem", "canis2")], "panem", "panis2"),
        ([("ni3hao3", "ni2hao3")] * 8, "ni3hao3", "ni2hao3"),
    ],
)
def test_apostrophes_capitals_and_digits_follow_the_training_data(seen, word, lemma):
    assert lemma_by(fitted(*seen), word, lemma) == lemma


@pytest.mark.parametrize("address", ["https://example.org/Cats", "www.example.org/cats", "ann@example.cats"])
def test_an_address_is_its_own_lemma(address):
    head = fitted(("Cats", "cat"))
    scores = np.array([[9, 0, 0, 0, *(9 * (label != Rule().label) for label in head.labels)]] * 2, np.float32)
    assert head.answer(scores, [["Hats", address]]).columns["lemma"] == ["hat", address]


def test_the_first_half_of_a_word_with_a_space_teaches_no_lemma():
    head = fitted(("foot", "football"), ("balls", ""), ("feet", "foot"), ("ache", ""))
    assert len(head.labels) == 2
    targets = head.targets(["foot", "balls", "feet"], {"lemma": ["football", "", "foot"]})
    assert [row[1] > 0 for row in targets] == [False, False, True]


def test_a_rule_that_leaves_no_letter_still_follows_the_casing():
    head = fitted(("cats", "cat"))
    scores = np.array([[9, 0, 0, 0, *(99 * (label != Rule().label) for label in head.labels)]], np.float32)
    assert head.answer(scores, [["S"]]).columns["lemma"] == ["s"]


def test_every_rule_that_counts_as_right_gives_the_lemma_with_the_casing_that_is_learned():
    pairs = [("I", "I"), ("me", "I")]
    head = replace(fitted(*pairs), labels=[Rule().label, Rule(old_end="i", new_end="i").label])
    casing, count, *rules = head.targets(["I"], {"lemma": ["I"]})[0]
    assert len(candidates(head, "I")) == 2
    assert list(head._rules.lemmas(["I"] * count, rules[:count], [casing] * count)) == ["I"]
