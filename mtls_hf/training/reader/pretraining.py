"""Teaches the SSS embedding to imitate the backbone's, and caches the result."""

import logging
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from typing import Any

import torch
import torch.nn.functional as F
from accelerate import Accelerator
from accelerate.utils import send_to_device
from filelock import FileLock, Timeout

from mtls_hf.backbones.loading import Backbone
from mtls_hf.configuration_mtls import MTLSConfig
from mtls_hf.data.plain_text import read_sentences
from mtls_hf.errors import MTLSError, quoted
from mtls_hf.files import PathLike
from mtls_hf.model.ready_readers import cached_reader_path, load_ready_reader, reader_key, serialise_reader
from mtls_hf.model.scaled import reset_own_weights
from mtls_hf.modeling_mtls import MTLSModel, MTLSPreTrainedModel
from mtls_hf.tokenization_mtls import MTLSTokenizer
from mtls_hf.training.engine.hardware import own_share
from mtls_hf.training.engine.loop import Job, seed_torch, train
from mtls_hf.training.engine.run_folder import RunFolder, fingerprint, replace_file, run_in
from mtls_hf.training.engine.sampler import random_for
from mtls_hf.training.planning.recipes import Recipe, method_for
from mtls_hf.training.reader.imitation import Imitation
from mtls_hf.training.reader.teachers import TeacherSentences, TeacherWords, teacher_for

logger = logging.getLogger(__name__)

Teacher = TeacherWords | TeacherSentences
Lessons = list[Any]  # what a teacher takes of a text
Bounds = tuple[int | None, int | None]  # the user's number of steps and batch size
_SCORED_BATCHES = 4


def pretrain_model(
    backbone: Backbone,
    config: MTLSConfig,
    processor: MTLSTokenizer,
    lessons: Lessons,
    bounds: Bounds,
    seed: int,
    folder: RunFolder,
    accelerator: Accelerator,
) -> dict[str, Any]:
    seed_torch(seed)
    model = MTLSModel.from_backbone(backbone, ready_reader=False, config=config)
    teacher, method = teacher_for(config)(backbone, processor, lessons), method_for(config, accelerator.device.type)
    recipe = method.pretraining_recipe(len(teacher), *bounds)
    save = partial(folder.publish, model.save_pretrained, processor.save_pretrained)
    record = _train_reader(model, teacher, recipe, seed, folder, accelerator, save)
    # Only a reader made the standard way may stand in for the standard one.
    is_standard = not lessons and seed == 0 and recipe == method.pretraining_recipe(len(teacher), None, None)
    if is_standard and isinstance(teacher, TeacherWords) and accelerator.is_main_process:
        try:
            with _cache_lock(key := reader_key(model.config, teacher.table)):
                _write_to_cache(model, key)
        except OSError as error:
            logger.warning("The reader could not be cached: %s.", error.strerror)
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
    bounds: Bounds,
    may_train: bool,
) -> None:
    """Gives `model` the shipped or cached reader for this text. If there is none, it may train and cache one.

    `bounds` are those of fine-tuning. They also hold for a reader that learns from sentences.
    """
    reader, method = model.base_model.embeddings.reader, method_for(model.config, accelerator.device.type)
    bounds = bounds if teacher_for(model.config).needs_text else (None, None)
    key = reader_key(model.config, backbone.load_model().get_input_embeddings().weight)
    key = fingerprint(key, lessons, *bounds, method.pretraining) if lessons else key
    if load_ready_reader(reader, key) or not may_train:
        return

    def work(folder: RunFolder) -> dict[str, Any]:
        teacher = teacher_for(model.config)(backbone, processor, lessons)
        return _train_reader(model, teacher, method.pretraining_recipe(len(teacher), *bounds), 0, folder, accelerator)

    try:
        with _cache_lock(key) if accelerator.is_main_process else nullcontext():
            # Another run may have made it while this one waited for the lock.
            accelerator.wait_for_everyone()
            if load_ready_reader(reader, key):
                return
            logger.info("Pre-training a reader for this backbone. It is cached, so this happens once.")
            run_in(cached_reader_path(key).with_suffix(""), [key], accelerator, work, is_kept=False)
            if accelerator.is_main_process:
                _write_to_cache(model, key)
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
    save_model: Callable[[], None] | None = None,
) -> dict[str, Any]:
    seed_torch(seed)
    imitation = Imitation(model)
    reset_own_weights(imitation)

    def sample(step: int) -> list[int]:
        size = min(recipe.batch_size, len(teacher))
        return list(random_for(seed, step).choice(len(teacher), size, replace=False))

    def batches(step: int) -> list[dict[str, Any]]:
        chosen = sample(step)
        return [teacher.collate(own_share(chosen, accelerator) or chosen)]

    steps, rate = recipe.steps, recipe.learning_rate / model.config.reader_rate_scale
    job = Job("pre-training", imitation, list(imitation.parameters()), rate, steps, seed, batches, save_model)
    shares = method_for(model.config, accelerator.device.type).rate_shares(model)
    progress = train([replace(job, rate_shares=shares)], folder, accelerator)
    cosines = []
    for step in range(steps, steps + _SCORED_BATCHES):
        batch = send_to_device(teacher.collate(sample(step)), accelerator.device)
        with torch.no_grad():
            _, generated = imitation.read(batch["patches"], batch["counts"], batch.get("sentence_of_word"))
        cosines.append(F.cosine_similarity(generated, batch["teacher"]))
    cosine = round(torch.cat(cosines).mean().item(), 4)
    return progress.record | {"batch_size": recipe.batch_size, teacher.unit: len(teacher), "cosine": cosine}
