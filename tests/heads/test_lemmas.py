import unicodedata

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mtls_hf.heads.lemmas import LemmaHead
from mtls_hf.text.fields import Field
from mtls_hf.text.lemma_rules import CASINGS, Rule, RuleTable, learn_hashes, learn_rules, lemma_hashes, unpack_hashes


def table(*pairs):
    return RuleTable([rule.label for rule in sorted(learn_rules(pairs))])


def lemma_by(rules, word, lemma):
    right, casing = rules.ways_to(word, lemma)
    return rules.rules[right[0]].apply(word, casing) if right and casing is not None else None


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
    rules = table(*seen)
    assert len(rules.rules) == 2
    assert lemma_by(rules, word, lemma) == lemma == lemma_by(rules, unicodedata.normalize("NFD", word), lemma)


def test_a_rule_is_offered_only_where_it_fits():
    rules = table(("went", "go"), ("cats", "cat"))
    assert [len(rules.candidates(word)) for word in ("went", "dogs", "dog", "")] == [2, 2, 1, 1]
    assert Rule(old_end="s").apply("s", 0) == "s"  # a lemma is never empty


def test_many_irregular_short_words_all_keep_their_lemmas():
    pairs = [
        (letter, stem + letter)
        for letter in "abcdefghijkl"
        for stem in (letter * 2, "x" + letter, "yz" + letter, *"ⲁⲃⲅ")
    ]
    pairs += [(letter, f"{letter}ⲟ{letter}ⲟ") for letter in "mnopqrstuvwxyz"]
    rules = table(*pairs)
    assert [lemma_by(rules, *pair) for pair in pairs] == [lemma for _, lemma in pairs]


@settings(derandomize=True, deadline=None, database=None)
@given(*[st.text("abéσς한தி", min_size=1, max_size=6)] * 2)
def test_every_training_pair_can_be_reproduced(word, lemma):
    assert lemma_by(table((word, lemma)), word, lemma) == unicodedata.normalize("NFC", lemma)


def test_a_known_lemma_or_ending_settles_a_doubt_between_rules():
    labels = [rule.label for rule in (Rule(), Rule(old_end="ed"), Rule(old_end="d"))]
    head = LemmaHead(Field("lemma", False), labels, learn_hashes(["bake", "walk", "12345"], learn_hashes(["shed"])))
    for with_chances in False, True:
        answers = head.answer(np.zeros((4, len(CASINGS) + 3)), [["baked", "walked", "raked", "shed"]], with_chances)
        assert answers.columns == {"lemma": ["bake", "walk", "rake", "shed"]}
    assert unpack_hashes(head.hashes).isdisjoint(lemma_hashes("12345"))
