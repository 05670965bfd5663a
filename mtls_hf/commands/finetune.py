"""`finetune`: reads the data, asks for a plan, carries it out and publishes the tagger."""

import logging
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from typing import Any

from mtls_hf.data.detect.names import LabelColumn, parse_label_column
from mtls_hf.data.field_values import Fields
from mtls_hf.errors import MTLSError
from mtls_hf.evaluation.lookup import load_lookup
from mtls_hf.files import PathLike
from mtls_hf.text.sentence import Sentence
from mtls_hf.tokenization_mtls import MTLSTokenizer
from mtls_hf.training.corpus.labelled import Labelled, read_tags
from mtls_hf.training.corpus.material import Material, count_repeats, read_dev, read_material
from mtls_hf.training.corpus.self_training import text_digest
from mtls_hf.training.engine.hardware import make_accelerator
from mtls_hf.training.engine.loop import seed_torch
from mtls_hf.training.engine.run_folder import RunFolder, check_may_hold_run, fingerprint
from mtls_hf.training.engine.sampler import hold_back, labelled_examples
from mtls_hf.training.engine.trackers import parse_trackers, tracking
from mtls_hf.training.planning.budgets import MOST_CORRECTED_WORDS
from mtls_hf.training.planning.plan import Options, make_plan
from mtls_hf.training.planning.starts import BackboneStart, ModelStart, Start, picked_start
from mtls_hf.training.publish.model_card import describe_data, earlier_training, public_name, write_model_card
from mtls_hf.training.publish.upload import create_repository, upload
from mtls_hf.training.splitter import train_splitter
from mtls_hf.training.tagger.run import train_tagger

logger = logging.getLogger(__name__)

_FAMILIAR = 0.5  # a tagger that gets fewer tags right is learning a language, and not being corrected


