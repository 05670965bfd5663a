"""The English part-of-speech tagger that is shipped, and taggers that a backbone carries into other languages."""

from collections.abc import Set
from pathlib import Path
from typing import Any

from safetensors.torch import load_file
from torch import Tensor

from mtls_hf.backbones.catalogue import LABSE, XLM_R, look_up
from mtls_hf.backbones.loading import Backbone
from mtls_hf.backbones.trimming import NoBackbone, TrimmedBackbone
from mtls_hf.configuration_mtls import MTLSConfig
from mtls_hf.heads.kinds import head_settings
from mtls_hf.modeling_mtls import MTLSForTokenClassification
from mtls_hf.split.splitter import Splitter
from mtls_hf.tagger.tagging import Tagger
from mtls_hf.tokenization_mtls import MTLSTokenizer

ENGLISH = Path(__file__).parent.parent / "english"
TAGGER, TRANSFER = ENGLISH / "tagger", ENGLISH / "transfer"
_KEPT_PARTS = "mtls.encoder.", "mtls.context.", "classifier."
_KEPT_SETTINGS = (
    *("use_end_pieces", "word_width", "context_layers", "context_width", "context_rate_scale", "head_rate_scale"),
    *("spelling_rows", "spelling_width", "spelling_rate_scale"),
)


def english_tagger() -> Tagger:
    config = MTLSConfig.from_pretrained(TAGGER)
    tagger = _rebuilt(config, load_file(TAGGER / "weights.safetensors"), NoBackbone(), use_spelling=True)
    tagger.processor.splitter = Splitter.from_json(
        (TAGGER / "splitter.json").read_text("utf-8"), tagger.processor.characters
    )
    return tagger


def can_transfer(config: MTLSConfig) -> bool:
    return config.freeze_backbone and look_up(config.backbone_name) in (XLM_R, LABSE)


def transfer_tagger(source: Tagger | None, scripts: Set[str]) -> Tagger:
    """`source`, or else the shipped tagger, with the pieces of these scripts and without its English spelling."""
    if source is None:
        config, weights = MTLSConfig.from_pretrained(TRANSFER), load_file(TRANSFER / "weights.safetensors")
    else:
        config, weights = source.model.config, source.model.state_dict()
    whole = Backbone.pinned(look_up(config.backbone_name) or XLM_R)
    return _rebuilt(config, weights, TrimmedBackbone(whole, scripts), use_spelling=False)


def _rebuilt(old: MTLSConfig, weights: dict[str, Tensor], backbone: Backbone, use_spelling: bool) -> Tagger:
    """With the context and the first head of `old`, and its layers if the `weights` have them."""
    settings: dict[str, Any] = {name: getattr(old, name) for name in _KEPT_SETTINGS} | head_settings([old.head])
    settings["hides_private_words"] = old.hides_private_words or not use_spelling
    config = MTLSConfig.from_backbone(
        backbone, "frozen", old.num_hidden_layers, use_glyphs=False, use_spelling=use_spelling, **settings
    )
    config.architectures = old.architectures
    model = MTLSForTokenClassification.from_backbone(backbone, config=config)
    names = [name for name in model.state_dict() if name.startswith(_KEPT_PARTS) and name in weights]
    model.load_state_dict({name: weights[name] for name in names}, strict=False)
    return Tagger(model, MTLSTokenizer.from_config(config, backbone))
