"""What fine-tuning starts from, a backbone or a saved model, and the tagger that a plan makes of it."""

import copy
from abc import ABC, abstractmethod
from typing import Any

import torch
from accelerate import Accelerator
from torch import nn

from mtls_hf.backbones.choice import choose_backbone
from mtls_hf.backbones.loading import Backbone, BackboneLike, take_hub_options
from mtls_hf.backbones.trimming import TrimmedBackbone, open_backbone
from mtls_hf.configuration_mtls import MTLSConfig
from mtls_hf.encode.shared_settings import SHARED_SETTINGS
from mtls_hf.errors import MTLSError
from mtls_hf.evaluation.metrics import measure
from mtls_hf.files import PathLike
from mtls_hf.heads.base import Head
from mtls_hf.heads.kinds import head_settings
from mtls_hf.heads.tags import TagHead
from mtls_hf.model.scaled import reset_own_weights
from mtls_hf.modeling_mtls import MTLSForTokenClassification
from mtls_hf.presets import ABLATIONS, ADDED_CONTEXT, CONTEXT_FOR_TREES, TABLE_FOR_PAIRS
from mtls_hf.tagger.checkpoints import load_config, load_model, load_processor
from mtls_hf.tagger.tagging import Tagger
from mtls_hf.text.sentence import Sentence
from mtls_hf.tokenization_mtls import MTLSTokenizer
from mtls_hf.training.engine.run_folder import identify
from mtls_hf.training.engine.sampler import labelled_examples, sample_words
from mtls_hf.training.planning.head_choice import by_field
from mtls_hf.training.planning.plan import Options, Plan
from mtls_hf.training.reader.pretraining import ensure_pretrained_reader, read_text
from mtls_hf.training.tagger.calibration import set_temperatures

_TRIED_WORDS = 1000


class Start(ABC):
    """It keeps no weights until `build`."""

    config: MTLSConfig
    processor: MTLSTokenizer
    hub_options: dict[str, Any]

    @abstractmethod
    def identity(self) -> list[Any]:
        """What tells this start from others, for the run's fingerprint."""

    @abstractmethod
    def build(self, plan: Plan, options: Options, accelerator: Accelerator) -> Tagger: ...

    def _planned_config(self, plan: Plan) -> MTLSConfig:
        config = copy.deepcopy(self.config)
        config.keep_layers(plan.layers)
        config.max_word_pieces, config.skips_lone_spaces = plan.max_word_pieces, plan.skips_lone_spaces
        config.use_word_pairs = plan.use_word_pairs
        return config


class BackboneStart(Start):
    def __init__(
        self, backbone: BackboneLike | None, preset: str, text: PathLike | None, settings: dict[str, Any]
    ) -> None:
        self.settings = dict(settings)
        self.backbone = open_backbone(backbone, self.settings)
        self.hub_options = self.backbone.hub_options
        self.config = MTLSConfig.from_backbone(self.backbone, preset, **self.settings)
        self.processor = MTLSTokenizer.from_config(self.config, self.backbone)
        self.text = [] if self.config.freeze_backbone else read_text(text, self.config, self.processor)

    def identity(self) -> list[Any]:
        source = identify(self.backbone.path or None), self.hub_options.get("revision")
        return [source, self.config.preset, self.settings, self.text]

    def build(self, plan: Plan, options: Options, accelerator: Accelerator) -> Tagger:
        config, processor = self._planned_config(plan), self.processor
        planned = (ADDED_CONTEXT if plan.adds_context else {}) | (TABLE_FOR_PAIRS if plan.use_word_pairs else {})
        if plan.has_trees and config.preset == "frozen" and not plan.layers:
            planned |= CONTEXT_FOR_TREES
        chosen = ABLATIONS.get(config.ablation or "", {}) | self.settings
        config.update({name: value for name, value in planned.items() if name not in chosen})
        config.update(head_settings(plan.heads))
        if any(getattr(config, name) != getattr(self.config, name) for name in SHARED_SETTINGS):
            processor = MTLSTokenizer.from_config(config, self.backbone)
        model = MTLSForTokenClassification.from_backbone(self.backbone, ready_reader=False, config=config)
        if config.use_glyphs and config.use_pretraining:
            bounds = options.max_steps, options.batch_size
            may_train = plan.pretrains_reader or bool(self.text)
            ensure_pretrained_reader(model, self.backbone, processor, self.text, accelerator, *bounds, may_train)
        return Tagger(model, processor)


