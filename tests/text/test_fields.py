from collections import Counter

import pytest

from mtls_hf.text.fields import decide_field


@pytest.mark.parametrize(
    ("tags", "column", "name", "conllu_name", "is_entities"),
    [
        ("NOUN VERB", None, "upos", "upos", False),
        ("NOUN CONJ", None, "upos", "upos", False),
        ("NN SYM", None, "xpos", "xpos", False),
        ("O B_PER", None, "NER", "NER", True),
        ("NOUN VERB", "2", 2, "upos", False),
        ("NN VB", 2, 2, "xpos", False),
        ("NOUN VERB", "pos_tags", "pos_tags", "upos", False),
        ("NN VB", "Tag", "Tag", "xpos", False),
        ("NOUN VERB", "XPOS", "xpos", "xpos", False),
        ("nsubj root", "deprel", "deprel", "deprel", False),
        ("O B-PER", "ner_tags", "ner_tags", "NER", True),
        ("O B-PER", "upos", "upos", "upos", True),
        ("O B-PER", "name", "name", "name", True),
        ("O B-PER", "NE", "NE", "NE", True),
        ("Case=Nom _ Case=Acc|Number=Sing", None, "feats", "feats", False),
        ("yo en", "Lang", "Lang", "Lang", False),
    ],
)
def test_a_field_keeps_its_name_and_has_one_place_in_conllu(tags, column, name, conllu_name, is_entities):
    field = decide_field(Counter(tags.split()), column)
    assert (field.name, field.conllu_name, field.is_entities) == (name, conllu_name, is_entities)


@pytest.mark.parametrize(
    ("counts", "is_entities"),
    [
        ({"O": 9, "PERSON": 7, "LOCATION": 4}, True),
        ({"O": 20}, True),
        ({"O": 2, "N": 10, "V": 8}, False),
        ({"O": 12, "NOUN": 5, "VERB": 3}, False),
        ({"O": 5, "PERSON": 5, "": 90}, True),
        ({"O": 0, "PERSON": 0, "LOC": 0}, True),
        ({"O": 0, "N": 0, "V": 0}, False),
    ],
)
def test_tags_without_marks_are_entities_where_about_half_of_the_words_are_outside(counts, is_entities):
    assert decide_field(counts).is_entities == is_entities
