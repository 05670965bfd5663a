"""Importing this registers MTLS with the Auto classes of `transformers`."""

from transformers import (
    AutoConfig,
    AutoModel,
    AutoModelForSequenceClassification,
    AutoModelForTokenClassification,
    AutoProcessor,
    AutoTokenizer,
)

from mtls_hf.configuration_mtls import MTLSConfig
from mtls_hf.modeling_mtls import MTLSForSequenceClassification, MTLSForTokenClassification, MTLSModel
from mtls_hf.tokenization_mtls import MTLSTokenizer

AutoConfig.register(MTLSConfig.model_type, MTLSConfig)
AutoModel.register(MTLSConfig, MTLSModel)
AutoModelForTokenClassification.register(MTLSConfig, MTLSForTokenClassification)
AutoModelForSequenceClassification.register(MTLSConfig, MTLSForSequenceClassification)
AutoTokenizer.register(MTLSConfig, MTLSTokenizer)
AutoProcessor.register(MTLSConfig, MTLSTokenizer)
