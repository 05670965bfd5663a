"""Lets an English BERT or RoBERTa read any writing system. Importing it registers MTLS with the Auto classes."""

from transformers import (
    AutoConfig,
    AutoModel,
    AutoModelForSequenceClassification,
    AutoModelForTokenClassification,
    AutoProcessor,
    AutoTokenizer,
)

from .configuration_mtls import MTLSConfig
from .data import Sentence, read_labelled
from .errors import MTLSError
from .evaluation import evaluate
from .inspection import inspect
from .modeling_mtls import MTLSForSequenceClassification, MTLSForTokenClassification, MTLSModel
from .prediction import predict
from .preview import draw_words
from .scoring import compute_metrics, tagging_metric
from .tagging import Tagger
from .tokenization_mtls import MTLSTokenizer
from .training.adaptation import adapt
from .training.demonstration import demo
from .training.finetuning import finetune, learn_splitter
from .training.imitation import Imitation
from .training.pretraining import pretrain
from .training.teachers import TeacherSentences, TeacherWords

__all__ = [
    "Imitation",
    "MTLSConfig",
    "MTLSError",
    "MTLSForSequenceClassification",
    "MTLSForTokenClassification",
    "MTLSModel",
    "MTLSTokenizer",
    "Sentence",
    "Tagger",
    "TeacherSentences",
    "TeacherWords",
    "adapt",
    "compute_metrics",
    "demo",
    "draw_words",
    "evaluate",
    "finetune",
    "inspect",
    "learn_splitter",
    "predict",
    "pretrain",
    "read_labelled",
    "tagging_metric",
]

AutoConfig.register(MTLSConfig.model_type, MTLSConfig)
AutoModel.register(MTLSConfig, MTLSModel)
AutoModelForTokenClassification.register(MTLSConfig, MTLSForTokenClassification)
AutoModelForSequenceClassification.register(MTLSConfig, MTLSForSequenceClassification)
AutoTokenizer.register(MTLSConfig, MTLSTokenizer)
AutoProcessor.register(MTLSConfig, MTLSTokenizer)
