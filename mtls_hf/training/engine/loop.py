"""The training loop that pre-training and fine-tuning share: Accelerate, progress, checkpoints and resuming."""

import logging
import math
import time
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import torch
from accelerate import Accelerator
from accelerate.utils import send_to_device
from torch import nn
from tqdm import tqdm

from mtls_hf.errors import MTLSError
from mtls_hf.model.attention import without_cudnn_attention
from mtls_hf.training.engine.hardware import describe_hardware, trains_in_cpu_bf16
from mtls_hf.training.engine.run_folder import RunFolder

logger = logging.getLogger(__name__)

WARM_UP_SHARE = 0.1
CHECKPOINTS = 8  # a run scores dev and saves its model at this many evenly spaced steps
FEWEST_STEPS_BETWEEN_CHECKPOINTS = 10
CURVE_POINTS = 50
SECONDS_BETWEEN_SAVED_STATES = 120
PATIENCE = 3  # checkpoints without a better dev score, after which a run has converged
COOL_DOWN_SHARE = 0.1  # of the planned steps, in which the rate of a converged run falls to zero
MOST_LOST_POINTS = 0.3  # of the dev score that a tagger started with

_CARRIED_ON = "start_score", "best_score", "has_saved", "seconds"  # from one job's progress to the next

Batch = dict[str, Any]


def seed_torch(*numbers: int) -> None:
    seed = int(np.random.SeedSequence([number % 2**64 for number in numbers]).generate_state(1)[0])
    # Seeding the GPUs that are not there takes a millisecond, at every step.
    (torch if torch.accelerator.is_available() else torch.default_generator).manual_seed(seed)


def learning_rate_share(step: int, steps: int) -> float:
    """Linear warm-up, then linear decay. Neither the first step nor the last is wasted on a rate of zero."""
    warm_up = max(1, round(WARM_UP_SHARE * steps))
    return min((step + 1) / warm_up, (steps - step) / max(1, steps - warm_up))


@dataclass(frozen=True)
class Job:
    """A stage, as the loop sees it."""

    name: str
    module: nn.Module
    parameters: list[nn.Parameter]
    learning_rate: float
    steps: int
    seed: int
    batches: Callable[[int], list[Batch]]  # this process's batches for a step; their losses add up
    save_model: Callable[[], None] | None = None  # a first stage saves none and has no curve
    score: Callable[[], float] | None = None  # on dev; higher is better
    fewest_steps: int | None = None  # if set, it ends early once it has converged, but not before this
    score_items: int | None = None  # if set, a later checkpoint wins unless it is worse beyond chance on so many
    is_small: bool = False  # its steps have few words, and run no layer of a backbone
    max_gradient_norm: float = 1.0
    weight_decay: float = 0.05
    rate_shares: dict[nn.Parameter, float] = field(default_factory=dict)  # of `learning_rate`; 1 for all others
    trained_share: float = 0.2  # likewise, for the weights that the job before has trained
    betas: tuple[float, float] = (0.9, 0.999)
    prefers_last: bool = False  # over a better one, unless it is clearly worse than the start
    begin: Callable[[], None] | None = None  # called first, also on resuming
    finish_step: Callable[[], bool] | None = None  # it may adjust the weights, and says whether the job is done
    probe: tuple[int, Callable[[], list[float]]] | None = None  # a measurement, and the step after which it is taken


@dataclass
class Progress:
    step: int = 0
    loss: float = math.nan  # a running mean
    losses: list[float] = field(default_factory=list)  # its value at each checkpoint
    curve: list[dict[str, float]] = field(default_factory=list)  # each has `step`, and `loss`, `dev` or both
    probed: list[float] = field(default_factory=list)
    start_score: float = -math.inf
    done_step: int | None = None
    has_saved: bool = False  # in this job or an earlier one
    best_step: int = 0
    best_score: float | None = None
    seconds: float = 0.0
    stale_checkpoints: int = 0
    converged_step: int | None = None
    hardware: str = ""

    @property
    def record(self) -> dict[str, Any]:
        own: dict[str, Any] = {
            "steps": self.step,
            "best_step": self.best_step,
            "converged": self.converged_step is not None,
        }
        own |= {"losses": self.losses, "curve": self.curve, "seconds": round(self.seconds), "hardware": self.hardware}
        return own | ({"loss": self.losses[-1]} if self.losses else {})

    def last_step(self, job: Job) -> int:
        if self.done_step is not None:
            return self.done_step
        if self.converged_step is None:
            return job.steps
        return min(job.steps, self.converged_step + math.ceil(COOL_DOWN_SHARE * job.steps))

    def rate_share(self, job: Job) -> float:
        if self.converged_step is None:
            return learning_rate_share(self.step, job.steps)
        last = self.last_step(job)
        return learning_rate_share(self.converged_step, job.steps) * (last - self.step) / (last - self.converged_step)


