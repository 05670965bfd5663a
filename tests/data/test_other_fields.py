"""Tags of one field beside those of another."""

from mtls_hf.data.detect.column_choice import Request, choose_unnamed
from mtls_hf.data.detect.treebank_fields import field_to_read
from mtls_hf.text.fields import CONLLU_COLUMNS, Field


def test_a_column_with_the_taggers_number_but_other_tags_is_not_overwritten():
    request = Request(field=Field(2, False), is_written=True, labels=["N", "V"])
    assert choose_unnamed({1: ["dog", "run", "be"]}, 1, request) is None
    assert choose_unnamed({1: ["N", "V", "N"]}, 1, request) == 1


def test_converted_nested_entities_are_read_from_the_column_that_was_chosen():
    values = {"Column3": {"O", "B-LOC"}, "NER": {"O", "B-ORG"}}
    assert field_to_read(CONLLU_COLUMNS, values, Request()) == "NER"
