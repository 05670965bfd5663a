"""`finetune`: trains a tagger from a backbone or from a saved model."""

import logging
import math
import os
from collections.abc import Sequence
from contextlib import nullcontext
from functools import partial
from typing import Any

from accelerate import Accelerator

from mtls_hf.configuration_mtls import MTLSConfig
from mtls_hf.data import Sentence, read_labelled
from mtls_hf.data.names import LabelColumn, listed, parse_label_column
from mtls_hf.data.treebank import field_name
from mtls_hf.errors import MTLSError
from mtls_hf.evaluation.lookup import Lookup
from mtls_hf.evaluation.scoring import metric_for, percent
from mtls_hf.evaluation.taggers import check_labels_fit
from mtls_hf.heads.decoding import has_strict_entities
from mtls_hf.inference.checkpoints import PathLike, load_config, load_model, load_processor
from mtls_hf.inference.tagging import Tagger
from mtls_hf.text.fields import Field
from mtls_hf.tokenization_mtls import MTLSTokenizer
from mtls_hf.training import loop
from mtls_hf.training.disguise import Disguiser, needs_disguises
from mtls_hf.training.hardware import make_accelerator
from mtls_hf.training.model_card import describe_budget, describe_data, write_model_card
from mtls_hf.training.pretraining import ensure_pretrained_reader, read_text
from mtls_hf.training.publishing import create_repository, upload
from mtls_hf.training.recipes import check_length_is_given, finetuning_recipe
from mtls_hf.training.run_folder import RunFolder, fingerprint, identify
from mtls_hf.training.schedule import Schedule, as_examples, sample_words
from mtls_hf.training.splitter import train_splitter
from mtls_hf.training.starting_model import draws_split_words, from_backbone, from_checkpoint, keep_layers
from mtls_hf.training.tagger_job import (
    count_positions,
    labelled_batches,
    save_tagger,
    score_across_processes,
    trained_parameters,
)

logger = logging.getLogger(__name__)

DEV_SAMPLE_WORDS = 4000

Labelled = PathLike | Sequence[Sentence]


def finetune(
    *,
    train: Labelled,
    output: PathLike,
    backbone: PathLike | None = None,
    model: PathLike | None = None,
    dev: Labelled | None = None,
    preset: str | None = None,
    text: PathLike | None = None,
    layers: int | None = None,
    max_steps: int | None = None,
    epochs: float | None = None,
    seed: int = 0,
    learning_rate: float | None = None,
    batch_size: int | None = None,
    disguise: bool = True,
    format: str | None = None,
    label_column: LabelColumn = None,
    push_to_hub: str | None = None,
    public: bool = False,
    **settings: Any,
) -> dict[str, Any]:
    """Writes a tagger, its processor and a model card to `output`, and returns the run's record.

    The arguments are the command's options. Other keywords are `ablation` and fields of `MTLSConfig`, for `backbone`.
    The same call resumes an interrupted run, and only returns the record of a finished one.
    """
    loop.check_counts(max_steps=max_steps, epochs=epochs, learning_rate=learning_rate, batch_size=batch_size)
    loop.check_counts(layers=layers, max_word_pieces=settings.get("max_word_pieces"))
    config, processor = _load_start(backbone, model, preset, text, settings)
    accelerator, recipe = make_accelerator(), finetuning_recipe(config, batch_size, learning_rate)
    check_length_is_given(config, accelerator, max_steps, epochs if model or not config.use_pretraining else None)
    if public and not push_to_hub:
        raise MTLSError("--public has no effect without --push-to-hub.")
    usual_column = config.label_column if model is not None else None
    field = Field(usual_column, is_entities=False) if usual_column else None
    read = partial(_read, format=format, label_column=label_column, field=field)
    train_sentences = read(train, "train")
    dev_sentences = read(dev, "validation") if dev is not None else []
    labels = sorted({tag for sentence in train_sentences for tag in sentence.tags})
    logger.info("%d sentences, with %d labels: %s.", len(train_sentences), len(labels), listed(labels))
    if all(map(str.isdecimal, labels)):
        logger.warning("The labels are numbers, so they are scored by accuracy. For entity F1, give names like B-LOC.")
    if dev_sentences:
        check_labels_fit(labels, dev_sentences, "the dev data")
    if backbone is not None and "max_word_pieces" not in settings and draws_split_words(processor, train_sentences):
        logger.info(
            "The vocabulary splits most of the words, so those are drawn. --max-word-pieces %d keeps their pieces.",
            config.max_word_pieces,
        )
        settings["max_word_pieces"] = 1
        config, processor = _load_start(backbone, model, preset, text, settings)
    pretraining_text = read_text(text, config, processor) if backbone is not None else []

    start = [identify(backbone), identify(model), preset or "default", layers, settings, pretraining_text]
    budget = [max_steps, epochs, seed, recipe, disguise]
    run = fingerprint("finetune", start, budget, train_sentences, dev_sentences)
    folder = RunFolder(output, run, accelerator.is_main_process)
    record = folder.finished_record()
    with folder if record is None else nullcontext():
        repository = create_repository(push_to_hub, public) if push_to_hub and folder.is_writer else None
        if record is None:
            loop.seed_torch(seed)
            if backbone is not None:
                network = from_backbone(backbone, preset or "default", labels, settings)
            elif model is not None:
                network = from_checkpoint(model, labels)
            keep_layers(network, layers, processor, train_sentences)
            if backbone is not None and config.use_glyphs and config.use_pretraining:
                bounds = (max_steps, batch_size) if config.read_sentences else ()  # it has no short schedule
                ensure_pretrained_reader(network, backbone, processor, pretraining_text, accelerator, *bounds)
            column = parse_label_column(label_column) or usual_column
            network.config.label_column = field_name(column) if label_column and train_sentences[0].surface else column
            processor.splitter = train_splitter(train_sentences, processor.characters)
            tagger = Tagger(network, processor)
            is_strict = has_strict_entities(tagger.labels, (sentence.tags for sentence in train_sentences))
            network.config.strict_entities = settings.get("strict_entities", is_strict)
            schedule = Schedule(as_examples(train_sentences), recipe.batch_size, seed)
            steps = _count_steps(tagger, schedule, max_steps or (None if epochs else recipe.steps), epochs, accelerator)
            if disguise and needs_disguises(processor, train_sentences):
                logger.info("Adding disguised copies, so that the tagger can guess in other languages too.")
                schedule.copies = Disguiser(processor, train_sentences, seed).copies
            record = _train(tagger, schedule, steps, recipe.learning_rate, dev_sentences, folder, accelerator)
            record |= {"train": describe_data(train, train_sentences), "dev": describe_data(dev, dev_sentences)}
            folder.publish(partial(write_model_card, config=network.config, record=record))
            folder.finish(record)
        else:
            logger.info("This run has already finished.")
    if repository:
        upload(folder.path, repository, record)
    return record


