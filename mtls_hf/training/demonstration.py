"""`demo`: the whole job on real Cantonese, beside the plain backbone."""

import logging
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from mtls_hf.data.cantonese import CREDIT, read_hkcancor
from mtls_hf.evaluation.lookup import Lookup
from mtls_hf.evaluation.taggers import score_sentences
from mtls_hf.inference.checkpoints import PathLike
from mtls_hf.inference.tagging import Tagger
from mtls_hf.training.finetuning import finetune
from mtls_hf.training.schedule import sample_words

logger = logging.getLogger(__name__)

TRAIN_WORDS = 20_000  # the size of a small treebank
DEV_WORDS = 1500
STEPS = 450
BATCH_SIZE = 16
LAYERS = 4
_SHOWN_SENTENCES = 4


def demo(
    output: PathLike | None = None,
    *,
    backbone: PathLike = "bert-base-cased",
    layers: int = LAYERS,
    max_steps: int = STEPS,
) -> dict[str, Any]:
    """Trains MTLS and the plain backbone for the same steps on the same batches, and scores both on the test split.

    The two taggers are kept in `output` if it is given.
    """
    train, dev, test = read_hkcancor()
    train, dev = sample_words(train, TRAIN_WORDS), sample_words(dev, DEV_WORDS)
    shown = [sentence for sentence in test if 6 <= len(sentence.words) <= 9][:_SHOWN_SENTENCES]
    lookup = Lookup.learn(train)
    runs = {}
    with TemporaryDirectory() as scratch:
        for preset in ("default", "plain"):
            logger.info("Training the preset %r on Cantonese.", preset)
            folder = Path(output or scratch, preset)
            record = finetune(
                train=train,
                dev=dev,
                output=folder,
                backbone=backbone,
                preset=preset,
                layers=layers,
                max_steps=max_steps,
                batch_size=BATCH_SIZE,
            )
            tagger = Tagger.from_pretrained(folder)
            runs[preset] = record | score_sentences(tagger, test, lookup)
            runs[preset]["examples"] = tagger.tag([sentence.words for sentence in shown])
    return {"data": CREDIT, "backbone": str(backbone), "layers": layers, "sentences": shown, **runs}
