"""The fine-tuning task: labelled batches for each step, and the score on dev."""

from itertools import islice
from pathlib import Path

import torch
from accelerate import Accelerator
from accelerate.utils import gather_object
from torch import nn

from mtls_hf.data import Sentence
from mtls_hf.encode.windows import cut_windows, encode_windows, group_by_length
from mtls_hf.evaluation.lookup import Lookup
from mtls_hf.evaluation.scoring import metric_for, percent
from mtls_hf.inference.tagging import Tagger
from mtls_hf.modeling_mtls import IGNORED_LABEL, MTLSForTokenClassification
from mtls_hf.tokenization_mtls import MTLSTokenizer
from mtls_hf.training.loop import Batch

CPU_TRAINING_POSITIONS = 768  # a larger step is accumulated in parts, which bounds its memory
GPU_TRAINING_POSITIONS = 8192
_SENTENCE_READER_COST = 4  # its layers see about three patches for each of the backbone's positions


def trained_parameters(model: MTLSForTokenClassification) -> list[nn.Parameter]:
    """With a reader, the vocabulary table stays frozen: the blend adapts covered words, in less time and memory."""
    frozen = model.get_input_embeddings().weight if model.config.use_glyphs else None
    return [parameter for parameter in model.parameters() if parameter is not frozen]


def save_tagger(tagger: Tagger, lookup: Lookup, folder: Path) -> None:
    tagger.model.save_pretrained(folder)
    tagger.processor.save_pretrained(folder)
    lookup.save(folder)


def count_positions(processor: MTLSTokenizer, examples: list[Sentence], limit: int) -> int:
    return sum(window.positions for example in examples for window in cut_windows(processor, example.words, limit))


def labelled_batches(tagger: Tagger, examples: list[Sentence], accelerator: Accelerator) -> list[Batch]:
    """This process's share of a step. Summed over batches and averaged over processes, the loss is the mean a word."""
    config = tagger.model.config
    share = examples[accelerator.process_index :: accelerator.num_processes]
    windows, window_labels = [], []
    # Every process must take part in every step, so one without a share runs an example without its labels.
    for example in share or examples[:1]:
        labels = (config.label2id[tag] if share else IGNORED_LABEL for tag in example.tags)
        for window in cut_windows(tagger.processor, example.words, config.position_limit):
            windows.append(window)
            window_labels.append(list(islice(labels, len(window.own))))

    words_per_process = sum(len(example.words) for example in examples) / accelerator.num_processes
    batches = []
    budget = CPU_TRAINING_POSITIONS if accelerator.device.type == "cpu" else GPU_TRAINING_POSITIONS
    for group in group_by_length(windows, budget // _SENTENCE_READER_COST if config.read_sentences else budget):
        inputs, answers = encode_windows(tagger.processor, [windows[index] for index in group])
        label_ids = torch.full(answers.shape, IGNORED_LABEL)
        label_ids[answers] = torch.tensor([label for index in group for label in window_labels[index]])
        batches.append({**inputs, "labels": label_ids, "num_items_in_batch": words_per_process})
    return batches


def score_across_processes(tagger: Tagger, sentences: list[Sentence], accelerator: Accelerator) -> float:
    """Each process tags its own sentences, with none repeated to even out the shares."""
    share = sentences[accelerator.process_index :: accelerator.num_processes]
    tagged = zip((sentence.tags for sentence in share), tagger.tag([sentence.words for sentence in share]), strict=True)
    gold, predicted = zip(*gather_object(list(tagged)), strict=True)
    return percent(gold, predicted, metric_for(tagger.labels))
