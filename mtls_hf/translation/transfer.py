"""Taggers that a backbone carries into other languages."""

from collections.abc import Set

from mtls_hf.backbones.catalogue import LABSE, XLM_R, look_up
from mtls_hf.backbones.loading import fetched
from mtls_hf.backbones.trimming import TrimmedBackbone
from mtls_hf.configuration_mtls import MTLSConfig
from mtls_hf.heads.kinds import head_settings
from mtls_hf.modeling_mtls import MTLSForTokenClassification
from mtls_hf.ready.shipped import ShippedModel
from mtls_hf.tagger.tagging import Tagger
from mtls_hf.tokenization_mtls import MTLSTokenizer

_KEPT_PARTS = "mtls.encoder.", "mtls.context.", "classifier."
_KEPT_SETTINGS = (
    "from_ready_model",
    "use_end_pieces",
    "word_width",
    "context_layers",
    "context_width",
    "context_rate_scale",
    "head_rate_scale",
)


def can_transfer(config: MTLSConfig) -> bool:
    return config.freeze_backbone and look_up(config.backbone_name) in (XLM_R, LABSE)


def ready_transfer_tagger(scripts: Set[str]) -> Tagger:
    return Tagger(*ShippedModel(fast=False).load_without_letters(TrimmedBackbone(fetched(LABSE, "--fast"), scripts)))


def transfer_tagger(source: Tagger, scripts: Set[str]) -> Tagger:
    """Its first head, with the pieces of these scripts and without its own language's letters."""
    old, weights = source.model.config, source.model.state_dict()
    settings = {name: getattr(old, name) for name in _KEPT_SETTINGS} | head_settings([old.head])
    backbone = TrimmedBackbone(fetched(look_up(old.backbone_name) or XLM_R, "--fast"), scripts)
    config = MTLSConfig.from_backbone(
        backbone, "frozen", old.num_hidden_layers, use_glyphs=False, use_spelling=False, **settings
    )
    config.architectures = [MTLSForTokenClassification.__name__]
    model = MTLSForTokenClassification.from_backbone(backbone, config=config)
    names = [name for name in model.state_dict() if name.startswith(_KEPT_PARTS) and name in weights]
    model.load_state_dict({name: weights[name] for name in names}, strict=False)
    return Tagger(model, MTLSTokenizer.from_config(config, backbone))
