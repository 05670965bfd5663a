"""Carries out a plan: labelled batches for each step, and the score on dev."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
import torch
from accelerate import Accelerator
from accelerate.utils import gather_object
from torch import nn

from mtls_hf.encode.rows import pad_arrays
from mtls_hf.encode.windows import Window, cut_windows, group_by_length
from mtls_hf.evaluation.lookup import Lookup
from mtls_hf.evaluation.taggers import score_answers
from mtls_hf.heads.several import sentence_targets
from mtls_hf.inference.checkpoints import load_model
from mtls_hf.inference.model_files import PathLike
from mtls_hf.inference.tagging import Tagger
from mtls_hf.modeling_mtls import MTLSForTokenClassification
from mtls_hf.text.sentence import UNLABELLED, Sentence
from mtls_hf.training import loop
from mtls_hf.training.disguise import Disguiser
from mtls_hf.training.model_card import describe_budget
from mtls_hf.training.plan import Plan
from mtls_hf.training.recipes import is_large_device, method_for
from mtls_hf.training.run_folder import RunFolder
from mtls_hf.training.schedule import Schedule, labelled_examples, sample_words
from mtls_hf.training.self_training import SelfTraining
from mtls_hf.training.stored_states import StoredStates

DEV_SAMPLE_WORDS = 4000
FROZEN_DEV_SAMPLE_WORDS = 12_000  # which cost little to score again
CPU_TRAINING_POSITIONS = 768  # a larger step is accumulated in parts, which bounds its memory
GPU_TRAINING_POSITIONS = 8192
FROZEN_TRAINING_POSITIONS = 32_768
FROZEN_BETAS = 0.9, 0.98  # most rows of the spelling table get a gradient only now and then


def train_tagger(
    tagger: Tagger,
    plan: Plan,
    train: list[Sentence],
    dev: list[Sentence],
    text: PathLike | None,
    folder: RunFolder,
    accelerator: Accelerator,
) -> dict[str, Any]:
    """Leaves the best checkpoint in `folder`, and returns its scores and the budget."""
    schedule = Schedule(labelled_examples(train, plan.columns), plan.batch_size, plan.seed, even_words=plan.is_frozen)
    lookup = Lookup.learn(schedule.examples)
    if plan.disguised_copies:
        schedule.copies = Disguiser(tagger.processor, train, plan.field, plan.seed).copies
    else:
        lookup.pairs = {}  # they are for `adapt`, whose guesses would only harm a tagger that is not made for transfer
    sample_size = FROZEN_DEV_SAMPLE_WORDS if plan.is_frozen and not plan.has_trees else DEV_SAMPLE_WORDS
    dev_sample = sample_words(labelled_examples(dev, plan.columns), sample_size)
    sentences: list[list[str]] = [example.words for example in schedule.examples]
    if text is not None and plan.learns_from_text:
        self_training = SelfTraining(tagger, text, plan.steps, plan.seed)
        schedule.copies = self_training.guesses
        sentences += self_training.sentences
    if plan.is_frozen and plan.layers:
        tagger.stored = stored = StoredStates(tagger.encoder, folder.scratch, accelerator)
        stored.add("dev", [example.words for example in dev_sample])  # exactly, so that its score is the saved model's
        stored.add("training", sentences, may_round=True)

    job = loop.Job(
        "fine-tuning",
        tagger.model,
        trained_parameters(tagger.model),
        plan.learning_rate,
        plan.steps,
        plan.seed,
        batches=lambda step: labelled_batches(tagger, schedule.batch(step), accelerator),
        save_model=lambda: folder.publish(partial(save_tagger, tagger, lookup)),
        score=(lambda: score_across_processes(tagger, dev_sample, accelerator)) if dev else None,
        fewest_steps=max(schedule.steps_per_epoch, plan.steps // 2) if plan.ends_when_converged else None,
    )
    if plan.is_frozen:
        job.score_items = tagger.head.count_items([example.tags for example in dev_sample])
        _suit_to_context(job, tagger)
    if plan.spelling_steps:
        job.earlier = _spelling_job(tagger, plan, schedule.examples, accelerator)
    progress = loop.train(job, folder, accelerator)

    scores: dict[str, Any] = {"metric": tagger.head.metric, "score": None, "baseline": None}
    if dev:
        if progress.best_step != progress.step:
            tagger.model.load_state_dict(load_model(folder.path).state_dict())
        scores = _scores_across_processes(tagger, dev, lookup, accelerator)
        del scores["words"]
    return scores | {
        "converged": progress.converged_step is not None,
        "best_step": progress.best_step,
        "learning_rate": plan.learning_rate,
        "disguised_copies": plan.disguised_copies,
        "spelling_steps": plan.spelling_steps,
        **describe_budget(tagger.model.config, schedule, progress, accelerator),
    }


def _suit_to_context(job: loop.Job, tagger: Tagger) -> None:
    job.max_gradient_norm = tagger.model.config.context_rate_scale  # which is 1 for the weights as they act
    job.betas, job.is_small = FROZEN_BETAS, True


def _spelling_job(tagger: Tagger, plan: Plan, examples: list[Sentence], accelerator: Accelerator) -> loop.Job:
    """Trains the context on spelling alone, at which it can afford many epochs before the backbone joins."""
    schedule = Schedule(examples, plan.spelling_batch_size, plan.seed, even_words=True)
    context = tagger.model.mtls.context
    assert context is not None
    job = loop.Job(
        "learning the spelling",
        tagger.model,
        [
            *context.leave_to_spelling(),
            *(weight for head in tagger.model.head_networks for weight in head.parameters()),
        ],
        plan.learning_rate,
        plan.spelling_steps,
        plan.seed,
        batches=lambda step: labelled_batches(tagger, schedule.batch(step), accelerator, spelling_only=True),
        save_model=lambda: None,
    )
    _suit_to_context(job, tagger)
    return job


def trained_parameters(model: MTLSForTokenClassification) -> list[nn.Parameter]:
    """With a reader, the vocabulary table stays frozen: the blend adapts covered words, in less time and memory."""
    if model.config.freeze_backbone:
        own = filter(None, (model.mtls.embeddings.reader, model.mtls.context, *model.head_networks))
        return [parameter for part in own for parameter in part.parameters()]
    frozen = model.get_input_embeddings().weight if model.config.use_glyphs else None
    return [parameter for parameter in model.parameters() if parameter is not frozen]


def save_tagger(tagger: Tagger, lookup: Lookup, folder: Path) -> None:
    tagger.model.save_pretrained(folder)
    tagger.processor.save_pretrained(folder)
    lookup.save(folder)


def labelled_batches(
    tagger: Tagger, examples: list[Sentence], accelerator: Accelerator, spelling_only: bool = False
) -> list[loop.Batch]:
    """This process's share of a step. Summed over batches and averaged over processes, the loss is the mean a word."""
    config, heads = tagger.model.config, tagger.heads
    share = examples[accelerator.process_index :: accelerator.num_processes]
    windows: list[Window] = []
    targets: list[np.ndarray] = []
    # Every process must take part in every step, so one without a share runs an example without its labels.
    for example in share or [Sentence(examples[0].words, [UNLABELLED] * len(examples[0].words))]:
        windows += (own := list(cut_windows(tagger.processor.word_tokenizer, example.words, config.position_limit)))
        targets += window_targets(sentence_targets(heads, example), own)

    labelled_words = sum(sum(map(any, zip(one.tags, *one.fields.values(), strict=True))) for one in examples)
    batches = []
    budget = GPU_TRAINING_POSITIONS if is_large_device(accelerator.device.type) else CPU_TRAINING_POSITIONS
    # Without backbone layers to run, a step is small, and its padding costs less than a second pass would.
    groups = group_by_length(
        windows,
        FROZEN_TRAINING_POSITIONS if config.freeze_backbone or spelling_only else budget // method_for(config).cost,
    )
    for group in groups:
        inputs = tagger.encoder.inputs([windows[index] for index in group])[0]
        inputs["targets"] = torch.from_numpy(pad_arrays([targets[index] for index in group], at_least=1))
        count = labelled_words / accelerator.num_processes
        batches.append(inputs | {"num_items_in_batch": count, "spelling_only": spelling_only})
    return batches


