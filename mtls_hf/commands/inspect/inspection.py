"""`inspect`: how a backbone and the renderer see a text, which tells whether it needs MTLS at all."""

from collections import Counter, defaultdict
from contextlib import suppress
from functools import partial
from itertools import chain, count, islice
from pathlib import Path
from typing import Any

from mtls_hf.backbones.catalogue import full_name
from mtls_hf.backbones.choice import Choice, choose_backbone
from mtls_hf.backbones.loading import Backbone
from mtls_hf.commands.inspect.neighbours import describe_readings
from mtls_hf.commands.inspect.preview import draw_words
from mtls_hf.commands.predict.corpus_files import Corpus
from mtls_hf.configuration_mtls import MTLSConfig
from mtls_hf.data.detect.names import LabelColumn
from mtls_hf.data.plain_text import read_sentences
from mtls_hf.data.reading import read_labelled
from mtls_hf.encode.word_encoder import WordEncoder
from mtls_hf.errors import MTLSError, quoted
from mtls_hf.files import PathLike
from mtls_hf.tagger.saved_model import SavedModel
from mtls_hf.text.characters import NO_SCRIPT, nfc
from mtls_hf.text.word_order import WordOrder
from mtls_hf.tokenization_mtls import MTLSTokenizer
from mtls_hf.training.planning.starts import choose_for

PICTURE = "patches.png"
SHOWN_WORDS = 20
MOST_SHOWN_WORDS = 1000
_ADVICE_SENTENCES = 50_000  # which bounds the memory
_IDENTITY = ("model_type", "hidden_size")


def inspect(
    file: PathLike | None = None,
    *,
    backbone: PathLike | None = None,
    model: PathLike | None = None,
    picture: PathLike | None = PICTURE,
    words: int = SHOWN_WORDS,
    format: str | None = None,
    label_column: LabelColumn = None,
) -> dict[str, Any]:
    """Reads `file`, plain or labelled, or a folder, and returns `scripts`, `missing_characters`, `shown` and `picture`.

    `format` and `label_column` say how to read it, and without a file it reads standard input.
    With neither `backbone` nor `model`, `advice` has the backbone that `finetune` would pick, and the reason.
    `shown` has the most frequent `words` words, drawn ones first, and with `model` their neighbours and experts.
    For a file with trees, `word_order` has the eight features of WALS, and otherwise it is `None`.
    The picture has a row for each. It never replaces a file: a number is added to its name instead.
    """
    if not 1 <= words <= MOST_SHOWN_WORDS:
        raise MTLSError(f"words must be from 1 to {MOST_SHOWN_WORDS:,}, not {words}.")
    if picture is not None and Path(picture).suffix.lower() != ".png":
        raise MTLSError(f"the picture is a PNG file, so its name {quoted(str(picture), 200)} must end in .png.")
    is_advice_wanted = backbone is None and model is None
    saved = None if model is None else SavedModel(model)
    processor, speller, backbone = _load_processors(backbone, saved)
    orders = WordOrder()
    read = partial(read_sentences, splitter=processor.splitter, format=format, label_column=label_column)
    sentences = Corpus(file).each(lambda one: read(one.path, on_block=lambda block: orders.add(block.read_columns())))
    first = list(islice(sentences, _ADVICE_SENTENCES))
    if not first:
        raise MTLSError("none of the files has words that can be read.")
    choice = _advice(first, file, format, label_column) if is_advice_wanted else None
    if choice and choice.backbone:
        processor = speller = MTLSTokenizer.from_backbone(choice.opened or Backbone.pinned(choice.backbone), "frozen")
    counts = Counter(nfc(word) for sentence in chain(first, sentences) for word in sentence)

    tokenizer, scripts = speller.word_tokenizer, {word: _script(word, processor) for word in counts}
    ranked = sorted(counts, key=lambda word: (scripts[word] == NO_SCRIPT, tokenizer.is_covered(word), -counts[word]))
    shown = [{"word": word, "count": counts[word]} for word in ranked[:words]]
    has_backbone = backbone is not None
    if saved:
        network: Any = saved.load_model().mtls
        has_backbone |= network.config.num_hidden_layers > 0
        table = (Backbone(backbone).load_model() if backbone else network).get_input_embeddings().weight.detach()
        readings = describe_readings(WordEncoder(network, processor), speller, table, ranked[:words])
        shown = [entry | reading for entry, reading in zip(shown, readings, strict=True)]
    by_script: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for word, times in counts.items():
        by_script[scripts[word]][word] = times
    return {
        "words": counts.total(),
        "distinct_words": len(counts),
        "scripts": {
            script: _measure(by_script[script], processor, speller)
            for script in sorted(by_script, key=lambda script: -by_script[script].total())
        },
        "missing_characters": _missing_characters(counts, processor),
        "advice": choice and {"backbone": choice.backbone and choice.backbone.name, "reason": choice.reason},
        "has_backbone": has_backbone,
        "word_order": orders.features(),
        "shown": shown,
        "picture": None if picture is None else str(_save_picture(processor, ranked[:words], Path(picture))),
    }


