"""`predict` exports a checkpoint once, whatever else is running or has gone wrong."""

import gc
import logging
import pickle
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Event

import pytest
from support import COPTIC

import mtls_hf
from mtls_hf import MTLSError, MTLSForTokenClassification, Tagger
from mtls_hf.onnx import export_cache
from mtls_hf.onnx.export_cache import CachedExport
from mtls_hf.onnx.runtime import ExportedNetwork

WRITE_EXPORT = "mtls_hf.onnx.exporting.write_export"
PATIENCE = 60  # seconds, which only a failing test spends


def copy_export(folder):
    """In place of exporting, which takes seconds."""
    shutil.copytree(Path(__file__).parents[1] / "checkpoints" / "export-1", folder, dirs_exist_ok=True)


def fail(*_):
    raise OSError("No space left on device")


@pytest.fixture(autouse=True)
def exports(tmp_path, monkeypatch):
    """The folders that have been written, in an empty cache that keeps two."""
    folders = []
    monkeypatch.setattr(export_cache, "HF_ASSETS_CACHE", tmp_path / "cache")
    monkeypatch.setattr(export_cache, "KEPT_EXPORTS", 2)
    monkeypatch.setattr(
        WRITE_EXPORT, lambda model, processor, folder, int8: folders.append(folder) or copy_export(folder)
    )
    return folders


@pytest.fixture
def tag(data):
    return lambda model, **options: "".join(mtls_hf.predict(model, data / "test.txt", **options))


def kept(tmp_path):
    return sorted(tmp_path.glob("cache/mtls_hf/exports/*/"))


def test_it_follows_the_contents_and_keeps_the_last_few(exports, tag, fast_model, tmp_path):
    model = shutil.copytree(fast_model, tmp_path / "model")
    for same in fast_model, model:
        tag(same)
    assert len(exports) == 1
    network = Tagger.from_pretrained(model).model
    for _ in range(2):
        network.classifier.bias.data += 1
        network.save_pretrained(model)
        gc.collect()
        tag(model)
    assert (len(exports), kept(tmp_path)) == (3, sorted(exports[1:]))


def test_the_weights_are_loaded_once_and_then_never(tag, fast_model, monkeypatch):
    loads, load = [], MTLSForTokenClassification.from_pretrained
    monkeypatch.setattr(MTLSForTokenClassification, "from_pretrained", lambda *a, **k: loads.append(1) or load(*a, **k))
    assert (tag(fast_model) == tag(fast_model), len(loads)) == (True, 1)


def test_a_checkpoint_that_is_saved_anew_meanwhile_is_not_kept_under_its_old_name(fast_model, tmp_path, monkeypatch):
    monkeypatch.setattr(
        "mtls_hf.tagger.saved_model.SavedModel.identity", lambda self, names=["old", "new"]: names.pop(0)
    )
    with pytest.raises(MTLSError, match="changed while it was being read"):
        Tagger.from_pretrained(fast_model, onnx=True)
    assert not kept(tmp_path)


def test_a_gpu_runs_a_backbone_even_if_it_has_been_exported(pos_model, fast_model, monkeypatch):
    def is_exported(model):
        return isinstance(Tagger.from_pretrained(model, onnx=None).network, ExportedNetwork)

    assert is_exported(pos_model)
    monkeypatch.setattr("shutil.which", lambda name: name)
    monkeypatch.setattr("torch.cuda.is_available", lambda: True)
    assert (is_exported(pos_model), is_exported(fast_model)) == (False, True)


@pytest.mark.parametrize("name", ["words.onnx", "config.json"])
def test_a_damaged_entry_is_made_again(exports, tag, fast_model, name):
    expected = tag(fast_model)
    (exports[0] / name).write_bytes(b"")
    assert (tag(fast_model), len(exports)) == (expected, 2)


def test_predict_needs_no_cache_no_exporter_and_no_runtime(exports, tag, fast_model, tmp_path, monkeypatch):
    (tmp_path / "cache").touch()  # so that it cannot be a folder
    expected = tag(fast_model)
    assert (expected, exports) == (tag(fast_model, onnx=False), [])
    assert (tag(fast_model, onnx=True) != "", len(exports)) == (True, 1)

    (tmp_path / "cache").unlink()
    monkeypatch.setattr(WRITE_EXPORT, fail)
    assert tag(fast_model) == expected
    monkeypatch.setattr("mtls_hf.onnx.packages.find_spec", lambda name: name != "onnxscript")
    assert tag(fast_model) == expected
    with pytest.raises(MTLSError, match="needs ONNX Runtime"):
        tag(fast_model, int8=True)


def test_a_failed_export_evicts_nothing_and_leaves_nothing(tmp_path):
    for key in "ab":
        CachedExport(key, copy_export).open()
    gc.collect()
    before = kept(tmp_path)
    with pytest.raises(OSError, match="No space"):
        CachedExport("c", fail).open()
    assert (kept(tmp_path), len(before)) == (before, 2)


def test_an_export_in_use_is_evicted_only_afterwards_and_so_is_what_a_killed_run_left(tmp_path):
    network = CachedExport("in use", copy_export).open()
    (kept(tmp_path)[0].parent / "unfinished").mkdir()
    for key in "abc":
        CachedExport(key, copy_export).open()
        gc.collect()
    assert len(kept(tmp_path)) == 3
    assert (
        pickle.loads(pickle.dumps(network)).vectors([COPTIC]) == network.vectors([COPTIC])
    ).all()  # as a worker does
    del network
    gc.collect()
    CachedExport("d", copy_export).open()
    assert len(kept(tmp_path)) == 2


def test_a_suspended_export_holds_up_only_its_own_model_and_the_wait_is_announced(monkeypatch):
    started, resumed, announced = Event(), Event(), Event()

    def suspended(folder):
        started.set()
        assert resumed.wait(PATIENCE)
        assert folder.is_dir()
        copy_export(folder)

    monkeypatch.setattr(logging.getLogger(export_cache.__name__), "warning", lambda message: announced.set())
    with ThreadPoolExecutor() as threads:
        first = threads.submit(CachedExport("slow", suspended).open)
        assert started.wait(PATIENCE)
        CachedExport("other", copy_export).open()
        assert not announced.is_set()
        second = threads.submit(CachedExport("slow", fail).open)
        assert announced.wait(PATIENCE)
        resumed.set()
    assert first.result().config == second.result().config
