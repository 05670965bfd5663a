"""Tags of one field beside those of another."""

from mtls_hf.data.detect.column_choice import unnamed_heading
from mtls_hf.data.detect.treebank_fields import field_to_read
from mtls_hf.data.request import Request
from mtls_hf.heads.tags import TagHead
from mtls_hf.text.fields import CONLLU_COLUMNS, Field


def test_a_column_with_the_taggers_number_but_other_tags_is_not_overwritten():
    request = Request(heads=[TagHead(Field(2, False), ["N", "V"])], is_written=True)
    assert unnamed_heading({1: ["dog", "run", "be"]}, 0, 1, 2, request).tag_column is None
    assert unnamed_heading({1: ["N", "V", "N"]}, 0, 1, 2, request).tag_column == 1


def test_converted_nested_entities_are_read_from_the_column_that_was_chosen():
    values = {"Column3": {"O", "B-LOC"}, "NER": {"O", "B-ORG"}}
    assert field_to_read(CONLLU_COLUMNS, values, Request()) == "NER"