class ModelStart(Start):
    def __init__(self, model: PathLike, preset: str | None, text: PathLike | None, settings: dict[str, Any]) -> None:
        settings = dict(settings)
        self.path, self.hub_options = model, take_hub_options(settings)
        self.config = load_config(model, **self.hub_options)
        if (
            (text is not None and not self.config.freeze_backbone)
            or settings
            or preset not in (None, self.config.preset)
        ):
            raise MTLSError(
                "a saved model keeps its preset, settings and pre-training. To change them, give a backbone."
            )
        self.processor = load_processor(model, **self.hub_options)

    def identity(self) -> list[Any]:
        return [identify(self.path), self.hub_options.get("revision")]

    def build(self, plan: Plan, options: Options, accelerator: Accelerator) -> Tagger:
        """A new head keeps the rows of the labels that the old one had."""
        model = load_model(self.path, self._planned_config(plan), **self.hub_options).float()
        old_heads = self.config.all_heads if self.config.is_tagger else []
        old_networks = dict(zip(old_heads, model.head_networks, strict=False))
        model.config.update(head_settings(plan.heads))
        model.build_heads()
        for head, network in zip(plan.heads, model.head_networks, strict=True):
            reset_own_weights(network)
            if old := by_field(old_heads).get(head.name) if plan.columns else next(iter(old_heads), None):
                _carry_over(old, old_networks[old], head, network)
        if plan.skips_lone_spaces != self.config.skips_lone_spaces:
            self.processor = load_processor(self.path, {"skips_lone_spaces": True}, **self.hub_options)
        tagger = Tagger(model, self.processor)
        if plan.is_same_task:
            set_temperatures(tagger, [head.temperature for head in old_heads])
        return tagger

    def share_right(self, sentences: list[Sentence]) -> float:
        """Of a sample's tags, which tells whether the tagger knows their language."""
        sample = sample_words(labelled_examples(sentences), _TRIED_WORDS)
        tagger = Tagger(load_model(self.path, copy.deepcopy(self.config), **self.hub_options), self.processor)
        found = tagger.tag([sentence.words for sentence in sample])
        return measure(tagger.head, [sentence.tags for sentence in sample], found)["accuracy"]


@torch.no_grad()
def _carry_over(old_head: Head, old: nn.Module, head: Head, new: nn.Module) -> None:
    if type(old) is not type(new):
        return
    old_rows = {label: row for row, label in enumerate(old_head.labels)}
    rows = [row for row, label in enumerate(head.labels) if label in old_rows]
    for (name, weight), old_weight in zip(new.named_parameters(), old.parameters(), strict=True):
        if name.startswith("by_label.") or isinstance(head, TagHead):
            kept = old_weight.view(len(old_rows), -1)[[old_rows[head.labels[row]] for row in rows]]
            weight.view(len(head.labels), -1)[rows] = kept
        else:
            weight.copy_(old_weight)


def picked_start(
    sentences: list[list[str]], preset: str, text: PathLike | None, settings: dict[str, Any]
) -> tuple[BackboneStart, str]:
    """With the backbone that knows the training text, or with none, and the reason for that."""
    settings = dict(settings)
    hub_options = take_hub_options(settings)
    if preset == "fast":
        return BackboneStart(None, preset, text, settings), "No backbone is used, for speed."
    if preset != "frozen":
        raise MTLSError(f"the preset {preset} trains a backbone of your choice. Name one with --backbone.")
    choice, backbone = choose_backbone(sentences, **hub_options), None
    if choice.backbone:
        backbone = TrimmedBackbone(Backbone(choice.backbone, **hub_options), set(choice.scripts))
    return BackboneStart(backbone, preset, text, settings), choice.reason
