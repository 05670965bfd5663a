"""What an import or `--help` loads, each in a fresh process."""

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


@pytest.mark.parametrize(
    "imports", ["import mtls_hf", "import transformers, mtls_hf", "import mtls_hf.tokenization_mtls"]
)
def test_any_order_of_imports_registers_the_auto_classes_and_loads_no_training_code(imports):
    registered, *loaded = run_python("-c", imports + AUTO_CLASSES + LOADED).split()
    assert registered == "MTLSForTokenClassification"
    assert not set(loaded) & {"mtls_hf.training", "onnxruntime", "datasets"}


def test_every_public_name_is_found():
    assert [getattr(mtls_hf, name).__name__ for name in mtls_hf.__all__] == mtls_hf.__all__
