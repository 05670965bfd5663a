"""Taggers that a backbone carries into other languages."""

from collections.abc import Sequence, Set

from mtls_hf.backbones.catalogue import LABSE, XLM_R, look_up
from mtls_hf.backbones.loading import fetched
from mtls_hf.backbones.trimming import TrimmedBackbone
from mtls_hf.configuration_mtls import MTLSConfig
from mtls_hf.heads.base import Head
from mtls_hf.heads.kinds import head_settings
from mtls_hf.modeling_mtls import MTLSForTokenClassification
from mtls_hf.ready.shipped import ShippedModel
from mtls_hf.tagger.saved_model import SavedModel
from mtls_hf.tagger.tagging import Tagger
from mtls_hf.tokenization_mtls import MTLSTokenizer

_KEPT_PARTS = "mtls.encoder.", "mtls.context."
_KEPT_SETTINGS = (
    "from_ready_model",
    "runs_in_int8",
    "use_end_pieces",
    "word_width",
    "context_layers",
    "context_width",
    "context_rate_scale",
    "head_rate_scale",
)


def transfer_tagger(
    saved: SavedModel | None, source: Tagger, heads: Sequence[Head], scripts: Set[str]
) -> Tagger | None:
    """The `source` with the fields of `heads`, the pieces of these `scripts`, and none of its own language's letters.

    It was opened from `saved`, or else it is the ready model. `None` if no multilingual backbone is frozen in it.
    """
    if saved is None:
        backbone = TrimmedBackbone(fetched(LABSE, "--fast"), scripts)
        return Tagger(*ShippedModel(fast=False).load_without_letters(backbone, heads))
    known = look_up(saved.config_values.get("backbone_name"))
    if known is None or known not in (XLM_R, LABSE) or not saved.config_values.get("freeze_backbone"):
        return None
    old, backbone = source.model, TrimmedBackbone(fetched(known, "--fast"), scripts)
    kept = [own for own in zip(source.heads, old.head_networks, strict=True) if own[0].name in (h.name for h in heads)]
    settings = {name: getattr(old.config, name) for name in _KEPT_SETTINGS} | head_settings([own[0] for own in kept])
    config = MTLSConfig.from_backbone(
        backbone, "frozen", old.config.num_hidden_layers, use_glyphs=False, use_spelling=False, **settings
    )
    config.architectures = [MTLSForTokenClassification.__name__]
    model = MTLSForTokenClassification.from_backbone(backbone, config=config)
    model.load_state_dict({k: v for k, v in old.state_dict().items() if k.startswith(_KEPT_PARTS)}, strict=False)
    for network, (_, trained) in zip(model.head_networks, kept, strict=True):
        network.load_state_dict(trained.state_dict())
    return Tagger(model, MTLSTokenizer.from_config(config, backbone))