def window_targets(targets: np.ndarray, windows: Sequence[Window]) -> Iterator[np.ndarray]:
    """A sentence's targets for each of its windows. The words that are only context have none."""
    done = 0
    for window in windows:
        rows = np.zeros((len(window.words), targets.shape[1]), targets.dtype)
        rows[:, 0], rows[window.own] = 1, targets[done : done + len(window.own)]
        done += len(window.own)
        yield rows


def score_across_processes(tagger: Tagger, sentences: list[Sentence], accelerator: Accelerator) -> float:
    """What checkpoints are judged by: the score, or the mean over all fields."""
    result = _scores_across_processes(tagger, sentences, None, accelerator)
    return round(fmean(result.get("scores", {}).values() or [result["score"]]), 2)


def _scores_across_processes(
    tagger: Tagger, sentences: list[Sentence], lookup: Lookup | None, accelerator: Accelerator
) -> dict[str, Any]:
    """Each process tags its own sentences, with none repeated to even out the shares."""
    share = sentences[accelerator.process_index :: accelerator.num_processes]
    tagged = zip(share, tagger.annotate([sentence.words for sentence in share]), strict=True)
    gold, predicted = zip(*gather_object(list(tagged)), strict=True)
    return score_answers(tagger, gold, predicted, lookup)