def _advice(sentences: list[list[str]], file: PathLike | None, format: str | None, column: LabelColumn) -> Choice:
    labelled = []
    if file is not None and Path(file).is_file():
        with suppress(MTLSError):  # as for plain text
            labelled = read_labelled(file, format=format, label_column=column)
    return choose_for(labelled) if labelled else choose_backbone(sentences)


def _load_processors(
    backbone: PathLike | None, model: SavedModel | None
) -> tuple[MTLSTokenizer, MTLSTokenizer, PathLike | None]:
    """The one that draws, one with the backbone's vocabulary, and the backbone unless the model holds all of it."""
    if model is None:
        processor = MTLSTokenizer.from_backbone(backbone, "fast" if backbone is None else "tuned")
        return processor, processor, backbone
    config, processor = model.config, model.load_processor()
    if not config.use_glyphs:
        raise MTLSError("this model has no glyph reader to inspect. Give its backbone with --backbone instead.")
    if backbone is not None:
        given = MTLSConfig.from_backbone(backbone, config.preset)
        names = {full_name(given.backbone_name), full_name(config.backbone_name)} - {None}
        same = _IDENTITY if config.freeze_backbone else (*_IDENTITY, "vocab_size")  # a frozen one may be trimmed
        if len(names) > 1 or any(getattr(given.text_config, n) != getattr(config.text_config, n) for n in same):
            raise MTLSError("the model was built on another backbone. Name that one, or leave --backbone out.")
    if config.use_vocabulary or config.freeze_backbone:
        return processor, processor, None
    if (backbone := backbone or config.backbone_name) is None:
        raise MTLSError("this model stores no vocabulary. Give the backbone that it was built on with --backbone.")
    return processor, MTLSTokenizer.from_backbone(backbone), backbone


def _script(word: str, processor: MTLSTokenizer) -> str:
    """That of most of its letters."""
    letters = Counter(script for letter in word for script in processor.characters.letter_scripts(letter))
    return letters.most_common(1)[0][0] if letters else NO_SCRIPT


def _measure(counts: Counter[str], processor: MTLSTokenizer, speller: MTLSTokenizer) -> dict[str, Any]:
    totals = Counter[str]()
    for word, times in counts.items():
        pieces = speller.backend_tokenizer.encode(f" {word}", add_special_tokens=False).ids
        totals["unknown_percent"] += 100 * times * (not pieces or speller.unk_token_id in pieces)
        totals["drawn_percent"] += 100 * times * (not speller.word_tokenizer.is_covered(word))
        totals["pieces_per_word"] += times * len(pieces)
        totals["positions_per_word"] += times * len(processor.word_tokenizer.encode_word(word).ids)
    means = {name: round(total / counts.total(), 2) for name, total in totals.items()}
    return {"words": counts.total(), "example": counts.most_common(1)[0][0], **means}


def _missing_characters(counts: Counter[str], processor: MTLSTokenizer) -> dict[str, int]:
    letters: Counter[str] = Counter()
    for word, times in counts.items():
        for letter in word:
            letters[letter] += times
    fonts = processor.word_tokenizer.renderer.fonts
    return {
        letter: times
        for letter, times in letters.most_common()
        if not (letter.isspace() or fonts.characters.is_ignorable(letter) or fonts.choose(letter))
    }


def _save_picture(processor: MTLSTokenizer, words: list[str], path: Path) -> Path:
    numbered = (path.with_stem(f"{path.stem}-{number}") if number > 1 else path for number in count(1))
    free = next(candidate for candidate in numbered if not candidate.exists())
    try:
        with free.open("xb") as file:
            draw_words(processor, words).save(file, "PNG")
    except OSError as error:
        raise MTLSError(f"cannot write {quoted(str(free), 200)}: {error.strerror}. Move it with --picture.") from error
    return free
