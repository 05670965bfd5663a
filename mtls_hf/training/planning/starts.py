"""What fine-tuning starts from, a backbone or a saved model: it makes the plan, and the tagger to carry that out on."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from accelerate import Accelerator

from mtls_hf.backbones.catalogue import LABSE, XLM_R, bears_int8, look_up
from mtls_hf.backbones.choice import FOR_SPEED, OFFLINE, TRIED_WORDS, Choice, choose_backbone
from mtls_hf.backbones.loading import BackboneLike, fetched, quiet_loading, take_hub_options
from mtls_hf.backbones.scripts import usual_scripts
from mtls_hf.backbones.trimming import open_backbone, trimmed_for
from mtls_hf.configuration_mtls import MTLSConfig
from mtls_hf.encode.shared_settings import SHARED_SETTINGS
from mtls_hf.errors import MTLSError
from mtls_hf.heads.kinds import head_settings
from mtls_hf.modeling_mtls import MTLSForTokenClassification
from mtls_hf.presets import ABLATIONS, preset_name
from mtls_hf.ready.shipped import TRAINING_DATA, ShippedModel
from mtls_hf.tagger.choosing import LEAST_CONFIDENCE, guessing_confidence
from mtls_hf.tagger.saved_model import SavedModel
from mtls_hf.tagger.tagging import Tagger
from mtls_hf.text.sentence import Sentence
from mtls_hf.tokenization_mtls import MTLSTokenizer
from mtls_hf.training.corpus.material import Material
from mtls_hf.training.engine.run_folder import identify
from mtls_hf.training.engine.sampler import labelled_examples, sample_words
from mtls_hf.training.planning.correcting import plan_corrections
from mtls_hf.training.planning.frozen import FrozenPlanner
from mtls_hf.training.planning.plan import Options, Plan
from mtls_hf.training.planning.tuned import TunedPlanner
from mtls_hf.training.planning.vocabulary_growth import restore_scripts
from mtls_hf.training.publish.model_card import earlier_training
from mtls_hf.training.reader.pretraining import ensure_pretrained_reader, read_text

_GUESSED_WORDS = 500


class Start(ABC):
    config: MTLSConfig
    processor: MTLSTokenizer
    identity: list[Any]  # what tells it from other starts
    earlier: Sequence[dict[str, Any]] = ()  # the data that it has learned from

    def __init__(self, material: Material, options: Options) -> None:
        self.material, self.options = material, options

    def plan(self, device: str) -> Plan:
        planner = FrozenPlanner if self.config.freeze_backbone else TunedPlanner
        return planner(self.config, self.processor.word_tokenizer, self.material, self.options, device).plan()

    @abstractmethod
    def build(self, plan: Plan, accelerator: Accelerator) -> Tagger:
        """One that is trained already still has its own heads."""

    def _planned_config(self, plan: Plan) -> MTLSConfig:
        config = copy.deepcopy(self.config)
        config.keep_layers(plan.layers)
        chosen = {
            *ABLATIONS.get(config.ablation or "", ()),
            *(k for k, v in self.options.settings.items() if v is not None),
        }
        config.update({name: value for name, value in plan.settings.items() if name not in chosen})
        return config


class BackboneStart(Start):
    def __init__(self, backbone: BackboneLike | None, preset: str, material: Material, options: Options) -> None:
        super().__init__(material, options)
        settings = dict(options.settings)
        self.backbone = open_backbone(backbone, settings)
        self.config = MTLSConfig.from_backbone(self.backbone, preset, **settings)
        if self.config.freeze_backbone and self.config.use_spelling:  # which ties the model to its own language
            self.backbone = trimmed_for(self.backbone, material.all_words())
            self.config = MTLSConfig.from_backbone(self.backbone, preset, **settings)
        self.processor = MTLSTokenizer.from_config(self.config, self.backbone)
        self.text = [] if self.config.freeze_backbone else read_text(material.text, self.config, self.processor)
        source = identify(self.backbone.path or None), self.backbone.hub_options.get("revision")
        self.identity = [source, self.config.preset, settings, self.text]

    def build(self, plan: Plan, accelerator: Accelerator) -> Tagger:
        config, processor = self._planned_config(plan), self.processor
        config.update(head_settings(plan.heads))
        if "runs_in_int8" not in self.options.settings:
            is_tried = bears_int8(config.backbone_name) or not config.num_hidden_layers
            config.runs_in_int8 = config.freeze_backbone and is_tried
        if any(getattr(config, name) != getattr(self.config, name) for name in SHARED_SETTINGS):
            processor = MTLSTokenizer.from_config(config, self.backbone)
        model = MTLSForTokenClassification.from_backbone(self.backbone, ready_reader=False, config=config)
        if config.use_glyphs and config.use_pretraining:
            bounds, may_train = (
                (self.options.max_steps, self.options.batch_size),
                plan.pretrains_reader or bool(self.text),
            )
            ensure_pretrained_reader(model, self.backbone, processor, self.text, accelerator, bounds, may_train)
        if plan.head_start:
            words = dict.fromkeys(word for one in (*self.material.train, *self.material.invented) for word in one.words)
            plan.head_start.fill(model, processor.word_tokenizer.spelling(words))
        return Tagger(model, processor)


def choose_for(train: list[Sentence], has_classes: bool = True, compares: bool = False, **hub_options: Any) -> Choice:
    """The backbone for these sentences' tags. Without enough classes to test one, the ready model tries it."""
    sample, candidates = sample_words(labelled_examples(train), TRIED_WORDS), [LABSE, XLM_R][: 1 + compares]
    labels = [one.tags for one in sample if has_classes]
    choice = choose_backbone([one.words for one in sample], labels, candidates, **hub_options)
    if not choice.backbone or choice.opened or look_up(choice.backbone.name) != LABSE:
        return choice
    whole = fetched(LABSE, OFFLINE, **hub_options)
    shipped = ShippedModel(fast=False, **hub_options)
    sure = guessing_confidence(shipped, [one.words for one in sample_words(sample, _GUESSED_WORDS)])
    test = f"there are too few labels to test it on, but with it the ready model is {sure:.0%} sure of your words"
    if sure < LEAST_CONFIDENCE:
        return Choice(None, f"No backbone is used, since {LABSE.title} knows too little of this language: {test}.")
    return Choice(LABSE, f"{LABSE.title} is used, frozen, since it seems to know this language: {test}.", whole)


