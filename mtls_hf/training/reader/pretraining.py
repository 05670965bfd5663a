"""`pretrain`: teaches the SSS embedding to imitate the backbone's, and caches the result."""

import logging
import shutil
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from accelerate import Accelerator
from accelerate.utils import send_to_device
from filelock import FileLock, Timeout

from mtls_hf.backbones.loading import Backbone
from mtls_hf.configuration_mtls import MTLSConfig
from mtls_hf.data.formats.bitexts import Bitext, bitext_files
from mtls_hf.data.plain_text import read_sentences
from mtls_hf.errors import MTLSError, quoted
from mtls_hf.files import PathLike
from mtls_hf.model.ready_readers import cached_reader_path, load_ready_reader, reader_key, serialise_reader
from mtls_hf.model.scaled import reset_own_weights
from mtls_hf.modeling_mtls import MTLSModel, MTLSPreTrainedModel
from mtls_hf.tokenization_mtls import MTLSTokenizer
from mtls_hf.training.corpus.self_training import text_digest
from mtls_hf.training.engine.hardware import describe_hardware, make_accelerator
from mtls_hf.training.engine.loop import Job, seed_torch, train
from mtls_hf.training.engine.run_folder import RunFolder, fingerprint, identify, replace_file
from mtls_hf.training.engine.trackers import parse_trackers, tracking
from mtls_hf.training.planning.plan import check_counts
from mtls_hf.training.planning.recipes import Recipe, method_for
from mtls_hf.training.reader.imitation import Imitation
from mtls_hf.training.reader.search_training import READER, SearchTraining
from mtls_hf.training.reader.teachers import TeacherSentences, TeacherWords, teacher_for

logger = logging.getLogger(__name__)

Teacher = TeacherWords | TeacherSentences
Lessons = list[Any]  # what a teacher takes of a text
_SCORED_BATCHES = 4


def pretrain(
    backbone: PathLike,
    output: PathLike,
    *,
    preset: str = "default",
    text: PathLike | None = None,
    bitext: Bitext | None = None,
    max_steps: int | None = None,
    batch_size: int | None = None,
    seed: int = 0,
    report_to: str | Sequence[str] | None = None,
    **settings: Any,
) -> dict[str, Any]:
    """Writes a complete `MTLSModel` and its processor to `output`, and returns the run's record.

    `text` is a plain text file whose words join the vocabulary's. The `paper` preset learns from its sentences alone.
    With `bitext`, `backbone` is an English sentence encoder, and the result is one for the translation's language too.
    `max_steps` and `batch_size` overrule the usual ones, `seed` varies the run, and `report_to` names trackers.
    `preset` names the network's settings.
    Other keywords are `ablation`, fields of `MTLSConfig`, and Hub options such as `revision`.
    """
    check_counts(max_steps=max_steps, batch_size=batch_size)
    source, trackers = Backbone.of(backbone, settings), parse_trackers(report_to)
    settings = settings if bitext is None else READER | settings
    accelerator, config = make_accelerator(), MTLSConfig.from_backbone(source, preset, **settings)
    if bitext is not None and text is not None:
        raise MTLSError("give --bitext or --text, and not both.")
    if not config.use_pretraining:
        raise MTLSError("these settings leave pre-training out. Give them to `finetune --backbone` instead.")
    method = method_for(config, accelerator.device.type)
    processor = MTLSTokenizer.from_config(config, source)
    lessons = read_text(text, config, processor) if bitext is None else list(map(text_digest, bitext_files(bitext)))
    origin = identify(backbone), source.hub_options.get("revision")
    schedule = method.pretraining, method.speed_up, max_steps, batch_size
    run = fingerprint("pretrain", origin, preset, lessons, schedule, seed, settings)
    folder = RunFolder(output, run, accelerator.is_main_process)
    if record := folder.finished_record():
        logger.info("This run has already finished.")
        return record

    with folder, tracking(accelerator, trackers, folder.path):
        if bitext is not None:
            record = SearchTraining(source, config, bitext, seed).run(max_steps, batch_size, folder, accelerator)
            folder.finish(record)
            return record
        seed_torch(seed)
        model = MTLSModel.from_backbone(source, ready_reader=False, config=config)
        teacher = teacher_for(config)(source, processor, lessons)
        recipe = method.pretraining_recipe(len(teacher), max_steps, batch_size)

        def save(staging: Path) -> None:
            model.save_pretrained(staging)
            processor.save_pretrained(staging)

        record = _train_reader(model, teacher, recipe, seed, folder, accelerator, lambda: folder.publish(save))
        # Only a reader made the standard way may stand in for the standard one.
        is_standard = not lessons and seed == 0 and recipe == method.pretraining_recipe(len(teacher), None, None)
        if is_standard and isinstance(teacher, TeacherWords) and accelerator.is_main_process:
            key = reader_key(model.config, teacher.table)
            try:
                with _cache_lock(key):
                    _write_to_cache(model, key)
            except OSError as error:
                logger.warning("The reader could not be cached: %s.", error.strerror)
        folder.finish(record)
    return record


