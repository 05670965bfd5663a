"""Every choice of a `finetune` run, as a pure function of the data, the options and the hardware."""

import math
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Any

from mtls_hf.configuration_mtls import MTLSConfig
from mtls_hf.data.names import LabelColumn, listed
from mtls_hf.encode.windows import count_positions
from mtls_hf.encode.words import WordTokenizer
from mtls_hf.errors import MTLSError
from mtls_hf.evaluation.taggers import count_tags
from mtls_hf.heads.schemes import SchemeTally
from mtls_hf.text.fields import Field, decide_field
from mtls_hf.text.sentence import Sentence
from mtls_hf.training.disguise import needs_disguises
from mtls_hf.training.recipes import is_large_device, method_for
from mtls_hf.training.schedule import labelled_examples

EPOCHS = 12
FEWEST_STEPS = 72  # 12 epochs of a handful of sentences end before the reader has learnt them
CPU_POSITIONS = 200_000
CPU_POSITIONS_FOR_ENTITIES = 500_000  # with few layers, which take about as long for these as all do for the above
GPU_POSITIONS = 5_000_000
FEW_LAYERS = 4
_LARGEST_SPLIT_SHARE = 2 / 3


@dataclass(frozen=True)
class Options:
    """What the user has chosen. `None` leaves it to the plan."""

    layers: int | None = None
    max_word_pieces: int | None = None
    strict_entities: bool | None = None
    label_column: LabelColumn = None
    max_steps: int | None = None
    epochs: float | None = None
    batch_size: int | None = None
    learning_rate: float | None = None
    disguise: bool = True
    seed: int = 0

    def __post_init__(self) -> None:
        names = ("layers", "max_word_pieces", "max_steps", "epochs", "batch_size", "learning_rate")
        check_counts(**{name: getattr(self, name) for name in names})


@dataclass(frozen=True)
class Plan:
    field: Field
    labels: list[str]
    strict_entities: bool
    max_word_pieces: int
    layers: int
    steps: int
    epochs: float
    batch_size: int
    learning_rate: float
    disguised_copies: bool
    seed: int
    reasons: list[str]  # for the choices that a user would not expect, each with the option that overrules it

    def describe(self) -> str:
        kind = "entity tags" if self.field.is_entities else "labels"
        task = f"Learning the field {self.field.name!r}, with {len(self.labels)} {kind}: {listed(self.labels)}."
        budget = (
            f"Training {self.layers} layers for {self.steps:,} steps of {self.batch_size} sentences, "
            f"{self.epochs:.1f} epochs, at a learning rate of {self.learning_rate:g}."
        )
        return "\n".join([task, *self.reasons, budget])

    def as_dict(self) -> dict[str, Any]:
        return vars(self) | {"field": self.field._asdict()}


def check_counts(**counts: float | None) -> None:
    for name, count in counts.items():
        if count is not None and not 0 < count < math.inf:
            raise MTLSError(f"{name} must be a number above 0, not {count}.")


