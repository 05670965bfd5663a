"""Smaller backbones: none at all, or a multilingual one with only the pieces that a text needs."""

import json
from collections import Counter
from collections.abc import Iterable, Sequence, Set
from functools import cached_property
from typing import Any

import torch
from tokenizers import Tokenizer, models
from transformers import AutoModel, BertConfig, BertTokenizer, PreTrainedConfig, PreTrainedModel, TokenizersBackend

from mtls_hf.backbones.loading import Backbone, BackboneLike
from mtls_hf.backbones.scripts import usual_scripts
from mtls_hf.render.font_archive import bundled_fonts

_LARGE_VOCABULARY = 100_000  # pieces. One language takes a third of that
_MOST_PIECES_IN_HALF = 200_000  # 300 MB
_ROWS_AT_A_TIME = 128
_STRAY_PIECES = 50  # fewer cannot spell a script


class NoBackbone(Backbone):
    """An empty BERT, with no layers and only special tokens, so that a model without a backbone has the same shape."""

    def __init__(self) -> None:
        self.path, self.hub_options = "", {}

    @property
    def name_on_hub(self) -> None:
        return None

    def load_config(self) -> PreTrainedConfig:
        sizes = {"hidden_size": 2, "intermediate_size": 2, "num_attention_heads": 1, "num_hidden_layers": 0}
        return BertConfig(vocab_size=len(self.tokenizer), **sizes)

    @cached_property
    def tokenizer(self) -> Any:
        return BertTokenizer()

    def load_model(self) -> PreTrainedModel:
        return AutoModel.from_config(self.load_config())


class TrimmedBackbone(Backbone):
    """Without the pieces of other scripts. The words of the scripts that stay are split as before."""

    def __init__(self, whole: Backbone, scripts: Set[str]) -> None:
        super().__init__(whole.path, **whole.hub_options)
        kept, dropped, letter_scripts = {}, Counter[str](), bundled_fonts().characters.letter_scripts
        special = set(whole.tokenizer.all_special_tokens)
        for piece, score in scored_pieces(whole.tokenizer).items():
            is_latin = piece.isascii() and "Latn" in scripts  # as half of them are
            if not is_latin and piece not in special and (others := letter_scripts(piece) - scripts):
                dropped.update(others)
            else:
                kept[piece] = score
        self.tokenizer = with_pieces(whole.tokenizer, kept)
        self.known_scripts = whole.known_scripts and whole.known_scripts.intersection(scripts)
        ids = self.tokenizer.get_vocab()
        self._rows = whole.tokenizer.convert_tokens_to_ids(sorted(ids, key=ids.get))
        self._dropped_scripts = sorted(script for script, count in dropped.items() if count >= _STRAY_PIECES)

    def load_config(self) -> PreTrainedConfig:
        config = super().load_config()
        for name, piece_id in vars(config).items():
            if name.endswith("_token_id"):
                setattr(config, name, self._rows.index(piece_id) if piece_id in self._rows else None)
        config.update({"vocab_size": len(self._rows), "dropped_scripts": self._dropped_scripts})
        return config

    def load_model(self) -> PreTrainedModel:
        """Rounded, so that it is then saved in fewer bits without loss."""
        model = super().load_model()
        table = model.get_input_embeddings().weight
        for weight in {*model.parameters()} - {table}:
            weight.data = weight.data.half().float()
        table.data = rounded_rows(table.data, self._rows, len(self._rows))
        return model


def rounded_rows(table: torch.Tensor, rows: list[int], pieces: int) -> torch.Tensor:
    """For a vocabulary of so many `pieces`. A large one has 8 bits a number, which changes a vector by about 3 %."""
    round_part = in_8_bits if pieces > _MOST_PIECES_IN_HALF else torch.Tensor.half
    rounded = table.new_empty(len(rows), table.shape[1])
    for part, own in zip(rounded.split(_ROWS_AT_A_TIME), torch.tensor(rows).long().split(_ROWS_AT_A_TIME), strict=True):
        part.copy_(round_part(table.index_select(0, own)))
    return rounded


def in_8_bits(values: torch.Tensor) -> torch.Tensor:
    """The nearest of `float8_e4m3fn`, still in 32 bits. PyTorch's own conversion takes many times as long."""
    powers = (values.view(torch.int32) & 0x7F800000).view(torch.float32).clamp_(min=2**-6)
    large = powers.mul_(1.5 * 2**20)  # in a sum with which only three bits after the point are left
    return (values + large).sub_(large)


def trimmed_for(backbone: Backbone, sentences: Iterable[Sequence[str]]) -> Backbone:
    return trimmed_to(backbone, usual_scripts(sentences))


def trimmed_to(backbone: Backbone, scripts: Iterable[str]) -> Backbone:
    """A small vocabulary stays whole, as does BPE, whose pieces build on others."""
    tokenizer = backbone.tokenizer
    can_trim = isinstance(tokenizer.backend_tokenizer.model, (models.Unigram, models.WordPiece))
    if isinstance(backbone, TrimmedBackbone) or not can_trim or tokenizer.vocab_size < _LARGE_VOCABULARY:
        return backbone
    return TrimmedBackbone(backbone, {"Latn", *scripts})


def scored_pieces(tokenizer: Any) -> dict[str, float]:
    """In order, without tokens that were added later. WordPiece has no scores, and gives each piece's id."""
    return dict(json.loads(tokenizer.backend_tokenizer.to_str())["model"]["vocab"])


def with_pieces(tokenizer: Any, pieces: dict[str, float]) -> Any:
    """A Unigram or WordPiece tokenizer like this one, but with these `scored_pieces`."""
    parts = json.loads(tokenizer.backend_tokenizer.to_str())
    ids = {piece: index for index, piece in enumerate(pieces)}
    if parts["model"]["type"] == "Unigram":
        parts["model"].update(vocab=list(pieces.items()), unk_id=ids[tokenizer.unk_token])
    else:
        parts["model"].update(vocab=ids.copy())
    for token in parts["added_tokens"]:
        token["id"] = ids.setdefault(token["content"], len(ids))
    framing = parts["post_processor"] or {}
    for token in framing.get("special_tokens", {}).values():  # a template's
        token["ids"] = [ids[piece] for piece in token["tokens"]]
    for role in framing.keys() & {"cls", "sep"}:  # BERT's and RoBERTa's own
        framing[role][1] = ids[framing[role][0]]
    return TokenizersBackend(
        tokenizer_object=Tokenizer.from_str(json.dumps(parts)),
        model_input_names=tokenizer.model_input_names,
        **tokenizer.special_tokens_map,
    )


def open_backbone(backbone: BackboneLike | None, settings: dict[str, Any]) -> Backbone:
    """It takes the Hub's options out of `settings`."""
    return Backbone.of(NoBackbone() if backbone is None else backbone, settings)
