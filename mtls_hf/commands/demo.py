"""`demo`: the whole job on real Cantonese, beside the plain backbone."""

import logging
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from mtls_hf.backbones.catalogue import BERT
from mtls_hf.commands.finetune import finetune
from mtls_hf.data.cantonese import CREDIT, read_hkcancor
from mtls_hf.evaluation.lookup import Lookup
from mtls_hf.evaluation.scoring import compare, scores_of
from mtls_hf.files import PathLike
from mtls_hf.tagger.tagging import Tagger
from mtls_hf.training.engine.sampler import sample_words

logger = logging.getLogger(__name__)

TRAIN_WORDS = 20_000  # the size of a small treebank
DEV_WORDS = 1500
STEPS = 200
BATCH_SIZE = 16
LAYERS = 4
_SHOWN_SENTENCES = 4


def demo(
    output: PathLike | None = None,
    *,
    backbone: PathLike | None = None,
    fast: bool = False,
    layers: int = LAYERS,
    max_steps: int = STEPS,
) -> dict[str, Any]:
    """Trains `finetune`'s default, or its `fast` tagger, and plain BERT, and scores both on the test split.

    `layers` and `max_steps` are the plain backbone's. With `backbone`, MTLS trains that too, on the same batches.
    The two taggers are kept in `output` if it is given.
    """
    train, dev, test = read_hkcancor()
    train, dev = sample_words(train, TRAIN_WORDS), sample_words(dev, DEV_WORDS)
    shown = [sentence for sentence in test if 6 <= len(sentence.words) <= 9][:_SHOWN_SENTENCES]
    lookup, runs = Lookup.learn(train), {}
    source = {"backbone": backbone} if backbone else {"backbone": BERT.name, "revision": BERT.revision}
    tuned: dict[str, Any] = {**source, "layers": layers, "max_steps": max_steps, "batch_size": BATCH_SIZE}
    ours = {"fast": fast} if fast or backbone is None else tuned
    with TemporaryDirectory() as scratch:
        for name, options in (("default", ours), ("plain", tuned | {"preset": "plain"})):
            logger.info("Training the %s tagger on Cantonese.", name)
            folder = Path(output or scratch, name)
            record = finetune(train=train, dev=dev, output=folder, **options)
            tagger = Tagger.from_pretrained(folder)
            runs[name] = record | scores_of(compare(tagger, test), lookup)
            runs[name]["examples"] = tagger.tag([sentence.words for sentence in shown])
    return {"data": CREDIT, "backbone": str(tuned["backbone"]), "layers": layers, "sentences": shown, **runs}
