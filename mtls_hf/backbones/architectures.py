"""The one place that knows how the backbones differ. To support another encoder, add its row."""

from collections.abc import Callable
from typing import Any, NamedTuple

from torch import Tensor


def _bert_pooling(backbone: Any, first: Tensor) -> Tensor:
    return backbone.pooler(first[:, None])


def _albert_pooling(backbone: Any, first: Tensor) -> Tensor:
    return backbone.pooler_activation(backbone.pooler(first))


class Architecture(NamedTuple):
    layer_class: str  # which must not be split between devices
    pooling: Callable[[Any, Tensor], Tensor] | None = None  # of the first position, if it has a pooler
    counts_from_padding: bool = False  # its first position is the padding id plus one
    head_dropouts: tuple[str, ...] = ("classifier_dropout", "hidden_dropout_prob")  # the first that is set holds
    layer_lists: tuple[str, ...] = ()  # settings that have an item for each layer


_BERT = Architecture("BertLayer", _bert_pooling)
_ROBERTA = _BERT._replace(layer_class="RobertaLayer", counts_from_padding=True)
ARCHITECTURES = {
    "albert": Architecture("AlbertLayerGroup", _albert_pooling, head_dropouts=("classifier_dropout_prob",)),
    "bert": _BERT,
    "camembert": _ROBERTA._replace(layer_class="CamembertLayer"),
    "deberta-v2": Architecture("DebertaV2Layer"),
    "distilbert": Architecture("TransformerBlock", head_dropouts=("dropout",)),
    "electra": Architecture("ElectraLayer"),
    "modernbert": Architecture("ModernBertEncoderLayer", layer_lists=("layer_types",)),
    "roberta": _ROBERTA,
    "xlm-roberta": _ROBERTA._replace(layer_class="XLMRobertaLayer"),
}