def learn_splitter(
    processor: MTLSTokenizer, train: Labelled, *, format: str | None = None, label_column: LabelColumn = None
) -> None:
    """Teaches `processor` to split raw text as the training data is split. It is saved with the processor."""
    processor.splitter = train_splitter(
        _read(train, "train", format=format, label_column=label_column), processor.characters
    )


def _read(data: Labelled, split: str, **options: Any) -> list[Sentence]:
    if isinstance(data, (str, os.PathLike)):
        return read_labelled(data, split=split, **options)
    if not data or not all(0 < len(sentence.words) == len(sentence.tags) for sentence in data):
        raise MTLSError(f"the {split} data must be sentences that have words, and one tag for each word.")
    return list(data)


def _load_start(
    backbone: PathLike | None,
    model: PathLike | None,
    preset: str | None,
    text: PathLike | None,
    settings: dict[str, Any],
) -> tuple[MTLSConfig, MTLSTokenizer]:
    if backbone is not None and model is None:
        config = MTLSConfig.from_backbone(backbone, preset or "default", **settings)
        return config, MTLSTokenizer.from_backbone(backbone, config.preset, **settings)
    if model is None or backbone is not None:
        raise MTLSError("give either a backbone or a model to start from.")
    config = load_config(model)
    if text is not None or settings or preset not in (None, config.preset):
        raise MTLSError("a saved model keeps its preset, settings and pre-training. To change them, give a backbone.")
    return config, load_processor(model)


def _count_steps(
    tagger: Tagger, schedule: Schedule, max_steps: int | None, epochs: float | None, accelerator: Accelerator
) -> int:
    if max_steps or epochs:
        steps = min(count for count in (max_steps, epochs and math.ceil(epochs * schedule.steps_per_epoch)) if count)
    else:
        config = tagger.model.config
        positions = count_positions(tagger.processor, schedule.examples, config.position_limit)
        steps = schedule.default_steps(positions, config.num_hidden_layers, accelerator.device.type != "cpu")
    logger.info("Training for %d steps, %.1f epochs.", steps, steps / schedule.steps_per_epoch)
    if steps < schedule.steps_per_epoch:
        logger.warning("That is less than one epoch, so some sentences are never seen. --epochs 1 would use them all.")
    return int(steps)


def _train(
    tagger: Tagger,
    schedule: Schedule,
    steps: int,
    learning_rate: float,
    dev: list[Sentence],
    folder: RunFolder,
    accelerator: Accelerator,
) -> dict[str, Any]:
    lookup, metric = Lookup.learn(schedule.examples), metric_for(tagger.labels)
    if schedule.copies is None:
        lookup.pairs = {}  # they are for `adapt`, whose guesses would only harm a tagger that is not made for transfer
    dev_sample = sample_words(as_examples(dev), DEV_SAMPLE_WORDS)

    save = partial(save_tagger, tagger, lookup)
    job = loop.Job(
        "fine-tuning",
        tagger.model,
        trained_parameters(tagger.model),
        learning_rate,
        steps,
        schedule.seed,
        batches=lambda step: labelled_batches(tagger, schedule.batch(step), accelerator),
        save_model=lambda: folder.publish(save),
        score=(lambda: score_across_processes(tagger, dev_sample, accelerator)) if dev else None,
    )
    progress = loop.train(job, folder, accelerator)

    score = baseline = None
    if dev:
        if progress.best_step != steps:
            tagger.model.load_state_dict(load_model(folder.path).state_dict())
        score = score_across_processes(tagger, dev, accelerator)
        baseline = percent(
            [sentence.tags for sentence in dev], [lookup.tag(sentence.words) for sentence in dev], metric
        )
    return {
        "metric": metric,
        "score": score,
        "baseline": baseline,
        "best_step": progress.best_step,
        "learning_rate": learning_rate,
        "disguised_copies": schedule.copies is not None,
        **describe_budget(tagger.model.config, schedule, progress, accelerator),
    }