def picked_start(preset: str, material: Material, options: Options) -> BackboneStart:
    """With a backbone that helps with the training data, or with none. The reason joins the material's remarks."""
    backbone, reason = None, FOR_SPEED
    if preset not in ("frozen", "fast"):
        raise MTLSError(f"the preset {preset} trains a backbone of your choice. Name one with --backbone.")
    if not material.train:
        reason = "No backbone is used, since no sentence is labelled."
        if not material.text:  # a list has no real neighbours, so a context would only learn noise from it
            options = replace(options, settings={"context_layers": 0, **options.settings})
    elif preset == "frozen":
        hub_options = take_hub_options(dict(options.settings))
        choice = choose_for(material.train, material.heads[0].writes_labels, options.compare_backbones, **hub_options)
        if choice.backbone:
            whole = choice.opened or fetched(choice.backbone, OFFLINE, **hub_options)
            backbone = trimmed_for(whole, material.all_words())
        reason = choice.reason
    material.remarks.insert(0, reason)
    return BackboneStart(backbone, preset, material, options)


def student_start(has_backbone: bool, material: Material, options: Options) -> BackboneStart:
    """Over LaBSE, or small."""
    if has_backbone:
        return BackboneStart(fetched(LABSE, "--fast"), "frozen", material, options)
    return BackboneStart(None, "fast", material, options)


class TaggerStart(Start):
    """One that is open already."""

    def __init__(self, tagger: Tagger, material: Material, options: Options) -> None:
        super().__init__(material, options)
        self._tagger, self.config, self.processor = tagger, tagger.model.config, tagger.processor

    def build(self, plan: Plan, accelerator: Accelerator) -> Tagger:
        return self._tagger


class ModelStart(Start):
    def __init__(self, saved: SavedModel, preset: str | None, material: Material, options: Options) -> None:
        super().__init__(material, options)
        config, hub_options = saved.config, take_hub_options(settings := dict(options.settings))
        if (
            (material.text and not config.freeze_backbone)
            or settings
            or preset_name(preset or config.preset) != config.preset
        ):
            raise MTLSError(
                "a saved model keeps its preset, settings and pre-training. To change them, give a backbone."
            )
        self.saved, self.model, self.earlier = saved, saved.load_model().float(), earlier_training(saved)
        self.processor = restore_scripts(self.model, saved.processor, material.all_words(), **hub_options)
        self.config, self.identity = self.model.config, [identify(saved.path), hub_options.get("revision")]
        scripts = usual_scripts(material.all_words())
        known = sum(scripts[script] for script in self.processor.word_tokenizer.known_scripts)
        if config.freeze_backbone and config.num_hidden_layers and 2 * known < scripts.total():
            material.remarks.append(
                "The backbone lacks this script, so it is of no help. It would run faster without --model."
            )

    def plan(self, device: str) -> Plan:
        is_start = self.saved.packs or self.config.origin
        if not self.config.is_tagger or is_start or not self.material.is_gold:  # then they are no corrections
            return super().plan(device)
        tagger = Tagger(self.model, self.processor)
        words = sum(data["words"] for data in self.earlier if data["name"] != TRAINING_DATA)
        return plan_corrections(tagger, self.material, self.options, words) or super().plan(device)

    def build(self, plan: Plan, accelerator: Accelerator) -> Tagger:
        config, model, processor = self._planned_config(plan), self.model, self.processor
        if config.skips_lone_spaces != self.config.skips_lone_spaces:
            processor = self.saved.load_processor(skips_lone_spaces=True)
        if plan.layers != self.config.num_hidden_layers:
            with quiet_loading():  # not from the files, which lack the pieces of any restored script
                model = self.model = MTLSForTokenClassification.from_pretrained(
                    None, config=config, state_dict=model.state_dict(), dtype="float32"
                )
            processor.splitter = replace(processor.splitter, deciders={})  # they read the states of other layers
        model.config.update(plan.settings)
        return Tagger(model, processor)
