"""A folder's train, dev and test files are found by their names."""

import gzip

import pytest

from mtls_hf.data import read_labelled
from mtls_hf.data.folders import has_dev_file
from mtls_hf.errors import MTLSError


def fill(folder, names):
    """Each file has one word, which is its name."""
    for name in names.split():
        text = f"1\t{name}\t_\tX" + "\t_" * 6 if ".conllu" in name else f"{name}\tX"
        text = f'{{"tokens": ["{name}"], "tags": ["X"]}}' if ".jsonl" in name else text
        (folder / name).write_bytes(gzip.compress(text.encode()) if name.endswith(".gz") else text.encode())


@pytest.mark.parametrize(
    ("train", "dev", "others"),
    [
        ("x_y-ud-train.conllu", "x_y-ud-dev.conllu", "x_y-ud-train.txt x_y-ud-dev.txt x_y-ud-test.conllu stats.json"),
        ("x-ud-train-a-1.conllu x-ud-train-ca.conllu", "", "x-ud-test.conllu ._x-ud-train-b.conllu"),
        ("train.conllu.gz", "valid.conllu.gz", "train.log training.json restrain.txt"),
        ("train-00000-of-00002.jsonl train-00001-of-00002.jsonl", "validation.jsonl", "README.md"),
        ("eng.train", "eng.dev", ""),
    ],
)
def test_the_usual_names_are_found(tmp_path, train, dev, others):
    fill(tmp_path, f"{train} {dev} {others}")
    assert [sentence.words[0] for sentence in read_labelled(tmp_path)] == train.split()
    assert has_dev_file(tmp_path) == bool(dev)
    assert not dev or read_labelled(tmp_path, split="validation")[0].words == [dev]


@pytest.mark.parametrize(
    ("names", "message"),
    [
        ("x-ud-test.conllu", "has no 'train' file, only 'x-ud-test.conllu'"),
        ("x-ud-train.conllu y-ud-train.conllu", "several 'train' files, 'x-ud-train.conllu', 'y-ud-train.conllu'"),
        ("train.conllu train-a.conllu", "several 'train' files"),
        ("train-de.conllu train-en.conllu", "no file named like train.conllu"),
    ],
)
def test_a_missing_or_ambiguous_file_is_named(tmp_path, names, message):
    fill(tmp_path, names)
    with pytest.raises(MTLSError, match=message):
        read_labelled(tmp_path)
