"""Lets an English BERT or RoBERTa read any writing system. Importing it registers MTLS with the Auto classes.

Names are imported on first use, and the registration waits for `transformers`, so that the command starts at once.
"""

import sys
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING, Any

from wrapt import register_post_import_hook

from mtls_hf.remote_code import ENTRY_MODULES

if TYPE_CHECKING:
    from mtls_hf.configuration_mtls import MTLSConfig as MTLSConfig
    from mtls_hf.data.reading import read_labelled as read_labelled
    from mtls_hf.errors import MTLSError as MTLSError
    from mtls_hf.evaluation.evaluating import evaluate as evaluate
    from mtls_hf.evaluation.scoring import compute_metrics as compute_metrics
    from mtls_hf.evaluation.scoring import tagging_metric as tagging_metric
    from mtls_hf.inference.exporting import export as export
    from mtls_hf.inference.inspection import inspect as inspect
    from mtls_hf.inference.prediction import predict as predict
    from mtls_hf.inference.preview import draw_words as draw_words
    from mtls_hf.inference.suggestion import suggest as suggest
    from mtls_hf.inference.tagging import Tagger as Tagger
    from mtls_hf.modeling_mtls import MTLSForSequenceClassification as MTLSForSequenceClassification
    from mtls_hf.modeling_mtls import MTLSForTokenClassification as MTLSForTokenClassification
    from mtls_hf.modeling_mtls import MTLSModel as MTLSModel
    from mtls_hf.parallel.aligning import align as align
    from mtls_hf.parallel.searching import search as search
    from mtls_hf.text.sentence import Sentence as Sentence
    from mtls_hf.tokenization_mtls import MTLSTokenizer as MTLSTokenizer
    from mtls_hf.training.adaptation import adapt as adapt
    from mtls_hf.training.demonstration import demo as demo
    from mtls_hf.training.finetuning import finetune as finetune
    from mtls_hf.training.finetuning import learn_splitter as learn_splitter
    from mtls_hf.training.for_trainer import field_settings as field_settings
    from mtls_hf.training.for_trainer import training_examples as training_examples
    from mtls_hf.training.imitation import Imitation as Imitation
    from mtls_hf.training.pretraining import pretrain as pretrain
    from mtls_hf.training.projection import project as project
    from mtls_hf.training.teachers import TeacherSentences as TeacherSentences
    from mtls_hf.training.teachers import TeacherWords as TeacherWords

_HOMES = {
    "Imitation": "training.imitation",
    "MTLSConfig": "configuration_mtls",
    "MTLSError": "errors",
    "MTLSForSequenceClassification": "modeling_mtls",
    "MTLSForTokenClassification": "modeling_mtls",
    "MTLSModel": "modeling_mtls",
    "MTLSTokenizer": "tokenization_mtls",
    "Sentence": "text.sentence",
    "Tagger": "inference.tagging",
    "TeacherSentences": "training.teachers",
    "TeacherWords": "training.teachers",
    "adapt": "training.adaptation",
    "align": "parallel.aligning",
    "compute_metrics": "evaluation.scoring",
    "demo": "training.demonstration",
    "draw_words": "inference.preview",
    "evaluate": "evaluation.evaluating",
    "export": "inference.exporting",
    "field_settings": "training.for_trainer",
    "finetune": "training.finetuning",
    "inspect": "inference.inspection",
    "learn_splitter": "training.finetuning",
    "predict": "inference.prediction",
    "pretrain": "training.pretraining",
    "project": "training.projection",
    "read_labelled": "data.reading",
    "search": "parallel.searching",
    "suggest": "inference.suggestion",
    "tagging_metric": "evaluation.scoring",
    "training_examples": "training.for_trainer",
}
__all__ = list(_HOMES)
_REGISTERED_CODE = {*ENTRY_MODULES, "pipeline_mtls", "encode", "heads", "model"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*globals(), *__all__]


def _register(imported: ModuleType) -> None:
    """Where our own code is what imports `transformers`, that code must finish first. A later call then registers."""
    for name, module in list(sys.modules.items()):
        package, _, path = name.partition(".")
        is_needed = package == __name__ and path.partition(".")[0] in _REGISTERED_CODE
        if is_needed and module is not imported and getattr(module.__spec__, "_initializing", False):
            return
    import_module(f"{__name__}.auto_classes")


for _module in ("transformers", *(f"{__name__}.{entry}" for entry in ENTRY_MODULES)):
    register_post_import_hook(_register, _module)
