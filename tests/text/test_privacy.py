"""What each kind of saved table may tell of the training words."""

import json

import pytest
from splitting_support import CHARACTERS
from treebank_support import candidates, fitted, lemma_by

from mtls_hf.text.fields import Field
from mtls_hf.text.lemma_rules import Rule, RuleTable, learn_rules, sealed_label
from mtls_hf.text.privacy import digest, is_private, outline, seal, unseal, withheld_labels
from mtls_hf.text.spelling import spelling_hashes

SECRETS = {
    "482913": "000000",
    "४८२९": "0000",
    "一三八零五": "00000",
    "1987년에": "0000년에",
    "x7Kp2q": "a0a0a",
    "@berg": "@a",
    "иван@почта.рф": "a@a.a",
    "clinic.example/patients/berg": "a.a/a/a",
    "/home/berg/plan": "/a/a/a",
}


def test_an_outline_keeps_nothing_of_a_number_or_an_address_and_all_of_a_word():
    assert {secret: outline(secret) for secret in SECRETS} == SECRETS
    assert not any(map(is_private, ["Berg", "一起", "e.g.", "and/or", "@"]))


def test_what_saved_models_were_sealed_with_still_opens():
    assert digest("went") == "e0586feeda77cdda"
    assert seal("go", "went") == "+Q3L0fN+"
    assert unseal("+Q3L0fN+", "went") == "go" != unseal("+Q3L0fN+", "want")


@pytest.mark.parametrize("secret", SECRETS)
def test_a_secret_leaves_no_rule_and_no_hash_of_its_own(secret):
    assert learn_rules([(secret, "zzz"), ("zzz", secret)]) == {Rule()}
    assert fitted((secret, secret)).hashes == fitted((SECRETS[secret],) * 2).hashes
    assert (spelling_hashes([secret], CHARACTERS, True) == spelling_hashes([SECRETS[secret]], CHARACTERS)).all()


def test_an_ending_is_still_learned_from_a_number():
    assert learn_rules([("1990s", "1990")]) == {Rule(), Rule(old_end="s")}


@pytest.mark.parametrize(("word", "name"), [("Que", "Quennevalle"), ("Bergs", "Berglundsson"), ("王", "王小明")])
def test_a_name_in_a_lemma_comes_only_from_its_own_word(word, name):
    head = fitted((word, name))
    assert lemma_by(head, word, name) == name
    assert [len(candidates(head, guess)) for guess in ("", "s", "dogs", "李")] == [1] * 4


def test_the_plain_rules_of_an_older_model_are_sealed():
    rules = [Rule(), Rule("ge", "", "t", "en"), Rule("cl", "", "inic.example/berg", ""), Rule("", "", "一三八零", "号")]
    labels = [json.dumps(rule, ensure_ascii=False) for rule in rules]
    sealed = list(map(sealed_label, labels))
    assert not any(secret in label for secret in ("berg", "一三八零") for label in sealed)
    table = RuleTable(sealed)
    assert [table.rules[number].apply("gesagt", 0) for number in table.candidates("gesagt")] == ["gesagt", "sagen"]


def test_only_an_open_ended_field_has_its_rare_labels_withheld():
    rare = [(f"word{letter}", f"gloss{letter}") for letter in "abcdefghijklmnopqrstuvwxyz"]
    labelled, gloss = [*rare, *[("I", "1SG"), ("555-0199", "555-0199")] * 9], Field("Gloss", False)
    assert withheld_labels(gloss, labelled, ["glossa"]) == {"555-0199", *(label for _, label in rare[1:])}
    assert withheld_labels(gloss, rare[:5]) == withheld_labels(Field("xpos", False), labelled) == set()


def test_only_new_models_hash_both_apostrophes_alike():
    hashes = (spelling_hashes(["l’eau", "l'eau"], CHARACTERS, is_new) for is_new in (True, False))
    assert [(curly == plain).all() for curly, plain in hashes] == [True, False]
