"""The batches of a step of fine-tuning, and the weights that they train."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from accelerate import Accelerator

from mtls_hf.encode.rows import pad_arrays
from mtls_hf.encode.windows import Window, cut_windows, group_by_length
from mtls_hf.heads.several import sentence_targets
from mtls_hf.tagger.tagging import Tagger
from mtls_hf.text.sentence import UNLABELLED, Sentence
from mtls_hf.training.engine import loop
from mtls_hf.training.engine.hardware import own_share
from mtls_hf.training.planning.recipes import is_large_device, method_for

CPU_TRAINING_POSITIONS = 768  # a larger step is accumulated in parts, which bounds its memory
GPU_TRAINING_POSITIONS = 8192
FROZEN_TRAINING_POSITIONS = 32_768


def labelled_batches(
    tagger: Tagger,
    examples: list[Sentence],
    accelerator: Accelerator,
    spelling_only: bool = False,
    known: dict[int, np.ndarray | None] | None = None,
) -> list[loop.Batch]:
    """This process's share of a step. Summed over batches and averaged over processes, the loss is the mean a word.

    `known` has a key for the `id` of each example that will come again, under which its targets are kept.
    """
    config, heads = tagger.model.config, tagger.heads
    share = own_share(examples, accelerator)
    windows: list[Window] = []
    targets: list[np.ndarray] = []
    # Every process must take part in every step, so one without a share runs an example without its labels.
    for example in share or [Sentence(examples[0].words, [UNLABELLED] * len(examples[0].words))]:
        windows += (own := list(cut_windows(tagger.processor.word_tokenizer, example.words, config.position_limit)))
        if (its_targets := known.get(id(example)) if known else None) is None:
            its_targets = sentence_targets(heads, example)
            if known and id(example) in known:
                known[id(example)] = its_targets
        targets += window_targets(its_targets, own)

    labelled_words = sum(sum(map(any, zip(one.tags, *one.fields.values(), strict=True))) for one in examples)
    batches = []
    device = accelerator.device.type
    budget = GPU_TRAINING_POSITIONS if is_large_device(device) else CPU_TRAINING_POSITIONS
    # Without backbone layers to run, a step is small, and its padding costs less than a second pass would.
    is_small = spelling_only or not config.num_hidden_layers or tagger.encoder.stored is not None
    budget = FROZEN_TRAINING_POSITIONS if is_small else budget // method_for(config, device).cost
    for group in group_by_length(windows, budget):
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
