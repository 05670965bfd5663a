"""Every choice of a `finetune` run, as a pure function of the data, the options and the hardware."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Any

from mtls_hf.configuration_mtls import MTLSConfig
from mtls_hf.data.detect.names import LabelColumn, listed
from mtls_hf.data.field_values import find_fields
from mtls_hf.encode.windows import count_positions
from mtls_hf.encode.words import WordTokenizer
from mtls_hf.errors import MTLSError
from mtls_hf.heads.base import Head
from mtls_hf.heads.entities import EntityHead
from mtls_hf.heads.kinds import head_records
from mtls_hf.heads.tags import TagHead
from mtls_hf.heads.trees import TreeHead
from mtls_hf.text.fields import Field
from mtls_hf.text.sentence import Sentence
from mtls_hf.training.corpus.disguise import needs_disguises
from mtls_hf.training.engine.sampler import hold_back, labelled_examples
from mtls_hf.training.planning.budgets import (
    correction_recipe,
    frozen_recipe,
    position_budget,
    tuned_recipe,
    words_to_hold_back,
    words_to_join_late,
)
from mtls_hf.training.planning.head_choice import choose_heads, choose_tag_head
from mtls_hf.training.planning.recipes import Method, Recipe, is_large_device, method_for

FEW_LAYERS = 4
FROZEN_LAYERS = 8  # the upper ones are made for guessing hidden words, and tell less of a word's grammar
_FROZEN_WORK = 12_000_000  # positions times layers, which two cores run in about 12 minutes
_LARGEST_SPLIT_SHARE = 2 / 3
_DRAWN_SHARE_FOR_PRETRAINING = 0.05


@dataclass(frozen=True)
class Options:
    """What the user has chosen. `None` leaves it to the plan."""

    layers: int | None = None
    max_word_pieces: int | None = None
    skips_lone_spaces: bool | None = None
    strict_entities: bool | None = None
    use_word_pairs: bool | None = None
    context_layers: int | None = None
    label_column: LabelColumn = None
    fields: tuple[str, ...] = ()  # which the sentences have from `only_fields`
    max_steps: int | None = None
    epochs: float | None = None
    batch_size: int | None = None
    learning_rate: float | None = None
    has_dev: bool = False
    has_text: bool = False
    may_correct: bool = False  # the sentences are few, and the tagger to go on from gets most of them right
    disguise: bool = True
    seed: int = 0

    def __post_init__(self) -> None:
        names = ("layers", "max_word_pieces", "max_steps", "epochs", "batch_size", "learning_rate")
        check_counts(**{name: getattr(self, name) for name in names})


@dataclass(frozen=True)
class Plan:
    heads: list[Head]
    columns: list[str]  # the keys of `Sentence.fields` that are learned, beside the tags
    use_word_pairs: bool
    max_word_pieces: int
    skips_lone_spaces: bool
    layers: int
    is_frozen: bool
    adds_context: bool  # to a backbone that is trained
    spelling_steps: int  # in which that context learns alone at first
    spelling_batch_size: int
    pretrains_reader: bool  # if none is ready
    held_back_words: int  # to judge checkpoints by, where there is no dev data
    late_words: int  # to calibrate by, where there are no such words either
    is_same_task: bool  # as that of the tagger that it goes on from
    new_labels: list[list[str]]  # of each of its heads
    is_correction: bool
    steps: int
    epochs: float
    ends_when_converged: bool
    batch_size: int
    learning_rate: float
    speed_up: float  # of the new weights of the paper's reader and its heads
    disguised_copies: bool
    learns_from_text: bool
    seed: int
    reasons: list[str]  # for the choices that a user would not expect, each with the option that overrules it

    @property
    def field(self) -> Field:
        return self.heads[0].field

    @property
    def labels(self) -> list[str]:
        return list(self.heads[0].labels)

    @property
    def strict_entities(self) -> bool:
        return isinstance(self.heads[0], EntityHead) and self.heads[0].is_strict

    @property
    def has_trees(self) -> bool:
        return "head" in self.columns

    def describe(self) -> str:
        network = f"{self.layers} layers"
        if self.is_frozen:
            network = "the reader and the context" + f" over {self.layers} frozen layers" * bool(self.layers)
        first = [f"Training the context on spelling alone for {self.spelling_steps:,} steps."] * bool(
            self.spelling_steps
        )
        budget = (
            f"Training {network} for {'up to ' * self.ends_when_converged}{self.steps:,} steps of {self.batch_size} "
            f"sentences, {self.epochs:.1f} epochs, at a learning rate of {self.learning_rate:g}."
        )
        if self.is_correction:
            budget = (
                f"Correcting the tagger by the least change, in up to {self.steps:,} steps. "
                "--epochs trains all of it on these sentences instead, which can make it forget."
            )
        return "\n".join([*map(_task, self.heads), *self.reasons, *first, budget])

    def as_dict(self) -> dict[str, Any]:
        first = {"field": self.field._asdict(), "labels": self.labels, "strict_entities": self.strict_entities}
        return vars(self) | first | {"heads": head_records(self.heads)}


def _task(head: Head) -> str:
    if not isinstance(head, TagHead):
        kind = "relations" if isinstance(head, TreeHead) else "edit rules"
        return f"Learning the field {head.name!r}, with {len(head.labels):,} {kind}."
    kind = "entity tags" if head.field.is_entities else "labels"
    return f"Learning the field {head.field.name!r}, with {len(head.labels)} {kind}: {listed(head.labels)}."


def check_counts(**counts: float | None) -> None:
    for name, count in counts.items():
        if count is not None and not 0 < count < math.inf:
            raise MTLSError(f"{name} must be a number above 0, not {count}.")


def make_plan(
    config: MTLSConfig,
    tokenizer: WordTokenizer,
    real: list[Sentence],
    options: Options,
    device: str,
    invented: Sequence[Sentence] = (),
) -> Plan:
    """`config` and `tokenizer` are those of the backbone or model to start from. `device` is a type, such as `cpu`.

    The `invented` sentences, from a word list, are trained on with the `real` ones but never judge the model.
    """
    method, train = method_for(config, device), [*real, *invented]
    reasons: list[str] = []
    is_new = not config.architectures  # straight from a backbone
    pretrains = is_new and config.use_glyphs and config.use_pretraining
    heads = _choose_heads(config, train, options, reasons)
    columns = [column for head in heads for column in head.columns] if options.fields else []
    has_entities, has_trees = any(head.field.is_entities for head in heads), "head" in columns
    is_same_task, new_labels = _compare_heads(config, heads)
    is_correction = is_same_task and options.may_correct

    is_own_language = needs_disguises(tokenizer, train)
    if config.use_glyphs and not (config.freeze_backbone or config.is_tagger):
        tokenizer = _choose_pieces(tokenizer, train, options, is_new and not has_entities, reasons)

    is_left_to_plan = not (options.max_steps or options.epochs)
    ends_when_converged = config.freeze_backbone and is_left_to_plan and not is_correction
    held_back_words = words_to_hold_back(real) if ends_when_converged and is_new and not options.has_dev else 0
    examples, held_back = hold_back(labelled_examples(real, columns), held_back_words)
    examples += invented
    if held_back:
        reasons.append(f"{len(held_back)} sentences are held back to judge by. --dev or --epochs trains on all.")

    positions = count_positions(tokenizer, (example.words for example in examples), config.position_limit)
    drawn_share = fmean(not tokenizer.is_covered(word) for sentence in train for word in sentence.words)
    layers = _choose_layers(config, options, drawn_share, positions, device, reasons)
    may_add = is_new and config.preset == "tuned" and not config.has_context and options.context_layers is None
    if adds_context := may_add and not is_own_language and _is_foreign(tokenizer, drawn_share):
        reasons.append("The backbone does not know this text, so it gets a small context. --no-context leaves it out.")
    has_spelling = config.use_spelling or (adds_context and config.ablation != "no-spelling")
    spelling_steps, spelling_batch_size = (
        _spelling_stage(method, examples, options, has_trees) if adds_context and has_spelling else (0, 0)
    )
    if is_correction:
        usual = correction_recipe(examples, config.use_spelling)
    elif config.freeze_backbone:
        usual = frozen_recipe(method, examples, options.batch_size, config.is_tagger, has_trees)
    else:
        budget = position_budget(device, has_entities and layers <= FEW_LAYERS, bool(spelling_steps))
        usual = tuned_recipe(method, examples, options.batch_size, budget / positions)
    epoch, steps = math.ceil(len(examples) / usual.batch_size), _bounded_steps(usual, len(examples), options)
    if steps < epoch and spelling_steps * spelling_batch_size < len(examples):
        reasons.append(
            "The run is less than one epoch, so some sentences are never seen. --epochs 1 would use them all."
        )

    if disguises := options.disguise and not (config.freeze_backbone or columns or is_correction) and is_own_language:
        reasons.append("Disguised copies let the tagger guess in other languages too. --no-disguise leaves them out.")
    wants_pairs = is_new and has_entities and options.use_word_pairs is None  # parts of speech gain nothing
    return Plan(
        heads=heads,
        columns=columns,
        use_word_pairs=config.use_word_pairs or (wants_pairs and has_spelling),
        max_word_pieces=tokenizer.max_word_pieces,
        skips_lone_spaces=tokenizer.skips_lone_spaces,
        layers=layers,
        is_frozen=config.freeze_backbone,
        adds_context=adds_context,
        spelling_steps=spelling_steps,
        spelling_batch_size=spelling_batch_size,
        pretrains_reader=pretrains and (disguises or drawn_share > _DRAWN_SHARE_FOR_PRETRAINING),
        held_back_words=held_back_words,
        late_words=0
        if options.has_dev or held_back or is_correction or steps < 2 * epoch
        else words_to_join_late(real),
        is_same_task=is_same_task,
        new_labels=new_labels,
        is_correction=is_correction,
        steps=steps,
        epochs=round(steps / epoch, 2),
        ends_when_converged=ends_when_converged and (options.has_dev or bool(held_back)),
        batch_size=usual.batch_size,
        learning_rate=options.learning_rate or usual.learning_rate,
        speed_up=method.speed_up,
        disguised_copies=disguises,
        learns_from_text=options.has_text and config.freeze_backbone and isinstance(heads[0], TagHead),
        seed=options.seed,
        reasons=reasons,
    )


def _compare_heads(config: MTLSConfig, heads: list[Head]) -> tuple[bool, list[list[str]]]:
    """Whether they are those of the tagger to go on from, with all of its labels, and the labels that they add."""
    old = config.all_heads if config.is_tagger else []
    pairs = list(zip(old, heads, strict=False))
    is_same = len(old) == len(heads) and all(a.name == b.name and {*a.labels} <= {*b.labels} for a, b in pairs)
    return is_same, [sorted({*b.labels} - {*a.labels}) for a, b in pairs]


def _spelling_stage(method: Method, examples: list[Sentence], options: Options, has_trees: bool) -> tuple[int, int]:
    """Its steps and batch size. The user's limits shorten it, but never lengthen it."""
    recipe = frozen_recipe(method, examples, None, is_trained=False, has_trees=has_trees)
    return min(recipe.steps or 1, _bounded_steps(recipe, len(examples), options)), recipe.batch_size


