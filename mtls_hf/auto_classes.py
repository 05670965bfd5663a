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
from mtls_hf.model.settings import ModelSettings
from mtls_hf.modeling_mtls import MTLSForSequenceClassification, MTLSForTokenClassification, MTLSModel
from mtls_hf.pipeline_mtls import register_pipeline
from mtls_hf.tagger.quick_pipeline import MTLSTokenClassificationPipeline
from mtls_hf.tokenization_mtls import MTLSTokenizer

AutoConfig.register(MTLSConfig.model_type, MTLSConfig)
AutoModel.register(MTLSConfig, MTLSModel)
AutoModelForTokenClassification.register(MTLSConfig, MTLSForTokenClassification)
AutoModelForSequenceClassification.register(MTLSConfig, MTLSForSequenceClassification)
# Under the config's base class, so that it is found by its name. Only then does `transformers` prefer it to the code
# in a checkpoint, as it does for the model, which must not get a processor of another version.
AutoTokenizer.register(ModelSettings, MTLSTokenizer)
AutoProcessor.register(MTLSConfig, MTLSTokenizer)
register_pipeline(MTLSTokenClassificationPipeline)
