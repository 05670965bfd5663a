import pytest

from mtls_hf.text.entity_tags import are_entity_tags, find_entities, split_tag
from mtls_hf.text.sentence import UNLABELLED


@pytest.mark.parametrize(
    ("tags", "kind"),
    [
        ("B-PER I-PER O B-PER", "PER"),
        ("B_PER I_PER O B_PER", "PER"),
        ("PER-B PER-I O PER-B", "PER"),
        ("PER_B PER_E O PER_S", "PER"),
        ("b-per i-per o b-per", "per"),
        ("B-PER L-PER O U-PER", "PER"),
        ("B-WORK_OF_ART I-WORK_OF_ART O B-WORK_OF_ART", "WORK_OF_ART"),
        ("PERSON PERSON O PERSON", "PERSON"),
        ("B I O B", ""),
    ],
)
def test_every_spelling_gives_the_same_entities(tags, kind):
    assert find_entities(tags.split()) == [(kind, 0, 2), (kind, 3, 4)]


def test_a_change_of_kind_ends_an_entity_without_marks():
    assert find_entities(["PERSON", "LOCATION", "LOCATION"]) == [("PERSON", 0, 1), ("LOCATION", 1, 3)]


def test_an_unlabelled_word_is_outside():
    assert split_tag(UNLABELLED) == ("O", "")
    assert find_entities(["B-LOC", UNLABELLED, "I-LOC"]) == [("LOC", 0, 1), ("LOC", 2, 3)]


@pytest.mark.parametrize("tags", ["O S N", "O S", "N_M N_S", "N-S V-S", "B-LOC NOUN", "m u e"])
def test_other_tag_sets_with_the_same_letters_are_not_entities(tags):
    assert not are_entity_tags(tags.split())
