"""Folders and Hub names of the `datasets` library."""

import datasets
import pytest

from mtls_hf.data import Sentence, read_for_tagging, read_labelled
from mtls_hf.errors import MTLSError
from mtls_hf.heads.tags import TagHead
from mtls_hf.text.fields import Field


@pytest.fixture(autouse=True)
def offline(monkeypatch, tmp_path):
    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path / "cache")
    monkeypatch.chdir(tmp_path)


def dataset(words, tags, **other_columns):
    data = datasets.Dataset.from_dict({"tokens": [words], "ner_tags": [tags], **other_columns})
    return data.cast_column("ner_tags", datasets.List(datasets.ClassLabel(names=["O", "B-LOC"])))


def test_class_ids_become_names_in_the_split_asked_for():
    datasets.DatasetDict(train=dataset(["in", "Kano"], [0, 1]), validation=dataset(["Jos"], [1])).save_to_disk("ner")
    assert read_labelled("ner") == [Sentence(["in", "Kano"], ["O", "B-LOC"])]
    assert read_labelled("ner", split="dev") == [Sentence(["Jos"], ["B-LOC"])]
    with pytest.raises(MTLSError, match="no split is named 'test', only 'train', 'validation'"):
        read_labelled("ner", split="test")


def test_a_folder_of_parquet_files_reads(tmp_path):
    dataset(["Jos"], [1]).to_parquet(tmp_path / "ner" / "train.parquet")
    assert read_labelled("ner") == [Sentence(["Jos"], ["B-LOC"])]


def test_a_parquet_file_reads_and_is_tagged_as_json_lines():
    dataset(["in", "Jos", "now"], [0, 1, -100], id=[7]).to_parquet("train[1].parquet")
    assert read_labelled("train[1].parquet") == [Sentence(["in", "Jos", "now"], ["O", "B-LOC", ""])]
    (block,) = read_for_tagging("train[1].parquet", heads=[TagHead(Field("NER", True))])
    assert (
        block.with_fields({"NER": ["O"] * 3})
        == '{"tokens": ["in", "Jos", "now"], "ner_tags": ["O", "O", "O"], "id": 7}\n'
    )


def test_a_damaged_parquet_file_and_a_faulty_row_are_named(tmp_path):
    (tmp_path / "cut.parquet").write_bytes(b"PAR1")
    with pytest.raises(MTLSError, match=r"cut\.parquet: this file does not load"):
        read_labelled("cut.parquet")
    dataset(["in", "Jos"], [0]).to_parquet("short.parquet")
    with pytest.raises(MTLSError, match="row 1: 2 words but 1 tags"):
        read_labelled("short.parquet")


def test_several_tag_columns_need_a_choice():
    dataset(["Jos"], [1], upos=[["PROPN"]]).save_to_disk("both")
    with pytest.raises(MTLSError, match="'ner_tags', 'upos'"):
        read_labelled("both")
    assert read_labelled("both", label_column="UPOS")[0].tags == ["PROPN"]
    assert read_labelled("both", heads=[TagHead(Field("upos", False))])[0].tags == ["PROPN"]
    assert read_labelled("both", heads=[TagHead(Field("ner_tags", True))])[0].tags == ["B-LOC"]


def test_a_hidden_label_is_not_the_last_class():
    dataset(["Jos"], [-1]).save_to_disk("hidden")
    with pytest.raises(MTLSError, match="hidden has no labels"):
        read_labelled("hidden")


def test_a_hub_name_may_carry_a_configuration(monkeypatch):
    hub = {("owner/ner-v1.0", "ha"): {"train": dataset(["Jos"], [1])}}
    monkeypatch.setattr(datasets, "load_dataset", lambda *name: hub[name])
    assert read_labelled("owner/ner-v1.0:ha") == [Sentence(["Jos"], ["B-LOC"])]
    with pytest.raises(MTLSError, match="no dataset of this name loads from the Hub"):
        read_labelled("owner/other")


@pytest.mark.parametrize("source", ["train", "nowhere/train.conllu", "corpus/train", "a/b/c", "./nowhere/train"])
def test_a_mistyped_path_never_goes_to_the_hub(monkeypatch, tmp_path, source):
    (tmp_path / "corpus").mkdir()
    monkeypatch.setattr(datasets, "load_dataset", lambda *_: pytest.fail("went to the Hub"))
    with pytest.raises(MTLSError, match=r"no such file\.$"):
        read_labelled(source)


def test_a_folder_of_other_files_is_refused(tmp_path):
    (tmp_path / "corpus.conllu").touch()
    with pytest.raises(MTLSError, match=r"is a folder.*Name a file in it"):
        read_labelled(tmp_path)
