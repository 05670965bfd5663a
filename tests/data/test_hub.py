"""Folders and Hub names of the `datasets` library."""

import datasets
import pytest

from mtls_hf.data import Sentence, read_labelled
from mtls_hf.errors import MTLSError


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


def test_several_tag_columns_need_a_choice():
    dataset(["Jos"], [1], upos=[["PROPN"]]).save_to_disk("both")
    with pytest.raises(MTLSError, match="'ner_tags', 'upos'"):
        read_labelled("both")
    assert read_labelled("both", label_column="UPOS")[0].tags == ["PROPN"]


def test_a_hidden_label_is_not_the_last_class():
    dataset(["Jos"], [-1]).save_to_disk("hidden")
    with pytest.raises(MTLSError, match="row 1: 'Jos' has no tag"):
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
    (tmp_path / "train.conllu").touch()
    with pytest.raises(MTLSError, match=r"is a folder.*Name a file in it"):
        read_labelled(tmp_path)