def progress_bar(name: str, total: int, done: int, unit: str, is_shown: bool) -> tqdm:
    bar = tqdm(desc=name, total=total, initial=done, unit=unit, disable=not is_shown)
    bar.mininterval = 0.2 if getattr(bar, "fp", None) and bar.fp.isatty() else 20  # spare log files
    return bar


def train(
    jobs: Sequence[Job], folder: RunFolder, accelerator: Accelerator, start_score: float | None = None
) -> Progress:
    """Runs the jobs in turn, and returns the last one's progress. A later job trains all the weights of the one before.

    A step's batches and dropout depend only on its number and the seed, so a resumed run equals an unbroken one.
    `start_score` is that of a model that is in the folder already, which no clearly worse one then replaces.
    """
    resumed, progress = (folder.load_state() or {}).get("job"), Progress()
    if start_score is not None and not resumed:
        progress.start_score = progress.best_score = start_score
        _add_point(progress, accelerator, dev=start_score)
    first = [job.name for job in jobs].index(resumed) if resumed else 0
    for number, job in enumerate(jobs[first:], first):
        if job.begin:
            job.begin()
        if number:
            trained = dict.fromkeys(jobs[number - 1].parameters, job.trained_share)
            job = replace(job, rate_shares=job.rate_shares | trained)
        if number > first:  # what the last job made is kept, if it stays the best
            progress = Progress(**{name: getattr(progress, name) for name in _CARRIED_ON})
            _add_point(progress, accelerator, dev=_keep_if_best(job, progress))
        progress = _run(job, progress, folder, accelerator, is_resumed=job.name == resumed)
    progress.hardware = describe_hardware(accelerator, jobs[-1].is_small)
    return progress


def _run(job: Job, progress: Progress, folder: RunFolder, accelerator: Accelerator, is_resumed: bool) -> Progress:
    learned = {weight: weight.requires_grad for weight in job.module.parameters()}
    module, optimizer = prepare(job, accelerator)
    if is_resumed:
        progress = _resume(job, folder.load_state() or {}, optimizer, accelerator)
    interval = max(FEWEST_STEPS_BETWEEN_CHECKPOINTS, math.ceil(job.steps / CHECKPOINTS))
    last_saved = time.monotonic()
    started, model_due = last_saved - progress.seconds, last_saved + SECONDS_BETWEEN_SAVED_STATES

    with progress_bar(job.name, job.steps, progress.step, "step", folder.is_writer and job.steps > 0) as bar:
        while progress.step < progress.last_step(job):
            for group in optimizer.param_groups:
                group["lr"] = job.learning_rate * progress.rate_share(job) * group["rate_share"]
            loss = take_step(job, progress.step, module, optimizer, accelerator)
            progress.loss = loss if math.isnan(progress.loss) else 0.9 * progress.loss + 0.1 * loss
            progress.step += 1
            if job.finish_step and job.finish_step():
                progress.done_step = progress.step
            if job.probe and job.probe[0] == progress.step:
                job.module.eval()
                progress.probed = job.probe[1]()
            is_checkpoint, score = progress.step % interval == 0 or progress.step == progress.last_step(job), None
            if is_checkpoint:
                progress.losses.append(round(progress.loss, 4))
                # Without a score to choose by, a model that a later one will replace is seldom worth its time.
                is_wanted = job.score or progress.step == progress.last_step(job) or time.monotonic() > model_due
                _check_weights(job, progress)
                if is_wanted:
                    score, model_due = _keep_if_best(job, progress), time.monotonic() + SECONDS_BETWEEN_SAVED_STATES
                _notice_convergence(job, progress)
                bar.total = progress.last_step(job)
            if job.save_model and (is_checkpoint or progress.step % math.ceil(job.steps / CURVE_POINTS) == 0):
                _add_point(progress, accelerator, loss=round(progress.loss, 4), dev=score)
            progress.seconds = time.monotonic() - started
            is_due = is_checkpoint or time.monotonic() - last_saved > SECONDS_BETWEEN_SAVED_STATES
            if is_due and progress.step < progress.last_step(job):
                folder.save_state(_state(job, progress, optimizer, accelerator))
                last_saved = time.monotonic()
            best = {} if progress.best_score is None else {"best dev": f"{progress.best_score:.1f}"}
            bar.set_postfix({"loss": f"{progress.loss:.3f}", **best}, refresh=False)
            bar.update()
    accelerator.unwrap_model(module, keep_fp32_wrapper=False).eval()
    for weight, learns in learned.items():
        weight.requires_grad_(learns)
    accelerator.free_memory()
    accelerator.wait_for_everyone()
    return progress


