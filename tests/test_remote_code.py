"""The code in a saved folder. test_hub.py runs it."""

import ast
import sys
from pathlib import Path

from transformers.pipelines import PIPELINE_REGISTRY

import mtls_hf
from mtls_hf.remote_code import needed_sources

CODE = {"configuration_mtls.py", "modeling_mtls.py", "mtls_code.py", "tokenization_mtls.py"}


def test_remote_code_needs_only_the_libraries_that_the_card_names():
    nodes = [node for source in needed_sources().values() for node in ast.parse(source).body]
    modules = {node.module for node in nodes if isinstance(node, ast.ImportFrom)}
    modules |= {name.name for node in nodes if isinstance(node, ast.Import) for name in node.names}
    libraries = {module.partition(".")[0] for module in modules} - sys.stdlib_module_names
    with_transformers = {"huggingface_hub", "numpy", "regex", "safetensors", "tokenizers"}
    assert libraries - with_transformers == {"mtls_hf", "transformers", "torch", "uharfbuzz", "icu4py"}


def test_the_bundle_holds_each_module_as_it_is_written(tmp_path):
    mtls_hf.MTLSConfig().save_pretrained(tmp_path)
    statements = ast.parse((tmp_path / "mtls_code.py").read_bytes()).body
    targets = [(node.targets[0], node.value) for node in statements if isinstance(node, ast.Assign)]
    held = {target.slice.value: text.value for target, text in targets if isinstance(target, ast.Subscript)}
    assert held.pop("__init__.py") == ""
    assert held == {path: Path(mtls_hf.__file__).parent.joinpath(path).read_text("utf-8") for path in held}
    assert "heads/networks.py" in held
    assert not [path for path in held if path.startswith(("training/", "data/", "onnx/"))]


def test_saving_over_an_old_checkpoint_removes_its_modules_and_no_others(tmp_path):
    for name in "text__characters", "model__backbones", "errors", "tokenization_mtls", "my__script":
        (tmp_path / f"{name}.py").write_text("from .errors import MTLSError")
    mtls_hf.MTLSConfig().save_pretrained(tmp_path)
    assert {file.name for file in tmp_path.glob("*.py")} == CODE | {"my__script.py"}
    assert ".errors" not in (tmp_path / "tokenization_mtls.py").read_text()

    (tmp_path / "errors.py").write_text("the user's own")
    mtls_hf.MTLSConfig().save_pretrained(tmp_path)
    assert (tmp_path / "errors.py").exists()


def test_a_config_written_alone_brings_no_code(tmp_path):
    mtls_hf.MTLSConfig().to_json_file(tmp_path / "settings.json")
    assert [file.name for file in tmp_path.iterdir()] == ["settings.json"]


def test_building_a_config_leaves_the_pipeline_registry_alone(monkeypatch):
    config_class, task = mtls_hf.MTLSConfig, PIPELINE_REGISTRY.supported_tasks["token-classification"]
    monkeypatch.setitem(task, "impl", "the user's own")
    config_class()
    assert task["impl"] == "the user's own"
