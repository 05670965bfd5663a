"""A backbone is traced once for each shape, and any checkpoint then opens from its own files."""

import json
import shutil

import numpy as np
import pytest
from support import COPTIC, MIXED, refusal

import mtls_hf
from mtls_hf import MTLSError, Tagger
from mtls_hf.onnx import graph_cache
from mtls_hf.onnx.runtime import ExportedNetwork

TRACE = "mtls_hf.onnx.tracing.trace"


@pytest.fixture
def traces(pos_model, tmp_path, monkeypatch):
    """The parts that have been traced, from an empty cache on. Tracing itself takes seconds, so it is done before."""
    graph = graph_cache.traced_backbone(json.loads((pos_model / "config.json").read_bytes())).model
    parts = []
    monkeypatch.setattr(graph_cache, "HF_ASSETS_CACHE", tmp_path / "cache")
    monkeypatch.setattr(graph_cache, "_traced", graph_cache._traced.__wrapped__)
    monkeypatch.setattr(TRACE, lambda part, settings: parts.append(part) or graph)
    return parts


def logits(model, **options):
    return Tagger.from_pretrained(model, **options).logits([MIXED, COPTIC])


def test_models_of_one_shape_share_a_graph_that_holds_no_weights(traces, pos_model, ner_model, tmp_path):
    for model in pos_model, ner_model, pos_model:
        np.testing.assert_allclose(logits(model), logits(model, onnx=False), atol=1e-3)
    (file,) = tmp_path.glob("cache/mtls_hf/graphs/*")
    weight = Tagger.from_pretrained(pos_model).model.mtls.encoder.layer[0].output.dense.bias
    assert (traces, weight.detach().numpy().tobytes() in file.read_bytes()) == (["backbone"], False)


def test_a_model_without_a_backbone_needs_no_tracing_and_no_loading(traces, fast_model, tmp_path, monkeypatch):
    monkeypatch.setattr("mtls_hf.tagger.saved_model.SavedModel.load_model", lambda *_: 1 / 0)
    assert isinstance(Tagger.from_pretrained(fast_model).network, ExportedNetwork)
    assert (traces, (tmp_path / "cache").exists()) == ([], False)


def test_a_damaged_graph_is_traced_again_and_none_needs_a_cache(traces, pos_model, tmp_path):
    expected = logits(pos_model)
    (file,) = tmp_path.glob("cache/mtls_hf/graphs/*")
    file.write_bytes(file.read_bytes()[:-9] + bytes(9))
    assert (logits(pos_model) == expected).all()
    shutil.rmtree(tmp_path / "cache")
    (tmp_path / "cache").touch()  # so that it cannot be a folder
    assert (logits(pos_model) == expected).all()
    assert len(traces) == 3


def test_predict_needs_no_exporter_and_no_runtime(traces, pos_model, data, monkeypatch, caplog):
    def tagged(**options):
        return "".join(mtls_hf.predict(pos_model, data / "test.txt", **options))

    monkeypatch.setattr(TRACE, lambda *_: 1 / 0)
    assert tagged() == tagged(onnx=False)
    assert "so PyTorch does" in caplog.text
    monkeypatch.setattr("mtls_hf.onnx.packages.find_spec", lambda name: name != "onnxscript")
    assert tagged() == tagged(onnx=False)
    with pytest.raises(MTLSError, match="needs ONNX Runtime"):
        tagged(int8=True)


def test_a_gpu_runs_a_backbone(pos_model, fast_model, monkeypatch):
    def is_in_onnx(model):
        return isinstance(Tagger.from_pretrained(model).network, ExportedNetwork)

    assert is_in_onnx(pos_model)
    monkeypatch.setattr("shutil.which", lambda name: name)
    monkeypatch.setattr("torch.cuda.is_available", lambda: True)
    assert (is_in_onnx(pos_model), is_in_onnx(fast_model)) == (False, True)


@pytest.mark.parametrize("value", [0.0, float("nan")])
@pytest.mark.parametrize("name", ["context.spelling.table", "encoder.layer.0.output.dense.weight"])
def test_damaged_weights_are_refused_as_by_transformers(cli, frozen_model, data, tmp_path, name, value):
    network = Tagger.from_pretrained(model := shutil.copytree(frozen_model, tmp_path / "model")).model
    network.mtls.get_parameter(name).data[3:20] = value
    network.save_pretrained(model)
    assert "is damaged" in refusal(cli("predict", "--model", model, data / "test.txt"))


def test_layers_that_the_config_does_not_count_are_refused(cli, fast_model, data, tmp_path):
    file = shutil.copytree(fast_model, tmp_path / "model") / "config.json"
    values = json.loads(file.read_bytes())
    file.write_text(json.dumps(values | {"spatial_layers": values["spatial_layers"] - 1}))
    assert "does not count" in refusal(cli("predict", "--model", file.parent, data / "test.txt"))


def test_a_tagger_outlives_its_files_and_never_mixes_them_with_later_ones(fast_model, ner_model, tmp_path):
    tagger = Tagger.from_pretrained(folder := shutil.copytree(fast_model, tmp_path / "model"))
    shutil.copytree(ner_model, folder, dirs_exist_ok=True)
    assert (tagger.logits([MIXED, COPTIC]) == logits(fast_model)).all()
    with pytest.raises(MTLSError, match="saved anew"):
        _ = tagger.model
