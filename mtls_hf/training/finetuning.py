"""`finetune`: reads the data, asks for a plan, carries it out and publishes the tagger."""

import logging
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from typing import Any

from mtls_hf.data.fields import Fields, only_fields
from mtls_hf.data.names import LabelColumn, parse_label_column
from mtls_hf.errors import MTLSError
from mtls_hf.evaluation.taggers import check_labels_fit, report_unlabelled
from mtls_hf.inference.model_files import PathLike
from mtls_hf.text.sentence import Sentence
from mtls_hf.tokenization_mtls import MTLSTokenizer
from mtls_hf.training.hardware import make_accelerator
from mtls_hf.training.labelled import Labelled, read_fields, read_tags, read_training_data
from mtls_hf.training.loop import seed_torch
from mtls_hf.training.model_card import describe_data, earlier_training, write_model_card
from mtls_hf.training.plan import Options, make_plan
from mtls_hf.training.publishing import create_repository, upload
from mtls_hf.training.run_folder import RunFolder, check_may_hold_run, fingerprint
from mtls_hf.training.schedule import hold_back, labelled_examples
from mtls_hf.training.self_training import text_digest
from mtls_hf.training.splitter import train_splitter
from mtls_hf.training.starting_model import BackboneStart, ModelStart, Start, picked_start
from mtls_hf.training.tagger_job import train_tagger

logger = logging.getLogger(__name__)


def finetune(
    *,
    train: Labelled,
    output: PathLike,
    backbone: PathLike | None = None,
    model: PathLike | None = None,
    dev: Labelled | None = None,
    preset: str | None = None,
    fast: bool = False,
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
    fields: Fields | None = None,
    push_to_hub: str | None = None,
    public: bool = False,
    dry_run: bool = False,
    **settings: Any,
) -> dict[str, Any]:
    """Writes a tagger, its processor and a model card to `output`, and returns the run's record.

    The arguments are the command's options. Without `backbone` or `model`, it picks a backbone or none.
    `train` and `dev` are a path, a list of paths, or sentences. `fields` is `"all"` or names such as `"upos,lemma"`.
    Other keywords are Hub options such as `revision` and, for `backbone`, `ablation` and fields of `MTLSConfig`.
    The same call resumes an interrupted run, and only returns the record of a finished one.
    With `dry_run`, nothing is trained or written, and the plan is returned.
    """
    options = Options(
        layers=layers,
        max_word_pieces=settings.get("max_word_pieces"),
        strict_entities=settings.get("strict_entities"),
        use_word_pairs=settings.get("use_word_pairs"),
        context_layers=settings.get("context_layers"),
        label_column=parse_label_column(label_column),
        max_steps=max_steps,
        epochs=epochs,
        batch_size=batch_size,
        learning_rate=learning_rate,
        has_dev=dev is not None,
        has_text=text is not None,
        disguise=disguise,
        seed=seed,
    )
    if public and not push_to_hub:
        raise MTLSError("--public has no effect without --push-to-hub.")
    if sum((backbone is not None, model is not None, fast)) > 1 or (fast and preset not in (None, "fast")):
        raise MTLSError("give at most one of a backbone, a model to go on from, and --fast, which is its own preset.")
    accelerator = make_accelerator()
    start: Start | None = None
    if model is not None:
        start = ModelStart(model, preset, text, settings)
    elif backbone is not None:
        start = BackboneStart(backbone, preset or "default", text, settings)
    old = start.config if start and start.config.is_tagger else None
    train_sentences, names = read_training_data(train, old, fields, format, label_column)
    options = replace(options, fields=tuple(names))
    report_unlabelled(train_sentences, "the training data")
    reasons = []
    if start is None:
        if not dry_run and accelerator.is_main_process:
            check_may_hold_run(output)  # before the download
        start, reason = picked_start(train_sentences, "fast" if fast else preset or "frozen", text, settings)
        reasons.append(reason)
    plan = make_plan(start.config, start.processor.word_tokenizer, train_sentences, options, accelerator.device.type)
    dev_sentences = []
    if dev is not None:
        if names:
            dev_sentences = only_fields(read_fields(dev, "validation", names, format), names)
        else:
            dev_sentences = read_tags(dev, "validation", format=format, label_column=label_column, field=plan.field)
        check_labels_fit(plan.heads[0], dev_sentences, "the dev data")
    data: dict[str, Any] = {"train": describe_data(train, train_sentences), "dev": describe_data(dev, dev_sentences)}
    data["earlier"] = earlier_training(model, **start.hub_options) if model is not None else []
    digest = text_digest(text) if text is not None and plan.learns_from_text else None
    description = "\n".join([*reasons, plan.describe()])
    if dry_run:
        return plan.as_dict() | {"backbone": start.config.backbone_name, "description": description}
    logger.info("%s", description)

    values = [(s.starts_paragraph, names and s.fields) for s in (*train_sentences, *dev_sentences)]
    run = fingerprint("finetune", start.identity(), plan.as_dict(), train_sentences, dev_sentences, values, digest)
    folder = RunFolder(output, run, accelerator.is_main_process)
    record = folder.finished_record()
    with folder if record is None else nullcontext():
        repository = create_repository(push_to_hub, public) if push_to_hub and folder.is_writer else None
        if record is None:
            seed_torch(seed)
            tagger = start.build(plan, options, accelerator)
            _teach_splitter(tagger.processor, train_sentences)
            examples, held_back = hold_back(labelled_examples(train_sentences, plan.columns), plan.held_back_words)
            record = train_tagger(tagger, plan, examples, dev_sentences or held_back, text, folder, accelerator) | data
            record |= {"dev": describe_data(None, held_back), "held_back": True} if held_back else {}
            folder.publish(partial(write_model_card, config=tagger.model.config, record=record))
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
    _teach_splitter(processor, read_tags(train, "train", format=format, label_column=label_column))


def _teach_splitter(processor: MTLSTokenizer, sentences: list[Sentence]) -> None:
    processor.splitter = train_splitter(sentences, processor.characters, known=processor.splitter)
