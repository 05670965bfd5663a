"""Makes the shared network an ordinary tagger of one language, in PyTorch."""

import copy
from collections.abc import Mapping, Sequence

import numpy as np
import torch
from torch import Tensor, nn

from mtls_hf.heads.kinds import head_settings
from mtls_hf.heads.networks import by_label
from mtls_hf.model.added_parts import backbone_weights
from mtls_hf.modeling_mtls import MTLSForTokenClassification, MTLSModel
from mtls_hf.multilingual.packs import Pack, Packs, shared_name
from mtls_hf.tokenization_mtls import MTLSTokenizer


def specialised(model: MTLSForTokenClassification, packs: Packs, pack: Pack) -> MTLSForTokenClassification:
    """A copy, which shares the backbone's weights."""
    own = copy.deepcopy(model, {id(weight): weight for weight in backbone_weights(model)})
    take_heads(own, packs, pack)
    take_inputs(own.mtls, pack)
    return own.eval()


def with_splitter(processor: MTLSTokenizer, pack: Pack) -> MTLSTokenizer:
    own = copy.copy(processor)
    own.splitter = pack.open_splitter(own.characters)
    return own


def take_inputs(model: MTLSModel, pack: Pack) -> None:
    weights = pack.input_weights(lambda name: model.get_parameter(name).detach().cpu().numpy(), vars(model.config))
    model.load_state_dict(as_tensors(weights), strict=False)


def take_heads(model: MTLSForTokenClassification, packs: Packs, pack: Pack) -> None:
    model.config.update(head_settings(pack.heads))
    model.build_heads()
    for head, network, layer in zip(pack.heads, model.head_networks, pack.layers, strict=False):
        fill_head(network.to(model.mtls.device), packs, shared_name(head), layer)


def fill_head(network: nn.Module, packs: Packs, name: str, last_layer: Sequence[np.ndarray]) -> None:
    """Its hidden layers are those of the shared head of that name."""
    network.load_state_dict(as_tensors(packs.head_weights(name, last_layer, by_label(network).rate_scale)))


def as_tensors(arrays: Mapping[str, np.ndarray]) -> dict[str, Tensor]:
    return {name: torch.as_tensor(values) for name, values in arrays.items()}
