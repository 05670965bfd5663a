"""`inspect`: how a backbone and the renderer see a text, which tells whether it needs MTLS at all."""

from collections import Counter, defaultdict
from itertools import count
from pathlib import Path
from typing import Any

from .characters import nfc
from .checkpoints import PathLike, load_config, load_model, load_processor
from .configuration_mtls import load_backbone_tokenizer
from .data import Block, read_for_tagging
from .data.lines import display_name
from .data.names import LabelColumn
from .errors import MTLSError, located, quoted
from .neighbours import describe_readings
from .preview import draw_words
from .tokenization_mtls import MTLSTokenizer

NO_SCRIPT = "Zyyy"  # the ISO 15924 code for digits, punctuation and symbols
PICTURE = "patches.png"
SHOWN_WORDS = 20
MOST_SHOWN_WORDS = 1000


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
    """Reads plain text or a labelled file, and returns `scripts`, `missing_characters`, `shown` and `picture`.

    `shown` has the most frequent `words` words, drawn ones first, and with `model` their neighbours and experts.
    The picture has a row for each. It never replaces a file: a number is added to its name instead.
    """
    if not 1 <= words <= MOST_SHOWN_WORDS:
        raise MTLSError(f"words must be from 1 to {MOST_SHOWN_WORDS:,}, not {words}.")
    if picture is not None and Path(picture).suffix.lower() != ".png":
        raise MTLSError(f"the picture is a PNG file, so its name {quoted(str(picture), 200)} must end in .png.")
    processor, backbone = _processor_and_backbone(backbone, model)
    tokenizer = load_backbone_tokenizer(backbone, {}) if backbone else processor
    counts = _count_words(file, processor, format, label_column)

    encoder, scripts = processor.word_encoder, {word: _script(word, processor) for word in counts}
    ranked = sorted(counts, key=lambda word: (scripts[word] == NO_SCRIPT, encoder.is_covered(word), -counts[word]))
    shown = [{"word": word, "count": counts[word]} for word in ranked[:words]]
    if model is not None:
        readings = describe_readings(load_model(model), processor, tokenizer, backbone, ranked[:words])
        shown = [entry | reading for entry, reading in zip(shown, readings, strict=True)]
    by_script: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for word, times in counts.items():
        by_script[scripts[word]][word] = times
    return {
        "words": counts.total(),
        "distinct_words": len(counts),
        "scripts": {
            script: _measure(by_script[script], processor, tokenizer)
            for script in sorted(by_script, key=lambda script: -by_script[script].total())
        },
        "missing_characters": _missing_characters(counts, processor),
        "shown": shown,
        "picture": None if picture is None else str(_save_picture(processor, ranked[:words], Path(picture))),
    }


def _processor_and_backbone(backbone: PathLike | None, model: PathLike | None) -> tuple[MTLSTokenizer, PathLike | None]:
    """The backbone is `None` where the model holds its vocabulary."""
    if model is None:
        if backbone is None:
            raise MTLSError("give a backbone or a model to inspect with.")
        return MTLSTokenizer.from_backbone(backbone), backbone
    config = load_config(model)
    if not config.use_glyphs:
        raise MTLSError("this model has no glyph reader to inspect. Give its backbone with --backbone instead.")
    if backbone is None and not config.use_vocabulary and (backbone := config.backbone_name) is None:
        raise MTLSError("this model stores no vocabulary. Give the backbone that it was built on with --backbone.")
    return load_processor(model), backbone


def _count_words(
    file: PathLike | None, processor: MTLSTokenizer, format: str | None, label_column: LabelColumn
) -> Counter[str]:
    counts: Counter[str] = Counter()
    for item in read_for_tagging(file, format=format, label_column=label_column):
        if isinstance(item, Block):
            counts.update(map(nfc, item.words))
            continue
        with located(item.location):
            counts.update(nfc(word.text) for token in processor.splitter.split(item.text) for word in token.words)
    if not counts:
        raise MTLSError(f"{display_name(file)} has no words.")
    return counts


def _script(word: str, processor: MTLSTokenizer) -> str:
    """That of most of its letters."""
    letters = Counter(script for letter in word for script in processor.characters.letter_scripts(letter))
    return letters.most_common(1)[0][0] if letters else NO_SCRIPT


def _measure(counts: Counter[str], processor: MTLSTokenizer, tokenizer: Any) -> dict[str, Any]:
    encoder, totals = processor.word_encoder, Counter[str]()
    tokenizer.backend_tokenizer.encode_special_tokens = True  # the text "[UNK]" is text
    for word, times in counts.items():
        pieces = tokenizer.backend_tokenizer.encode(f" {word}", add_special_tokens=False).ids
        totals["unknown_percent"] += 100 * times * (tokenizer.unk_token_id in pieces)
        totals["drawn_percent"] += 100 * times * (not encoder.is_covered(word))
        totals["pieces_per_word"] += times * len(pieces)
        totals["positions_per_word"] += times * len(encoder.encode_word(word).ids)
    means = {name: round(total / counts.total(), 2) for name, total in totals.items()}
    return {"words": counts.total(), "example": counts.most_common(1)[0][0], **means}


def _missing_characters(counts: Counter[str], processor: MTLSTokenizer) -> dict[str, int]:
    letters: Counter[str] = Counter()
    for word, times in counts.items():
        for letter in word:
            letters[letter] += times
    fonts = processor.word_encoder.renderer.fonts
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
