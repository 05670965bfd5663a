"""The systems that speed.py races: how each is made, once, and how it is loaded."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import mtls_hf
from benchmarks.peers import pipelines as peers
from mtls_hf.onnx.cores import usable_workers
from mtls_hf.text.fields import UNIVERSAL_TAGS


class Contestant(NamedTuple):
    model: str  # its name in the work folder, where `{}` is the language
    make: Callable[[Path, Path], None]  # from the training file
    load: Callable[[Path], Any]  # gives a `peers.Tag`, or in `PARSERS` a `peers.Parse`


def _briefly(treebank: Path, model: Path, sentences: int = 100, **options: Any) -> None:
    """A tagger's weights do not change the work that it does. But with few `sentences`, `fast` keeps a second layer."""
    mtls_hf.finetune(train=mtls_hf.read_labelled(treebank)[:sentences], output=model, max_steps=1, **options)


def _untrained(backbone: str, preset: str, layers: int, treebank: Path, model: Path) -> None:
    labels = dict(enumerate(sorted(UNIVERSAL_TAGS)))
    mtls_hf.MTLSForTokenClassification.from_backbone(backbone, preset, layers, id2label=labels).save_pretrained(model)
    mtls_hf.MTLSTokenizer.from_backbone(backbone, preset).save_pretrained(model)


def _whole_treebank(treebank: Path, model: Path) -> None:
    mtls_hf.finetune(train=treebank, dev=treebank.with_name("dev.conllu.gz"), output=model, fields="all", fast=True)


def _tagger(model: Path, **options: Any) -> peers.Tag:
    return mtls_hf.Tagger.from_pretrained(model, **options).tag


def _parser(model: Path, **options: Any) -> peers.Parse:
    tagger = mtls_hf.Tagger.from_pretrained(model, **options)
    return partial(mtls_hf.predict, tagger, lines="sentences", workers=usable_workers())


def _both_precisions(name: str, usual: Contestant, int8: bool = False) -> dict[str, Contestant]:
    """`int8` is that of the one that is not the default."""
    return {name: usual, f"{name}, {'int8' if int8 else 'exact'}": usual._replace(load=partial(usual.load, int8=int8))}


def _on(backbone: str, preset: str, layers: int = 12, **options: Any) -> Contestant:
    make = partial(_untrained, backbone, preset, layers)
    return Contestant(f"{backbone}-{preset}-{layers}", make, partial(_tagger, **options))


CHECKPOINTS = {
    "fast": Contestant("treebank_fast_{}", _whole_treebank, _parser),
    "default": Contestant("default-{}", _briefly, _tagger),
}
TAGGERS = {
    **_both_precisions("fast", Contestant("fast-{}", partial(_briefly, sentences=1000, fast=True), _tagger)),
    **_both_precisions("default", CHECKPOINTS["default"]),
    "CRF": Contestant("crf-{}", partial(peers.train_crf, is_tagger=True), peers.crf_tagger),
    "UDPipe 1": Contestant("udpipe-{}", partial(peers.train_udpipe, is_tagger=True), peers.udpipe_tagger),
    "spaCy": Contestant("spacy-{}", partial(peers.train_spacy, is_tagger=True), peers.spacy_tagger),
    "XLM-R": _on("xlm-roberta-base", "plain", onnx=False),
    "BERT": _on("bert-base-cased", "plain", onnx=False),
    "paper": _on("bert-base-cased", "paper"),
    **_both_precisions("backbone", _on("bert-base-cased", "tuned"), int8=True),
    **_both_precisions("backbone, 4 layers", _on("bert-base-cased", "tuned", 4), int8=True),
}
PARSERS = {
    **_both_precisions("fast", CHECKPOINTS["fast"]),
    "UDPipe 1": Contestant("udpipe-all-{}", partial(peers.train_udpipe, is_tagger=False), peers.udpipe_parser),
    "spaCy": Contestant("spacy-all-{}", partial(peers.train_spacy, is_tagger=False), peers.spacy_parser),
}