def prepare(job: Job, accelerator: Accelerator) -> tuple[nn.Module, Any]:
    job.module.requires_grad_(False)
    for parameter in job.parameters:
        parameter.requires_grad_(True)
    job.module.to(accelerator.device)
    kinds: dict[tuple[float, float], list[nn.Parameter]] = {}
    for parameter in job.parameters:
        parameter.grad = torch.zeros_like(parameter)  # so that a resumed run's first step is like any other
        kind = job.weight_decay * (parameter.ndim > 1), job.rate_shares.get(parameter, 1.0)
        kinds.setdefault(kind, []).append(parameter)
    groups = [{"params": them, "weight_decay": decay, "rate_share": share} for (decay, share), them in kinds.items()]
    module, optimizer = accelerator.prepare(
        job.module, torch.optim.AdamW(groups, job.learning_rate, job.betas, fused=True)
    )
    return module, optimizer


def take_step(job: Job, step: int, module: nn.Module, optimizer: Any, accelerator: Accelerator) -> float:
    seed_torch(job.seed, step, accelerator.process_index)
    batches = job.batches(step)  # which may use the model
    if not all(part.training for part in (module, job.module, *job.module.children())):
        module.train()
    total = torch.zeros((), device=accelerator.device)
    for batch in batches:
        with nullcontext() if batch is batches[-1] else accelerator.no_sync(module), without_cudnn_attention():
            with torch.autocast("cpu", enabled=trains_in_cpu_bf16(accelerator, job.is_small)):
                output = module(**send_to_device(batch, accelerator.device))
            loss = getattr(output, "loss", output)
            accelerator.backward(loss)
        total += loss.detach()
    norm = accelerator.clip_grad_norm_(job.parameters, job.max_gradient_norm)
    mean_loss: float = accelerator.reduce(total, "mean").item()
    # Under fp16 an infinite gradient is routine: the scaler skips that step.
    if not math.isfinite(mean_loss) or (accelerator.scaler is None and not norm.isfinite()):
        raise _diverged(step)
    optimizer.step()
    optimizer.zero_grad(set_to_none=False)  # on a CPU, allocating them anew each step is slow
    return mean_loss


def _diverged(step: int) -> MTLSError:
    return MTLSError(
        f"the loss turned NaN or infinite at step {step + 1}, so training stopped. The output folder keeps the last "
        "good checkpoint, if there was one. Try a lower learning rate, with a new output folder."
    )


def _add_point(progress: Progress, accelerator: Accelerator, **values: float | None) -> None:
    if known := {name: value for name, value in values.items() if value is not None}:
        progress.curve.append({"step": progress.step, **known})
        accelerator.log(known, step=progress.step)


def _check_weights(job: Job, progress: Progress) -> None:
    if not all(parameter.isfinite().all() for parameter in job.parameters):
        raise _diverged(progress.step - 1)


def _keep_if_best(job: Job, progress: Progress) -> float | None:
    job.module.eval()
    score = job.score() if job.score else None
    is_better = score is None or progress.best_score is None or score > progress.best_score
    progress.stale_checkpoints = 0 if is_better else progress.stale_checkpoints + 1
    if is_better:
        progress.best_score = score
    if score is None or (
        score >= progress.start_score - MOST_LOST_POINTS
        and (job.prefers_last or score >= (progress.best_score or 0) - _chance(job, score))
    ):
        progress.best_step = progress.step
        if job.save_model:
            job.save_model()
            progress.has_saved = True
    return score


def _chance(job: Job, percent: float) -> float:
    """A score's standard error. The rate is lowest at the end, so the last checkpoint is usually the best."""
    return math.sqrt(percent * (100 - percent) / job.score_items) if job.score_items else 0.0


def _notice_convergence(job: Job, progress: Progress) -> None:
    may_end = job.fewest_steps is not None and progress.step >= job.fewest_steps
    if may_end and progress.converged_step is None and progress.stale_checkpoints >= PATIENCE:
        progress.converged_step = progress.step


def _state(job: Job, progress: Progress, optimizer: Any, accelerator: Accelerator) -> dict[str, Any]:
    return {
        "job": job.name,
        "progress": vars(progress),
        "weights": [parameter.detach() for parameter in job.parameters],
        "optimizer": optimizer.state_dict(),
        "scaler": accelerator.scaler and accelerator.scaler.state_dict(),
    }


def _resume(job: Job, state: dict[str, Any], optimizer: Any, accelerator: Accelerator) -> Progress:
    with torch.no_grad():
        for parameter, saved in zip(job.parameters, state["weights"], strict=True):
            parameter.copy_(saved)
    optimizer.load_state_dict(state["optimizer"])
    if accelerator.scaler and state["scaler"]:
        accelerator.scaler.load_state_dict(state["scaler"])
    logger.info("Resuming after step %d of %d.", state["progress"]["step"], job.steps)
    return Progress(**state["progress"])
