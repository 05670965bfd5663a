"""The batches of a step of fine-tuning, and the weights that they train."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from accelerate import Accelerator
from torch import nn

from mtls_hf.encode.rows import pad_arrays
from mtls_hf.encode.windows import Window, cut_windows, group_by_length
from mtls_hf.heads.several import sentence_targets
from mtls_hf.modeling_mtls import MTLSForTokenClassification
from mtls_hf.tagger.tagging import Tagger
from mtls_hf.text.sentence import UNLABELLED, Sentence
from mtls_hf.training.engine import loop
from mtls_hf.training.planning.recipes import is_large_device, method_for

CPU_TRAINING_POSITIONS = 768  # a larger step is accumulated in parts, which bounds its memory
GPU_TRAINING_POSITIONS = 8192
FROZEN_TRAINING_POSITIONS = 32_768


def trained_parameters(model: MTLSForTokenClassification) -> list[nn.Parameter]:
    """With a reader, the vocabulary table stays frozen: the blend adapts covered words, in less time and memory."""
    if model.config.freeze_backbone:
        own = filter(None, (model.mtls.embeddings.reader, model.mtls.context, *model.head_networks))
        return [parameter for part in own for parameter in part.parameters()]
    frozen = model.get_input_embeddings().weight if model.config.use_glyphs else None
    return [parameter for parameter in model.parameters() if parameter is not frozen]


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
    device = accelerator.device.type
    budget = GPU_TRAINING_POSITIONS if is_large_device(device) else CPU_TRAINING_POSITIONS
    # Without backbone layers to run, a step is small, and its padding costs less than a second pass would.
    groups = group_by_length(
        windows,
        FROZEN_TRAINING_POSITIONS
        if config.freeze_backbone or spelling_only
        else budget // method_for(config, device).cost,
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