def _bounded_steps(recipe: Recipe, examples: int, options: Options) -> int:
    epoch = math.ceil(examples / recipe.batch_size)
    asked = [count for count in (options.max_steps, options.epochs and math.ceil(options.epochs * epoch)) if count]
    return int(min(asked or [recipe.steps or 1]))


def _is_foreign(tokenizer: WordTokenizer, drawn_share: float) -> bool:
    """A multilingual backbone that covers the text stays alone: spelling would mislead it in other languages."""
    return tokenizer.use_glyphs and (len(tokenizer.known_scripts) == 1 or drawn_share > 0.5)


def _choose_layers(
    config: MTLSConfig, options: Options, drawn_share: float, positions: int, device: str, reasons: list[str]
) -> int:
    has = config.num_hidden_layers
    if options.layers and options.layers > has:
        raise MTLSError(f"cannot keep {options.layers} layers: the backbone has {has}.")
    if options.layers or config.is_tagger:  # whose head reads the last
        return options.layers or has
    if config.freeze_backbone:
        affordable = FROZEN_LAYERS if is_large_device(device) else max(FEW_LAYERS, _FROZEN_WORK // positions)
        if affordable < min(has, FROZEN_LAYERS):
            reasons.append(f"With so many words, {affordable} layers are run. --layers {FROZEN_LAYERS} takes longer.")
        return min(has, FROZEN_LAYERS, affordable)
    if config.use_vocabulary and config.use_glyphs and has > FEW_LAYERS and drawn_share > 0.5:
        reasons.append(
            f"{drawn_share:.0%} of the words are drawn, so the bottom {FEW_LAYERS} layers are kept. "
            f"--layers {has} keeps all."
        )
        return FEW_LAYERS
    return has


def _choose_heads(config: MTLSConfig, train: list[Sentence], options: Options, reasons: list[str]) -> list[Head]:
    if options.fields:
        if missing := sorted({*options.fields} - {*find_fields(train, options.fields)}):
            reasons.append(f"The data has no labels in {listed(missing)}, so the model may get worse there.")
        return choose_heads(train, options.fields, config.all_heads if config.is_tagger else ())
    head = choose_tag_head(config, train, options.label_column, options.strict_entities)
    if len(head.labels) == 1:
        reasons.append(
            "With one label there is nothing to learn. Is it the right column? --label-column picks another."
        )
    elif all(map(str.isdecimal, head.labels)):
        reasons.append("The labels are numbers, so they are scored by accuracy. For entity F1, give names like B-LOC.")
    if train[0].surface and (others := [name for name in find_fields(train) if name != head.name]):
        reasons.append(f"The data also has {listed(others)}. --fields all learns them too, in one model.")
    return [head]


def _choose_pieces(
    tokenizer: WordTokenizer, train: list[Sentence], options: Options, may_draw: bool, reasons: list[str]
) -> WordTokenizer:
    """How a backbone that is trained gets its words."""
    # A word's label is on its first piece. In English a lone space opens punctuation, and in Chinese most words.
    if options.skips_lone_spaces is None and tokenizer.has_lone_spaces:
        reasons.append("A word's first piece is left out where it is only a space, so use the saved processor.")
        tokenizer = replace(tokenizer, skips_lone_spaces=True)
    if may_draw and options.max_word_pieces is None and _splits_most_words(tokenizer, train):
        reasons.append(
            "The vocabulary splits most of the words, so those are drawn. "
            f"--max-word-pieces {tokenizer.max_word_pieces} keeps their pieces."
        )
        tokenizer = replace(tokenizer, max_word_pieces=1)
    return tokenizer


def _splits_most_words(tokenizer: WordTokenizer, train: list[Sentence]) -> bool:
    """Whether a Latin vocabulary splits so many words that it cannot know their language.

    In other scripts one character can be a word.
    """
    if tokenizer.known_scripts != {"Latn"}:
        return False
    is_split = (len(tokenizer.encode_word(word).ids) > 1 for sentence in train for word in sentence.words)
    return fmean(is_split) > _LARGEST_SPLIT_SHARE
