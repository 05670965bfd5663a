"""Tags and parses any writing system. Importing it registers MTLS with the Auto classes of `transformers`.

Names are imported on first use, and the registration waits for `transformers`, so that the command starts at once.
"""

import os
import sys
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING, Any

from wrapt import register_post_import_hook

from mtls_hf.remote_code import ENTRY_MODULES

# ONNX Runtime would otherwise leave a device ID in the home folder, and queue reports. It reads this on import.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

if TYPE_CHECKING:
    from mtls_hf.commands.adapt.adaptation import adapt as adapt
    from mtls_hf.commands.align import align as align
    from mtls_hf.commands.correct.correction import correct as correct
    from mtls_hf.commands.demo import demo as demo
    from mtls_hf.commands.evaluate import evaluate as evaluate
    from mtls_hf.commands.export import export as export
    from mtls_hf.commands.finetune import finetune as finetune
    from mtls_hf.commands.finetune import learn_splitter as learn_splitter
    from mtls_hf.commands.inspect.inspection import inspect as inspect
    from mtls_hf.commands.inspect.preview import draw_words as draw_words
    from mtls_hf.commands.predict.prediction import predict as predict
    from mtls_hf.commands.pretrain import pretrain as pretrain
    from mtls_hf.commands.project.labelling import project as project
    from mtls_hf.commands.ready import languages as languages
    from mtls_hf.commands.ready import ready_model as ready_model
    from mtls_hf.commands.search.searching import search as search
    from mtls_hf.commands.serve.serving import serve as serve
    from mtls_hf.commands.spacy_pipeline import to_spacy as to_spacy
    from mtls_hf.commands.suggest.suggestion import suggest as suggest
    from mtls_hf.configuration_mtls import MTLSConfig as MTLSConfig
    from mtls_hf.data.reading import read_labelled as read_labelled
    from mtls_hf.errors import MTLSError as MTLSError
    from mtls_hf.evaluation.metrics import compute_metrics as compute_metrics
    from mtls_hf.evaluation.metrics import tagging_metric as tagging_metric
    from mtls_hf.modeling_mtls import MTLSForSequenceClassification as MTLSForSequenceClassification
    from mtls_hf.modeling_mtls import MTLSForTokenClassification as MTLSForTokenClassification
    from mtls_hf.modeling_mtls import MTLSModel as MTLSModel
    from mtls_hf.tagger.tagging import Tagger as Tagger
    from mtls_hf.text.sentence import Sentence as Sentence
    from mtls_hf.tokenization_mtls import MTLSTokenizer as MTLSTokenizer
    from mtls_hf.training.reader.imitation import Imitation as Imitation
    from mtls_hf.training.reader.teachers import TeacherSentences as TeacherSentences
    from mtls_hf.training.reader.teachers import TeacherWords as TeacherWords
    from mtls_hf.training.tagger.for_trainer import field_settings as field_settings
    from mtls_hf.training.tagger.for_trainer import training_examples as training_examples

_HOMES = {
    "Imitation": "training.reader.imitation",
    "MTLSConfig": "configuration_mtls",
    "MTLSError": "errors",
    "MTLSForSequenceClassification": "modeling_mtls",
    "MTLSForTokenClassification": "modeling_mtls",
    "MTLSModel": "modeling_mtls",
    "MTLSTokenizer": "tokenization_mtls",
    "Sentence": "text.sentence",
    "Tagger": "tagger.tagging",
    "TeacherSentences": "training.reader.teachers",
    "TeacherWords": "training.reader.teachers",
    "adapt": "commands.adapt.adaptation",
    "align": "commands.align",
    "compute_metrics": "evaluation.metrics",
    "correct": "commands.correct.correction",
    "demo": "commands.demo",
    "draw_words": "commands.inspect.preview",
    "evaluate": "commands.evaluate",
    "export": "commands.export",
    "field_settings": "training.tagger.for_trainer",
    "finetune": "commands.finetune",
    "inspect": "commands.inspect.inspection",
    "languages": "commands.ready",
    "learn_splitter": "commands.finetune",
    "predict": "commands.predict.prediction",
    "pretrain": "commands.pretrain",
    "project": "commands.project.labelling",
    "read_labelled": "data.reading",
    "ready_model": "commands.ready",
    "search": "commands.search.searching",
    "serve": "commands.serve.serving",
    "suggest": "commands.suggest.suggestion",
    "tagging_metric": "evaluation.metrics",
    "to_spacy": "commands.spacy_pipeline",
    "training_examples": "training.tagger.for_trainer",
}
__all__ = list(_HOMES)
_REGISTERED_CODE = {*ENTRY_MODULES, "pipeline_mtls", "pretrained_mtls", "encode", "heads", "model", "backbones"}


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
