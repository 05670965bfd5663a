"""Carries out a plan: labelled batches for each step, and the score on dev."""

import logging
import math
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any

from accelerate import Accelerator
from accelerate.utils import gather_object

from mtls_hf.evaluation.lookup import Lookup
from mtls_hf.evaluation.scoring import scores_of
from mtls_hf.heads.comparison import Comparison, totals
from mtls_hf.tagger.checkpoints import load_model
from mtls_hf.tagger.tagging import Tagger
from mtls_hf.text.sentence import Sentence
from mtls_hf.training.corpus.disguise import Disguiser
from mtls_hf.training.corpus.material import Material
from mtls_hf.training.corpus.self_training import SelfTraining
from mtls_hf.training.engine import loop
from mtls_hf.training.engine.run_folder import RunFolder
from mtls_hf.training.engine.sampler import Schedule, hold_back, labelled_examples, sample_words
from mtls_hf.training.planning.plan import Plan
from mtls_hf.training.planning.recipes import method_for
from mtls_hf.training.publish.model_card import describe_budget
from mtls_hf.training.tagger.batches import labelled_batches, trained_parameters
from mtls_hf.training.tagger.calibration import fit_temperatures, set_temperatures
from mtls_hf.training.tagger.corrections import Corrections
from mtls_hf.training.tagger.stored_states import StoredStates

logger = logging.getLogger(__name__)

DEV_SAMPLE_WORDS = 4000
FROZEN_DEV_SAMPLE_WORDS = 12_000  # which cost little to score again
FROZEN_BETAS = 0.9, 0.98  # most rows of the spelling table get a gradient only now and then

_LATE_STEP_SHARE = 0.5  # after which the sentences that were kept for calibration join the others


def train_tagger(
    tagger: Tagger, plan: Plan, material: Material, folder: RunFolder, accelerator: Accelerator
) -> dict[str, Any]:
    """Leaves the best checkpoint in `folder`, and returns its scores and the budget."""
    schedule = _schedule(material.train + material.invented, plan)
    lookup = Lookup.learn(material.train, material.word_list, material.known)
    if not plan.disguised_copies:
        lookup.pairs = {}  # they are for `adapt`, whose guesses would only harm a tagger that is not made for transfer
    sample_size = FROZEN_DEV_SAMPLE_WORDS if plan.is_frozen and not plan.has_trees else DEV_SAMPLE_WORDS
    dev_sample = sample_words(labelled_examples(material.dev, plan.columns), sample_size)
    _prepare_inputs(tagger, plan, material, schedule, dev_sample, folder, accelerator)

    job = loop.Job(
        "fine-tuning",
        tagger.model,
        trained_parameters(tagger.model),
        plan.learning_rate,
        plan.steps,
        plan.seed,
        batches=lambda step: labelled_batches(tagger, schedule.batch(step), accelerator),
        save_model=lambda: folder.publish(partial(save_tagger, tagger, lookup)),
        score=(lambda: score_across_processes(tagger, dev_sample, accelerator)) if dev_sample else None,
        fewest_steps=max(schedule.steps_per_epoch, plan.steps // 2) if plan.ends_when_converged else None,
        guards_start=plan.is_same_task,
        rate_shares=method_for(tagger.model.config, accelerator.device.type).rate_shares(tagger.model),
    )
    if plan.is_frozen:
        job.score_items = totals(Comparison(tagger.heads, dev_sample, dev_sample).main)[1]
        _suit_to_context(job, tagger)
    early, late = hold_back(material.train, plan.late_words)
    if late:
        late_step = math.ceil(_LATE_STEP_SHARE * plan.steps)
        schedule.start_with(early + material.invented, late_step)
        job.probe = late_step, partial(fit_temperatures, tagger, late)
    if plan.spelling_steps:
        job.earlier = _spelling_job(tagger, plan, early + material.invented, accelerator)
    corrections = _make_corrections(job, tagger, plan, material, accelerator) if plan.is_correction else None
    progress = loop.train(job, folder, accelerator)

    if progress.best_step != progress.step:
        tagger.model.load_state_dict(load_model(folder.path).state_dict())
    accelerator.wait_for_everyone()  # or one might still be reading the files that are written next
    if temperatures := fit_temperatures(tagger, dev_sample) if dev_sample else progress.probed:
        set_temperatures(tagger, temperatures)
        job.save_model()
    scores: dict[str, Any] = {"metric": tagger.head.metric, "score": None, "baseline": None}
    if material.dev:
        scores = _scores_across_processes(tagger, material.dev, lookup, accelerator)
        del scores["words"]
    if corrections:
        scores["corrections"] = {"mistakes": corrections.count, "left": (left := corrections.count_left())}
        if 2 * left > corrections.count and progress.best_step:
            logger.warning("Most corrections were not learned. Train on all your sentences, or give --epochs.")
    if job.guards_start and not progress.best_step:
        logger.warning("Training only lowered the dev score, so the tagger is saved as it was.")
    return scores | {
        "converged": progress.converged_step is not None,
        "best_step": progress.best_step,
        "learning_rate": plan.learning_rate,
        "disguised_copies": plan.disguised_copies,
        "spelling_steps": plan.spelling_steps,
        **describe_budget(tagger.model.config, schedule, progress, accelerator),
    }


def _schedule(sentences: list[Sentence], plan: Plan) -> Schedule:
    return Schedule(labelled_examples(sentences, plan.columns), plan.batch_size, plan.seed, even_words=plan.is_frozen)


def _prepare_inputs(
    tagger: Tagger,
    plan: Plan,
    material: Material,
    schedule: Schedule,
    dev: list[Sentence],
    folder: RunFolder,
    accelerator: Accelerator,
) -> None:
    """Gives the schedule what it adds to each step, and runs a frozen backbone on all of it."""
    if plan.disguised_copies:
        schedule.copies = Disguiser(tagger.processor, material.train, plan.field, plan.seed).copies
    sentences: list[list[str]] = [example.words for example in schedule.examples]
    if material.text is not None and plan.learns_from_text:
        self_training = SelfTraining(tagger, material.text, material.word_list, plan.steps, plan.seed)
        schedule.copies = self_training.guesses
        sentences += self_training.sentences
    if plan.is_frozen and plan.layers and tagger.stored is None:
        tagger.stored = stored = StoredStates(tagger.encoder, folder.scratch, accelerator)
        stored.add("dev", [example.words for example in dev])  # exactly, so that its score is the saved model's
        stored.add("training", sentences, may_round=True)


def _make_corrections(
    job: loop.Job, tagger: Tagger, plan: Plan, material: Material, accelerator: Accelerator
) -> Corrections:
    """Turns `job` into one that changes the tagger as little as it can."""
    tagger.model.to(accelerator.device)
    corrections = Corrections(tagger, material.train, material.known, plan.new_labels, plan.seed)
    job.name, job.module, job.parameters = "correcting", corrections.module, corrections.parameters
    job.batches, job.finish_step, job.prefers_last = corrections.batches, corrections.finish_step, True
    job.rate_shares = {}
    job.learning_rate *= bool(corrections.count)  # Adam would make whole steps of rounding errors
    return corrections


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
        has_curve=False,
    )
    _suit_to_context(job, tagger)
    return job


def save_tagger(tagger: Tagger, lookup: Lookup, folder: Path) -> None:
    tagger.model.save_pretrained(folder)
    tagger.processor.save_pretrained(folder)
    lookup.save(folder)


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
    return scores_of(Comparison(tagger.heads, gold, predicted), lookup)