def finetune(
    *,
    train: Labelled | None = None,
    output: PathLike,
    backbone: PathLike | None = None,
    model: PathLike | None = None,
    dev: Labelled | None = None,
    preset: str | None = None,
    fast: bool = False,
    text: PathLike | None = None,
    lexicon: PathLike | None = None,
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
    report_to: str | Sequence[str] | None = None,
    dry_run: bool = False,
    **settings: Any,
) -> dict[str, Any]:
    """Writes a tagger, its processor and a model card to `output`, and returns the run's record.

    The same call resumes an interrupted run, and only returns the record of a finished one.

    `train` and `dev` are a path, a list of paths, or sentences. `format` and `label_column` say how to read them.
    `fields` is `"all"` or names such as `"upos,lemma"`. `text` is plain text and `lexicon` a word list to learn from.
    It starts from a `backbone`, goes on from a `model`, uses no backbone if `fast`, or else picks one.
    `preset` names the network's settings, and `layers` keeps the backbone's bottom ones.
    `max_steps`, `epochs`, `batch_size` and `learning_rate` overrule the plan, and `seed` varies the run.
    Without `disguise`, English gets no disguised copies. `report_to` names trackers such as `"tensorboard"`.
    `push_to_hub` is a repository to upload to, which is private unless `public`.
    With `dry_run`, nothing is trained or written, and the plan is returned.
    Other keywords are Hub options such as `revision` and, for `backbone`, `ablation` and fields of `MTLSConfig`.
    """
    options = Options(
        layers=layers,
        max_word_pieces=settings.get("max_word_pieces"),
        skips_lone_spaces=settings.get("skips_lone_spaces"),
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
    if train is None and (lexicon is None or fields is not None):
        raise MTLSError("give labelled sentences with --train. For one field of tags, --lexicon alone will do too.")
    trackers, accelerator = parse_trackers(report_to), make_accelerator()
    start: Start | None = None
    if model is not None:
        start = ModelStart(model, preset, text, settings)
    elif backbone is not None:
        start = BackboneStart(backbone, preset or "default", text, settings)
    old = start.config if start and start.config.is_tagger else None
    splitter = start.processor.splitter if start else None
    material, names = read_material(train, lexicon, old, fields, seed, format, label_column, splitter)
    material.text, sentences = text, material.train
    earlier = earlier_training(model, **start.hub_options) if start and model is not None else []
    options = replace(options, fields=tuple(names))
    if old and isinstance(start, ModelStart) and not (epochs or learning_rate or batch_size or text or lexicon):
        options = replace(options, may_correct=_are_corrections(start, sentences, earlier))
    reasons = []
    if start is None:
        if not dry_run and accelerator.is_main_process:
            check_may_hold_run(output)  # before the download
        start, reason = _picked_start(material, "fast" if fast else preset or "frozen", settings)
        reasons.append(reason)
    tokenizer, device = start.processor.word_tokenizer, accelerator.device.type
    plan = make_plan(start.config, tokenizer, sentences, options, device, material.invented)
    if dev is not None:
        material.dev = read_dev(dev, plan.heads[0], names, format, label_column, splitter)
    data = _describe(material, train, dev, lexicon) | {"earlier": earlier}
    digest = text_digest(text) if text is not None and plan.learns_from_text else None
    description = "\n".join([*reasons, plan.describe()])
    if dry_run:
        return plan.as_dict() | {"backbone": start.config.backbone_name, "description": description}
    logger.info("%s", description)

    values = [(s.starts_paragraph, names and s.fields) for s in (*sentences, *material.dev)]
    learned = sentences, material.dev, values, digest, list(material.word_list.items())
    run = fingerprint("finetune", start.identity(), plan.as_dict(), *learned)
    folder = RunFolder(output, run, accelerator.is_main_process)
    record = folder.finished_record()
    with folder if record is None else nullcontext():
        repository = create_repository(push_to_hub, public) if push_to_hub and folder.is_writer else None
        if record is None:
            seed_torch(seed)
            tagger = start.build(plan, options, accelerator)
            if sentences:
                _teach_splitter(tagger.processor, sentences)
            if model is not None and plan.is_same_task:
                material.known = load_lookup(model, **start.hub_options)
            material.train, held_back = hold_back(labelled_examples(sentences, plan.columns), plan.held_back_words)
            material.dev = material.dev or held_back
            with tracking(accelerator, trackers, folder.path):
                record = train_tagger(tagger, plan, material, folder, accelerator) | data
            record |= {"dev": describe_data(None, held_back), "held_back": True} if held_back else {}
            folder.publish(partial(write_model_card, config=tagger.model.config, record=record))
            folder.finish(record)
        else:
            logger.info("This run has already finished.")
    if repository:
        upload(folder.path, repository, record)
    return record


def _are_corrections(start: ModelStart, sentences: list[Sentence], earlier: list[dict[str, Any]]) -> bool:
    most_words = min(MOST_CORRECTED_WORDS, sum(data["words"] for data in earlier) or MOST_CORRECTED_WORDS)
    is_few = sum(len(sentence.words) for sentence in sentences) <= most_words
    return is_few and any(any(sentence.tags) for sentence in sentences) and start.share_right(sentences) >= _FAMILIAR


def _picked_start(material: Material, preset: str, settings: dict[str, Any]) -> tuple[BackboneStart, str]:
    if not material.train and preset in ("frozen", "fast"):
        # A list has no real neighbours, so a context would only learn noise from it.
        settings = settings if material.text else {"context_layers": 0} | settings
        return BackboneStart(None, preset, None, settings), "No backbone is used, since no sentence is labelled."
    return picked_start([sentence.words for sentence in material.train], preset, material.text, settings)


def _describe(material: Material, train: Any, dev: Any, lexicon: PathLike | None) -> dict[str, Any]:
    data: dict[str, Any] = {"train": describe_data(train, material.train), "dev": describe_data(dev, material.dev)}
    if lexicon is not None:
        data["lexicon"] = {"name": public_name(lexicon), "words": len(material.word_list)}
    if material.dev:
        data["dev_in_train"] = repeats = count_repeats(material.dev, material.train)
        if repeats:
            message = "%d of the %d dev sentences are also in the training data, which flatters the dev score."
            logger.warning(message, repeats, len(material.dev))
    return data


def learn_splitter(
    processor: MTLSTokenizer, train: Labelled, *, format: str | None = None, label_column: LabelColumn = None
) -> None:
    """Teaches `processor` to split raw text as `train` is split. It is saved with the processor.

    `train` is a path, a list of paths, or sentences. `format` and `label_column` say how to read it.
    """
    _teach_splitter(processor, read_tags(train, "train", format=format, label_column=label_column))


def _teach_splitter(processor: MTLSTokenizer, sentences: list[Sentence]) -> None:
    processor.splitter = train_splitter(sentences, processor.characters, known=processor.splitter)
