"""Two processes on CPUs, started by `accelerate launch`."""

import json
import socket
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file
from support import run_python

import mtls_hf

NO_DROPOUT = {"hidden_dropout_prob": 0.0, "attention_probs_dropout_prob": 0.0, "reader_dropout": 0.0}
NO_DROPOUT |= {"context_dropout": 0.0, "spelling_rows": 1024}
SHARDS = [0, 1, 2], [3], [4, 5], [6], [7, 8, 9]

SCRIPT = f"""
import json, os, runpy, sys
import mtls_hf
from mtls_hf.cli import main

backbone, data, treebank, folder = sys.argv[1:]
assert main(["pretrain", "--backbone", backbone, "--output", f"{{folder}}/base", "--max-steps", "20"]) == 0

tagged, tag = [], mtls_hf.Tagger.annotate
mtls_hf.Tagger.annotate = lambda self, sentences: tagged.append(sentences) or tag(self, sentences)
files = ["--train", f"{{data}}/train.txt", "--dev", f"{{data}}/dev.txt", "--max-steps", "80"]
assert main(["finetune", "--model", f"{{folder}}/base", *files, "--output", f"{{folder}}/tagger"]) == 0
with open(f"{{folder}}/scored-by-{{os.environ['RANK']}}.json", "w") as file:
    json.dump(tagged[-1], file)
mtls_hf.Tagger.annotate = tag

# Nine sentences leave one process without a share of the second step. The reader is not cached yet, either.
train = mtls_hf.read_labelled(f"{{data}}/train.txt")[:9]
mtls_hf.finetune(backbone=backbone, train=train, output=f"{{folder}}/two", max_steps=4, **{NO_DROPOUT})

files = {{"train": f"{{treebank}}/test.conllu", "dev": f"{{treebank}}/test.conllu", "output": f"{{folder}}/parser"}}
mtls_hf.finetune(backbone=backbone, preset="frozen", fields="all", max_steps=3, batch_size=1, **files)

sys.argv = ["tag_corpus.py", f"{{folder}}/tagger", f"{{folder}}/corpus", f"{{folder}}/tagged"]
runpy.run_path({str(Path(__file__).parents[3] / "examples" / "tag_corpus.py")!r})
"""


@pytest.fixture(scope="module")
def folder(bert, data, treebank, tmp_path_factory):
    folder = tmp_path_factory.mktemp("distributed")
    (folder / "script.py").write_text(SCRIPT)
    (corpus := folder / "corpus").mkdir()
    for shard, numbers in enumerate(SHARDS):
        rows = (json.dumps({"id": number, "text": "ⲁⲃⲟⲥ ⲇⲉⲧϥ . " * (number % 3)}) + "\n" for number in numbers)
        (corpus / f"train-{shard}.jsonl").write_text("".join(rows))
    (folder / "tagged").mkdir()
    (folder / "tagged/00001-of-00005.jsonl").write_text("finished earlier")
    (folder / "tagged/00002-of-00005.partial").write_text("interrupted")

    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    launch = "--multi_gpu", "--num_processes=2", "--main_process_ip=127.0.0.1", f"--main_process_port={port}"
    arguments = folder / "script.py", bert, data, treebank, folder
    environment = {"CUDA_VISIBLE_DEVICES": "-1", "HF_DATASETS_CACHE": str(folder / "cache"), "HF_HUB_OFFLINE": "1"}
    run_python("-m", "accelerate.commands.launch", *launch, *arguments, env=environment)
    return folder


def test_the_corpus_example_tags_each_document_once_and_goes_on_by_shard(folder):
    first, earlier, *others = (file.read_text(encoding="utf-8") for file in sorted((folder / "tagged").iterdir()))
    documents = [json.loads(line) for line in "".join([first, *others]).splitlines()]
    assert (earlier, [document["id"] for document in documents]) == ("finished earlier", [0, 1, 2, *range(4, 10)])
    for document in documents:
        assert [len(sentence["upos"]) for sentence in document["sentences"]] == [3] * (document["id"] % 3)


def test_two_processes_pretrain_and_finetune(folder, data):
    record = json.loads((folder / "tagger/training.json").read_text())
    assert record["hardware"].startswith("2 × CPU")
    assert record["score"] == mtls_hf.evaluate(folder / "tagger", data / "dev.txt")["score"] > record["baseline"]


def test_each_dev_sentence_is_scored_exactly_once(folder, data):
    shares = [json.loads((folder / f"scored-by-{rank}.json").read_text()) for rank in range(2)]
    assert list(map(len, shares)) == [13, 12]
    assert sorted(shares[0] + shares[1]) == sorted(
        sentence.words for sentence in mtls_hf.read_labelled(data / "dev.txt")
    )


def test_two_processes_take_the_same_steps_as_one(folder, bert, data, tmp_path):
    train = mtls_hf.read_labelled(data / "train.txt")[:9]
    mtls_hf.finetune(backbone=bert, train=train, output=tmp_path, max_steps=4, **NO_DROPOUT)
    one, two = (load_file(path / "model.safetensors") for path in (tmp_path, folder / "two"))
    torch.testing.assert_close(one, two, rtol=0, atol=1e-5)  # a step moves a weight by 6e-5


def test_two_processes_learn_several_fields_over_a_frozen_backbone(folder, treebank):
    scores = json.loads((folder / "parser/training.json").read_text())["scores"]
    assert scores == mtls_hf.evaluate(folder / "parser", treebank / "test.conllu")["scores"]
