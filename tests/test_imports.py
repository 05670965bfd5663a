"""The package's public names, and what an import or `--help` loads."""

import inspect

import pytest
from support import run_python

import mtls_hf

LOADED = "import sys; print(*{name.partition('.')[0] for name in sys.modules}, *sys.modules)"
AUTO_CLASSES = """
from transformers import AutoConfig, MODEL_FOR_TOKEN_CLASSIFICATION_MAPPING
print(MODEL_FOR_TOKEN_CLASSIFICATION_MAPPING[type(AutoConfig.for_model("mtls"))].__name__)
"""


@pytest.mark.parametrize("arguments", [["--help"], ["finetune", "--no-such-option"]])
def test_help_and_usage_errors_load_no_heavy_library(arguments):
    script = f"from mtls_hf.cli import main\ntry: main({arguments})\nexcept SystemExit: {LOADED}"
    loaded = set(run_python("-c", script).split())
    assert "mtls_hf.cli.arguments" in loaded
    assert not loaded & {"torch", "transformers", "numpy"}


def test_a_missing_file_or_a_wrong_option_is_refused_before_any_heavy_library_is_loaded():
    commands = [
        "finetune --train missing.conllu --output o",
        "finetune --train README.md --output o --epochs 0",
        "finetune --train README.md --output o --public",
        "pretrain --backbone b --output o --bitext missing.tsv",
        "adapt --text README.md --split-like README.md --output o",
        "evaluate --data missing.conllu",
        "project missing.tsv",
        "search --model m --corpus missing.txt",
        "inspect missing.txt",
    ]
    statuses = f"print(*(main(one.split()) for one in {commands}))"
    output = run_python("-c", f"from mtls_hf.cli import main\n{statuses}\n{LOADED}").split()
    assert output[: len(commands)] == ["2"] * len(commands)
    assert not {*output} & {"torch", "transformers", "numpy"}


@pytest.mark.parametrize(
    "imports", ["import mtls_hf", "import transformers, mtls_hf", "import mtls_hf.tokenization_mtls"]
)
def test_any_order_of_imports_registers_the_auto_classes_and_loads_no_training_code(imports):
    registered, *loaded = run_python("-c", imports + AUTO_CLASSES + LOADED).split()
    assert registered == "MTLSForTokenClassification"
    assert not set(loaded) & {"mtls_hf.training", "onnxruntime", "datasets"}


def test_every_public_name_is_found():
    assert [getattr(mtls_hf, name).__name__ for name in mtls_hf.__all__] == mtls_hf.__all__


def public_functions():
    methods = {
        "Imitation": "read forward",
        "MTLSConfig": "from_backbone keep_layers",
        "MTLSForTokenClassification": "from_backbone",
        "MTLSModel": "forward",
        "MTLSTokenizer": "from_backbone from_config check_fits",
        "Sentence": "part",
        "Tagger": "from_pretrained tag annotate logits",
        "TeacherSentences": "collate",
        "TeacherWords": "collate",
    }
    for name in mtls_hf.__all__:
        value = getattr(mtls_hf, name)
        if name in ("Tagger", "TeacherSentences", "TeacherWords") or not inspect.isclass(value):
            yield value
        yield from (getattr(value, method) for method in methods.get(name, "").split())


def test_every_public_function_explains_its_arguments():
    unexplained = [
        f"{function.__qualname__}({name})"
        for function in public_functions()
        for name, parameter in inspect.signature(function).parameters.items()
        if name != "self" and parameter.kind != parameter.VAR_KEYWORD and f"`{name}" not in (function.__doc__ or "")
    ]
    assert not unexplained