def make_plan(
    config: MTLSConfig, tokenizer: WordTokenizer, train: list[Sentence], options: Options, device: str
) -> Plan:
    """`config` and `tokenizer` are those of the backbone or model to start from. `device` is a type, such as `cpu`."""
    method, reasons = method_for(config), []
    is_new = not config.architectures  # straight from a backbone
    pretrains = is_new and config.use_pretraining  # for --max-steps too, which --epochs cannot stand in for
    method.check_length_is_given(device, options.max_steps, None if pretrains else options.epochs)
    field, labels, is_strict = _choose_head(config, train, options)
    if all(map(str.isdecimal, labels)):
        reasons.append("The labels are numbers, so they are scored by accuracy. For entity F1, give names like B-LOC.")

    if is_new and options.max_word_pieces is None and not field.is_entities and _splits_most_words(tokenizer, train):
        reasons.append(
            "The vocabulary splits most of the words, so those are drawn. "
            f"--max-word-pieces {tokenizer.max_word_pieces} keeps their pieces."
        )
        tokenizer = replace(tokenizer, max_word_pieces=1)

    layers = options.layers or config.num_hidden_layers
    if layers > config.num_hidden_layers:
        raise MTLSError(f"cannot keep {layers} layers: the backbone has {config.num_hidden_layers}.")
    # A trained tagger keeps all of its layers, since its head reads the last.
    may_cut = options.layers is None and config.use_vocabulary and config.use_glyphs and not config.is_tagger
    if may_cut and layers > FEW_LAYERS and (share := _drawn_share(tokenizer, train)) > 0.5:
        reasons.append(
            f"{share:.0%} of the words are drawn, so the bottom {FEW_LAYERS} layers are kept. "
            f"--layers {layers} keeps all."
        )
        layers = FEW_LAYERS

    examples, batch_size = labelled_examples(train), options.batch_size or method.finetuning.batch_size
    epoch = math.ceil(len(examples) / batch_size)
    asked = [count for count in (options.max_steps, options.epochs and math.ceil(options.epochs * epoch)) if count]
    steps = int(min(asked)) if asked else method.finetuning.steps
    if steps is None:
        positions = count_positions(tokenizer, (example.words for example in examples), config.position_limit)
        affordable = math.ceil(_position_budget(field, layers, device) / positions * epoch)
        steps = min(max(EPOCHS * epoch, FEWEST_STEPS), affordable)
    if steps < epoch:
        reasons.append(
            "The run is less than one epoch, so some sentences are never seen. --epochs 1 would use them all."
        )

    if disguises := options.disguise and needs_disguises(tokenizer, train):
        reasons.append("Disguised copies let the tagger guess in other languages too. --no-disguise leaves them out.")
    return Plan(
        field=field,
        labels=labels,
        strict_entities=is_strict,
        max_word_pieces=tokenizer.max_word_pieces,
        layers=layers,
        steps=steps,
        epochs=round(steps / epoch, 2),
        batch_size=batch_size,
        learning_rate=options.learning_rate or method.finetuning.learning_rate,
        disguised_copies=disguises,
        seed=options.seed,
        reasons=reasons,
    )


def _choose_head(config: MTLSConfig, train: list[Sentence], options: Options) -> tuple[Field, list[str], bool]:
    """The field, its labels, and whether they keep to a scheme. A tagger that has all the labels keeps its head."""
    counts = count_tags(train)
    column = train[0].tags_field or options.label_column
    field, labels, was_strict = decide_field(counts, column), sorted(counts), False
    if config.is_tagger and counts.keys() <= set(config.labels_by_id):
        old, labels, was_strict = config.head.field, config.labels_by_id, bool(config.strict_entities)
        field = field._replace(is_entities=old.is_entities) if options.label_column else old
    if options.strict_entities is not None or not field.is_entities:
        return field, labels, bool(options.strict_entities)
    scheme = SchemeTally()
    scheme.add(labels, (sentence.tags for sentence in train))
    return field, labels, scheme.is_strict if scheme.has_entities else was_strict


def _splits_most_words(tokenizer: WordTokenizer, train: list[Sentence]) -> bool:
    """Whether a Latin vocabulary splits so many words that it cannot know their language.

    In other scripts one character can be a word.
    """
    if not tokenizer.use_glyphs or tokenizer.known_scripts != {"Latn"}:
        return False
    is_split = (len(tokenizer.encode_word(word).ids) > 1 for sentence in train for word in sentence.words)
    return fmean(is_split) > _LARGEST_SPLIT_SHARE


def _drawn_share(tokenizer: WordTokenizer, train: list[Sentence]) -> float:
    return fmean(not tokenizer.is_covered(word) for sentence in train for word in sentence.words)


def _position_budget(field: Field, layers: int, device: str) -> int:
    if is_large_device(device):
        return GPU_POSITIONS
    return CPU_POSITIONS_FOR_ENTITIES if field.is_entities and layers <= FEW_LAYERS else CPU_POSITIONS
