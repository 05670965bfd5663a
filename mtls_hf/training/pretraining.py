"""`pretrain`: teaches the SSS embedding to imitate the backbone's, and caches the result."""

import logging
import math
import shutil
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from accelerate import Accelerator
from filelock import FileLock, Timeout

from ..backbone import load_backbone
from ..checkpoints import PathLike
from ..data import read_lines
from ..errors import MTLSError, located, quoted
from ..glyph_reader import reset_own_weights
from ..modeling_mtls import MTLSModel, MTLSPreTrainedModel
from ..ready_readers import cached_reader_path, load_ready_reader, reader_key, serialise_reader
from ..tokenization_mtls import MTLSTokenizer
from .imitation import Imitation, TeacherWords
from .loop import Job, check_counts, make_accelerator, seed_torch, train
from .run_folder import RunFolder, fingerprint, identify, replace_file

logger = logging.getLogger(__name__)

MOST_STEPS = 800
EPOCHS = 16
WORDS_PER_STEP = 512
LEARNING_RATE = 3e-3  # as it acts, before the reader's rate scale is divided out
_SCORED_WORDS = 2000


def pretrain(
    backbone: PathLike,
    output: PathLike,
    *,
    preset: str = "default",
    text: PathLike | None = None,
    max_steps: int | None = None,
    seed: int = 0,
    **settings: Any,
) -> dict[str, Any]:
    """Writes a complete `MTLSModel` and its processor to `output`, and returns the run's record.

    `text` is a plain text file whose words join the vocabulary's. Other keywords are fields of `MTLSConfig`.
    """
    check_counts(max_steps=max_steps)
    accelerator = make_accelerator()
    processor = MTLSTokenizer.from_backbone(backbone, preset, **settings)
    words = read_words(text, processor)
    run = fingerprint("pretrain", identify(backbone), preset, words, max_steps, seed, settings)
    folder = RunFolder(output, run, accelerator.is_main_process)
    if record := folder.finished_record():
        logger.info("This run has already finished.")
        return record

    with folder:
        seed_torch(seed)
        model = MTLSModel.from_backbone(backbone, preset, ready_reader=False, **settings)
        teacher = TeacherWords(backbone, processor, words)
        steps = max_steps or _default_steps(teacher)

        def save_model() -> None:
            folder.publish(lambda staging: (model.save_pretrained(staging), processor.save_pretrained(staging)))

        record = _train_reader(model, teacher, steps, seed, folder, accelerator, save_model)
        # Only a reader made the standard way may stand in for the standard one.
        if not words and steps == _default_steps(teacher) and seed == 0 and accelerator.is_main_process:
            key = reader_key(model.config, teacher.table)
            try:
                with _cache_lock(key):
                    _write_to_cache(model, key)
            except OSError as error:
                logger.warning("The reader could not be cached: %s.", error.strerror)
        folder.finish(record)
    return record


def read_words(text: PathLike | None, processor: MTLSTokenizer) -> list[str]:
    """The distinct words of a plain text file."""
    if text is None:
        return []
    words: dict[str, None] = {}
    for line in read_lines(text):
        with located(line.location):
            words |= {word.text: None for token in processor.splitter.split(line.text) for word in token.words}
    if not words:
        raise MTLSError(f"{quoted(str(text), 200)} has no words.")
    return list(words)


def ensure_pretrained_reader(
    model: MTLSPreTrainedModel, backbone: PathLike, processor: MTLSTokenizer, words: list[str], accelerator: Accelerator
) -> None:
    """Gives `model` the shipped or cached reader for these words, after training and caching it if there is none."""
    reader = model.base_model.embeddings.reader
    key = reader_key(model.config, load_backbone(backbone, {}).get_input_embeddings().weight)
    key = fingerprint(key, words) if words else key
    if load_ready_reader(reader, key):
        return
    try:
        with _cache_lock(key) if accelerator.is_main_process else nullcontext():
            # Another run may have made it while this one waited for the lock.
            accelerator.wait_for_everyone()
            if load_ready_reader(reader, key):
                return
            logger.info("Pre-training a reader for this backbone. It is cached, so this happens once.")
            with RunFolder(cached_reader_path(key).with_suffix(""), key, accelerator.is_main_process) as folder:
                teacher = TeacherWords(backbone, processor, words)
                _train_reader(model, teacher, _default_steps(teacher), 0, folder, accelerator, save_model=lambda: None)
            if accelerator.is_main_process:
                _write_to_cache(model, key)
                shutil.rmtree(folder.path)
    except OSError as error:
        cache = quoted(str(cached_reader_path(key).parent), 200)
        raise MTLSError(f"cannot write to the cache {cache}: {error.strerror}. Set HF_HOME to move it.") from error
    accelerator.wait_for_everyone()
    load_ready_reader(reader, key)  # in the file's precision, so that this run equals a later one


def _default_steps(teacher: TeacherWords) -> int:
    return min(MOST_STEPS, EPOCHS * math.ceil(len(teacher) / WORDS_PER_STEP))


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
    teacher: TeacherWords,
    steps: int,
    seed: int,
    folder: RunFolder,
    accelerator: Accelerator,
    save_model: Callable[[], None],
) -> dict[str, Any]:
    seed_torch(seed)
    imitation = Imitation(model)
    reset_own_weights(imitation)

    def sample(step: int, size: int) -> list[int]:
        chosen = np.random.default_rng([seed % 2**64, step]).choice(
            len(teacher), min(size, len(teacher)), replace=False
        )
        return list(chosen)

    def batches(step: int) -> list[dict[str, Any]]:
        return [teacher.collate(sample(step, WORDS_PER_STEP)[accelerator.process_index :: accelerator.num_processes])]

    rate = LEARNING_RATE / model.config.reader_rate_scale
    job = Job("pre-training", imitation, list(imitation.parameters()), rate, steps, seed, batches, save_model)
    progress = train(job, folder, accelerator)

    scored = {
        name: value.to(accelerator.device) for name, value in teacher.collate(sample(steps, _SCORED_WORDS)).items()
    }
    with torch.no_grad():
        generated = imitation.reader.generate(imitation.reader.pool(scored["patches"], scored["counts"]))
    return {
        "steps": steps,
        "words": len(teacher),
        "loss": round(progress.loss, 4),
        "cosine": round(F.cosine_similarity(generated, scored["teacher"]).mean().item(), 4),
        "seconds": round(progress.seconds),
    }