def read_text(text: PathLike | None, config: MTLSConfig, processor: MTLSTokenizer) -> Lessons:
    teacher = teacher_for(config)
    if text is None:
        if teacher.needs_text and config.use_pretraining:
            raise MTLSError("this reader is pre-trained on sentences. Give English text with --text.")
        return []
    if not (config.use_glyphs and config.use_pretraining):
        raise MTLSError("--text is for pre-training the reader, which these settings leave out.")
    return teacher.lessons(read_sentences(text, processor.splitter))


def ensure_pretrained_reader(
    model: MTLSPreTrainedModel,
    backbone: Backbone,
    processor: MTLSTokenizer,
    lessons: Lessons,
    accelerator: Accelerator,
    max_steps: int | None,
    batch_size: int | None,
    may_train: bool,
) -> None:
    """Gives `model` the shipped or cached reader for this text. If there is none, it may train and cache one.

    `max_steps` and `batch_size` are those of fine-tuning. They also hold for a reader that learns from sentences.
    """
    reader, method = model.base_model.embeddings.reader, method_for(model.config, accelerator.device.type)
    if not teacher_for(model.config).needs_text:
        max_steps = batch_size = None
    key = reader_key(model.config, backbone.load_model().get_input_embeddings().weight)
    key = fingerprint(key, lessons, max_steps, batch_size, method.pretraining) if lessons else key
    if load_ready_reader(reader, key) or not may_train:
        return
    try:
        with _cache_lock(key) if accelerator.is_main_process else nullcontext():
            # Another run may have made it while this one waited for the lock.
            accelerator.wait_for_everyone()
            if load_ready_reader(reader, key):
                return
            logger.info("Pre-training a reader for this backbone. It is cached, so this happens once.")
            with RunFolder(cached_reader_path(key).with_suffix(""), key, accelerator.is_main_process) as folder:
                teacher = teacher_for(model.config)(backbone, processor, lessons)
                recipe = method.pretraining_recipe(len(teacher), max_steps, batch_size)
                _train_reader(model, teacher, recipe, 0, folder, accelerator, save_model=lambda: None)
            if accelerator.is_main_process:
                _write_to_cache(model, key)
                shutil.rmtree(folder.path, ignore_errors=True)
    except OSError as error:
        cache = quoted(str(cached_reader_path(key).parent), 200)
        raise MTLSError(f"cannot write to the cache {cache}: {error.strerror}. Set HF_HOME to move it.") from error
    accelerator.wait_for_everyone()
    load_ready_reader(reader, key)  # in the file's precision, so that this run equals a later one


def _cache_lock(key: str) -> FileLock:
    path = cached_reader_path(key).with_suffix(".lock")
    path.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(path)
    try:
        with lock.acquire(timeout=0):
            pass
    except Timeout:
        logger.info("Waiting for another run that is pre-training the same reader.")
    return lock


def _write_to_cache(model: MTLSPreTrainedModel, key: str) -> None:
    data = serialise_reader(model.base_model.embeddings.reader, key)
    replace_file(cached_reader_path(key), lambda file: file.write(data))


def _train_reader(
    model: MTLSPreTrainedModel,
    teacher: Teacher,
    recipe: Recipe,
    seed: int,
    folder: RunFolder,
    accelerator: Accelerator,
    save_model: Callable[[], None],
) -> dict[str, Any]:
    seed_torch(seed)
    imitation = Imitation(model)
    reset_own_weights(imitation)

    def sample(step: int) -> list[int]:
        size = min(recipe.batch_size, len(teacher))
        return list(np.random.default_rng([seed % 2**64, step]).choice(len(teacher), size, replace=False))

    def batches(step: int) -> list[dict[str, Any]]:
        chosen = sample(step)
        return [teacher.collate(chosen[accelerator.process_index :: accelerator.num_processes] or chosen)]

    steps, rate = recipe.steps or 1, recipe.learning_rate / model.config.reader_rate_scale
    job = Job("pre-training", imitation, list(imitation.parameters()), rate, steps, seed, batches, save_model)
    job.rate_shares = method_for(model.config, accelerator.device.type).rate_shares(model)
    progress = train(job, folder, accelerator)

    cosines = []
    for step in range(steps, steps + _SCORED_BATCHES):
        batch = send_to_device(teacher.collate(sample(step)), accelerator.device)
        with torch.no_grad():
            _, generated = imitation.read(batch["patches"], batch["counts"], batch.get("sentence_of_word"))
        cosines.append(F.cosine_similarity(generated, batch["teacher"]))
    return {
        "steps": steps,
        "batch_size": recipe.batch_size,
        teacher.unit: len(teacher),
        "loss": round(progress.loss, 4),
        "losses": progress.losses,
        "curve": progress.curve,
        "cosine": round(torch.cat(cosines).mean().item(), 4),
        "seconds": round(progress.seconds),
        "hardware": describe_hardware(accelerator),
    }
