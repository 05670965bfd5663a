"""UDPipe 1, spaCy's efficiency pipeline and the CRF, each trained on a treebank and loaded for a race.

A tagger learns UPOS alone. A whole pipeline is only timed, and so is trained just long enough to work.
"""

import gzip
import random
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import mtls_hf

Tag = Callable[[list[list[str]]], list[list[str]]]
Parse = Callable[[Path], Iterable[str]]  # from a text with a paragraph on each line to CoNLL-U

_TAGGER_WORDS, _PIPELINE_WORDS = 200_000, 40_000  # that training goes over, in whole passes
_UPOS_ALONE = ";".join(f"{use}_{field}=0" for use in ("use", "provide") for field in ("lemma", "xpostag", "feats"))


def _passes(treebank: Path, is_tagger: bool) -> int:
    words = sum(len(sentence.words) for sentence in mtls_hf.read_labelled(treebank))
    return max(1, (_TAGGER_WORDS if is_tagger else _PIPELINE_WORDS) // words)


def train_crf(treebank: Path, model: Path, is_tagger: bool) -> None:
    from benchmarks.peers.crf import CRF

    model.write_bytes(CRF.train(mtls_hf.read_labelled(treebank)).model)


def crf_tagger(model: Path) -> Tag:
    from benchmarks.peers.crf import CRF

    return CRF(model.read_bytes()).tag


def train_udpipe(treebank: Path, model: Path, is_tagger: bool) -> None:
    from ufal import udpipe

    reader, sentences, error = udpipe.InputFormat.newConlluInputFormat(), udpipe.Sentences(), udpipe.ProcessingError()
    reader.setText(gzip.decompress(treebank.read_bytes()).decode())
    while reader.nextSentence(sentence := udpipe.Sentence()):
        sentences.append(sentence)
    passes = f"iterations={min(20, _passes(treebank, is_tagger))}"
    parts = ("none", f"{passes};{_UPOS_ALONE}", "none") if is_tagger else ("epochs=3", passes, "iterations=1")
    data = udpipe.Trainer.train("morphodita_parsito", sentences, udpipe.Sentences(), *parts, error)
    if error.occurred():
        raise RuntimeError(error.message)
    model.write_bytes(data if isinstance(data, bytes) else data.encode(errors="surrogateescape"))


def udpipe_tagger(model: Path) -> Tag:
    from ufal import udpipe

    tagger = udpipe.Model.load(str(model))

    def tag(words: list[str]) -> list[str]:
        sentence = udpipe.Sentence()
        for word in words:
            sentence.addWord(word)
        tagger.tag(sentence, tagger.DEFAULT)
        return [word.upostag for word in sentence.words][1:]

    return lambda sentences: list(map(tag, sentences))


def udpipe_parser(model: Path) -> Parse:
    from ufal import udpipe

    loaded = udpipe.Model.load(str(model))

    def parse(file: Path) -> list[str]:
        pipeline = udpipe.Pipeline(loaded, "tokenize", udpipe.Pipeline.DEFAULT, udpipe.Pipeline.DEFAULT, "conllu")
        return [pipeline.process(file.read_text(encoding="utf-8").replace("\n", "\n\n"))]

    return parse


def train_spacy(treebank: Path, model: Path, is_tagger: bool) -> None:
    import spacy
    from spacy.cli.init_config import init_config
    from spacy.tokens import Doc
    from spacy.training import Example

    spacy.util.fix_random_seed(0)
    parts = ["tagger"] if is_tagger else ["tagger", "morphologizer", "trainable_lemmatizer", "parser"]
    nlp = spacy.util.load_model_from_config(
        init_config(lang="xx", pipeline=parts, optimize="efficiency"), auto_fill=True
    )

    def example(sentence: mtls_hf.Sentence) -> Any:
        fields, gold = sentence.fields, {"tags": sentence.tags}
        if not is_tagger:
            heads = [int(head) - 1 if int(head) else word for word, head in enumerate(fields["head"])]
            gold = {"tags": fields["xpos"], "pos": sentence.tags, "morphs": fields["feats"], "lemmas": fields["lemma"]}
            gold |= {"heads": heads, "deps": ["ROOT" if label == "root" else label for label in fields["deprel"]]}
        return Example(Doc(nlp.vocab, sentence.words), Doc(nlp.vocab, sentence.words, **gold))

    examples = list(map(example, mtls_hf.read_labelled(treebank)))
    optimizer = nlp.initialize(lambda: examples)
    for _ in range(_passes(treebank, is_tagger)):
        for batch in spacy.util.minibatch(random.sample(examples, len(examples)), 16):
            nlp.update(batch, drop=0.1, sgd=optimizer)
    nlp.to_disk(model)


def spacy_tagger(model: Path) -> Tag:
    import spacy
    from spacy.tokens import Doc

    nlp = spacy.load(model)
    return lambda sentences: [
        [word.tag_ for word in doc] for doc in nlp.pipe((Doc(nlp.vocab, words) for words in sentences), batch_size=64)
    ]


def spacy_parser(model: Path) -> Parse:
    import spacy

    nlp = spacy.load(model)

    def parse(file: Path) -> Iterator[str]:
        for doc in nlp.pipe(file.read_text(encoding="utf-8").splitlines(), batch_size=64):
            for sentence in doc.sents:
                before = sentence.start - 1
                lines = (
                    f"{w.i - before}\t{w.text}\t{w.lemma_}\t{w.pos_}\t{w.tag_}\t{w.morph}\t"
                    f"{0 if w.head.i == w.i else w.head.i - before}\t{w.dep_}\t_\t_\n"
                    for w in sentence
                )
                yield f"# text = {sentence.text}\n{''.join(lines)}\n"

    return parse
