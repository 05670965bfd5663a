"""Makes the shared network an ordinary tagger of one language, in PyTorch."""

import copy
from collections.abc import Sequence

import numpy as np
import torch
from torch import nn

from mtls_hf.heads.kinds import head_settings
from mtls_hf.heads.networks import Networks, by_label, without_labels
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


@torch.no_grad()
def take_inputs(model: MTLSModel, pack: Pack) -> None:
    """The language's own rows join the spelling's table, and its vector the spelling's bias."""
    assert model.context is not None and model.context.spelling is not None
    table, spelling = model.context.spelling.table, model.context.spelling.project
    if pack.spelling:
        table.copy_(torch.from_numpy(pack.spelling.table(table.cpu().numpy(), model.context.spelling.rate_scale)))
    if not pack.reads_letters:
        for part in (spelling, model.context.glyphs, model.embeddings.reader.project):
            for weight in part.parameters():
                weight.zero_()
    spelling.bias.add_(spelling.bias.new_tensor(pack.vector) / spelling.rate_scale)


def take_heads(model: MTLSForTokenClassification, packs: Packs, pack: Pack) -> None:
    model.config.update(head_settings(pack.heads))
    model.build_heads()
    for head, network, layer in zip(pack.heads, model.head_networks, pack.layers, strict=False):
        fill_head(network.to(model.mtls.device), packs, shared_name(head), layer)


@torch.no_grad()
def fill_head(network: nn.Module, packs: Packs, name: str, last_layer: Sequence[np.ndarray]) -> None:
    """Its hidden layers are those of the shared head of that name."""
    _take_hidden_layers(name, network, packs)
    last = by_label(network)
    for weight, values in zip((last.weight, last.bias), last_layer, strict=True):
        weight.copy_(torch.from_numpy(values) / last.rate_scale)


def take_shared_heads(model: MTLSForTokenClassification, packs: Packs) -> None:
    """Each kind of head without its labels, for an export that all languages use."""
    networks = [without_labels(head.network(model.config)) for head in packs.shared_heads]
    for head, network in zip(packs.shared_heads, networks, strict=True):
        _take_hidden_layers(shared_name(head), network, packs)
    model.config.update(head_settings(packs.shared_heads))
    model.classifier, model.other_heads = networks[0], Networks(networks[1:])


def _take_hidden_layers(name: str, network: nn.Module, packs: Packs) -> None:
    weights = packs.weights.under(f"{name}.network.")
    network.load_state_dict({key: torch.from_numpy(values) for key, values in weights.items()}, strict=False)
