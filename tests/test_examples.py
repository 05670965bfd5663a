"""`publish_and_load.py` is run by test_hub.py, and `tag_corpus.py` by test_distributed.py."""

import runpy
import sys
from pathlib import Path

import pytest
from accelerate.state import AcceleratorState

import mtls_hf


@pytest.fixture
def run_example(monkeypatch, capsys):
    def run(name, *arguments):
        monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
        runpy.run_path(Path(__file__).parent.parent / "examples" / name)
        return capsys.readouterr().out

    yield run
    AcceleratorState._reset_state(reset_partial_state=True)


def test_finetune_with_trainer(run_example, bert, data, tmp_path):
    files = data / "train.txt", data / "dev.txt", tmp_path
    assert "eval_accuracy" in run_example("finetune_with_trainer.py", *files, "--backbone", bert, "--max-steps", 150)
    result = mtls_hf.evaluate(tmp_path, data / "test.txt", train=data / "train.txt")
    assert result["score"] > result["baseline"] + 30


def test_pretrain_with_accelerate(run_example, bert, tmp_path):
    losses = [
        float(line.split()[-1]) for line in run_example("pretrain_with_accelerate.py", bert, tmp_path).splitlines()
    ]
    assert losses[-1] < 0.9 * losses[0]
    assert not mtls_hf.MTLSModel.from_pretrained(tmp_path).embeddings.reader.blend.weight.any()


def test_tag_with_pipeline(run_example, pos_model):
    assert run_example("tag_with_pipeline.py", pos_model, "ⲁⲃⲟⲥ ⲇⲉⲧϥ") == "0\t4\tⲁⲃⲟⲥ\tNOUN\n5\t9\tⲇⲉⲧϥ\tVERB\n"


def test_parse_with_trainer(run_example, treebank, tmp_path):
    output = run_example("parse_with_trainer.py", treebank / "test.conllu", tmp_path, "Мнпян погздил.", "--epochs", 10)
    assert output.splitlines()[-2] == "погздил\tVERB\tV\tO\tTense=Past\troot\t0\tгздить"
