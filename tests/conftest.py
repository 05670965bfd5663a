import gc
import os
import shutil
import tempfile
from pathlib import Path

# Before `huggingface_hub` is imported, so that no test reads or fills the user's cache of readers.
_CACHE = tempfile.TemporaryDirectory()
if "PYTEST_XDIST_WORKER" not in os.environ:  # the workers inherit it, and share models and graphs there
    os.environ["MTLS_SHARED_BY_TESTS"] = tempfile.mkdtemp(dir=_CACHE.name)
_SHARED = Path(os.environ["MTLS_SHARED_BY_TESTS"])
(_SHARED / "graphs").mkdir(exist_ok=True)
Path(_CACHE.name, "mtls_hf").mkdir()
Path(_CACHE.name, "mtls_hf", "graphs").symlink_to(_SHARED / "graphs")
os.environ["HF_ASSETS_CACHE"] = _CACHE.name
os.environ["HF_MODULES_CACHE"] = f"{_CACHE.name}/modules"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
os.environ["ACCELERATE_MIXED_PRECISION"] = "no"  # so that results do not depend on the CPU's instructions
os.environ.setdefault("CUDA_VISIBLE_DEVICES", "-1")  # tests compare weights exactly, which a GPU does not repeat
os.environ.setdefault("OMP_NUM_THREADS", "1")  # the models are tiny, so more threads only wait for each other

import pytest  # noqa: E402
import torch  # noqa: E402
from filelock import FileLock  # noqa: E402
from support import SMALL_CONTEXT, invented_sentences, save_bert, save_roberta, write_columns  # noqa: E402
from transformers import AutoModel  # noqa: E402
from treebank_support import invented_treebank  # noqa: E402

import mtls_hf  # noqa: E402
from mtls_hf.cli import main  # noqa: E402


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)


@pytest.fixture(autouse=True, scope="session")
def _no_waiting_for_the_disk():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(os, "fsync", lambda descriptor: None)
        yield


@pytest.fixture(autouse=True)
def _cheap_garbage_collection():
    """Every training run ends with a collection, which would otherwise walk through all that has been imported."""
    gc.collect()
    gc.freeze()


@pytest.fixture(scope="session")
def bert(tmp_path_factory):
    return save_bert(tmp_path_factory.mktemp("bert"))


@pytest.fixture(scope="session")
def uncased_bert(tmp_path_factory):
    return save_bert(tmp_path_factory.mktemp("uncased"), lowercase=True)


@pytest.fixture(scope="session")
def wordy_bert(bert, tmp_path_factory):
    """Its vectors depend on words more than on positions, as a trained encoder's do."""
    folder = shutil.copytree(bert, tmp_path_factory.mktemp("wordy") / "bert")
    model = AutoModel.from_pretrained(bert)
    model.embeddings.position_embeddings.weight.data *= 0.1
    model.save_pretrained(folder)
    return folder


@pytest.fixture(scope="session")
def roberta(tmp_path_factory):
    return save_roberta(tmp_path_factory.mktemp("roberta"))


@pytest.fixture(scope="session", params=["bert", "roberta"])
def backbone(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="session")
def processor(backbone):
    return mtls_hf.MTLSTokenizer.from_backbone(backbone)


@pytest.fixture(scope="session")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    for seed, (split, count) in enumerate({"train": 160, "dev": 25, "test": 40}.items()):
        write_columns(folder / f"{split}.txt", invented_sentences(count, seed))
        write_columns(folder / f"ner-{split}.txt", invented_sentences(count, seed, entities=True))
    return folder


def _trained(name, **options):
    """By whichever worker needs it first. Tests only read it."""
    with FileLock(_SHARED / f"{name}.lock"):
        if not (_SHARED / name).exists():
            mtls_hf.finetune(output=_SHARED / f"{name}-unfinished", **options)
            (_SHARED / f"{name}-unfinished").rename(_SHARED / name)
    return _SHARED / name


def _files(data, prefix=""):
    return {"train": data / f"{prefix}train.txt", "dev": data / f"{prefix}dev.txt"}


@pytest.fixture(scope="session")
def pos_model(bert, data):
    return _trained("pos", backbone=bert, max_steps=120, learning_rate=3e-4, context_layers=0, **_files(data))


@pytest.fixture(scope="session")
def ner_model(bert, data):
    return _trained("ner", backbone=bert, max_steps=120, learning_rate=3e-4, context_layers=0, **_files(data, "ner-"))


@pytest.fixture(scope="session")
def fast_model(data):
    return _trained("fast", fast=True, epochs=4, **_files(data), **SMALL_CONTEXT)


@pytest.fixture(scope="session")
def frozen_model(bert, data):
    options = {"epochs": 6, "learning_rate": 2e-4, **SMALL_CONTEXT}
    return _trained("frozen", backbone=bert, preset="frozen", **_files(data, "ner-"), **options)


@pytest.fixture(scope="session")
def treebank(tmp_path_factory):
    folder = tmp_path_factory.mktemp("treebank")
    for seed, (split, count) in enumerate({"train": 150, "test": 30}.items()):
        (folder / f"{split}.conllu").write_text(invented_treebank(count, seed), encoding="utf-8")
    return folder


@pytest.fixture(scope="session")
def parser_model(treebank):
    options = {"epochs": 14, "learning_rate": 2e-4, **SMALL_CONTEXT}
    return _trained("parser", train=treebank / "train.conllu", fields="all", fast=True, **options)


@pytest.fixture
def cli(capsys):
    """Runs the command in this process, and returns its exit status, output and messages."""

    def run(*arguments):
        capsys.readouterr()
        status = main(list(map(str, arguments)))
        return (status, *capsys.readouterr())

    return run
