"""Named sets of `MTLSConfig` values."""

from typing import Any

_SMALL = {"word_width": 128, "context_width": 96}
_CONTEXT = {
    "use_spelling": True,
    "context_layers": 2,
    "head_rate_scale": 50.0,
    "label_smoothing": 0.03,
    "use_scheme_loss": True,
}
# What `finetune` gives to a backbone that it trains on a text that is foreign to it.
ADDED_CONTEXT = _CONTEXT | _SMALL | {"projects_glyphs": True}
TABLE_FOR_PAIRS = {"spelling_rows": 196_608, "spelling_width": 16}  # pairs of words are many, and would collide
CONTEXT_FOR_TREES = {"context_layers": 3, "context_width": 200}  # where no backbone has read the sentence
_FROZEN = _CONTEXT | {
    "freeze_backbone": True,
    "use_pretraining": False,  # the reader feeds no backbone, so it has nothing to imitate
    "use_end_pieces": True,
    "reader_width": 96,
    "reader_intermediate_size": 256,
    "spatial_layers": 2,
    "reader_rate_scale": 50.0,
}
IN_BACKBONE = {
    "reader_rate_scale": 5.0,  # much faster, and a pre-trained reader learns Chinese names far worse
    "use_scheme_loss": True,
}
PRESETS: dict[str, dict[str, Any]] = {
    "tuned": IN_BACKBONE,
    "frozen": _FROZEN,
    "fast": _FROZEN | _SMALL | {"reader_width": 64, "reader_intermediate_size": 128},
    "glyph": IN_BACKBONE | {"use_vocabulary": False},
    "paper": {
        "use_vocabulary": False,
        "draw_strips": True,
        "read_sentences": True,
        "word_positions": True,
        "spatial_layers": 6,
        "reader_rate_scale": 1.0,
        "head_rate_scale": 1.0,
        "squared_error_weight": 0.0,
        "spatial_loss_omits_positive": True,
    },
    "plain": {"use_glyphs": False},
}
_SHARED = {"spelling_rows": 393_216, "spelling_width": 16, "context_layers": 3}
# By preset. So much data needs a larger network and less dropout.
FOR_SEVERAL_LANGUAGES: dict[str, dict[str, Any]] = {
    "frozen": _SHARED | {"context_width": 200, "word_width": 256, "context_dropout": 0.2},
    "fast": _SHARED | {"context_width": 128, "word_width": 192, "context_dropout": 0.15},
}
ABLATIONS: dict[str, dict[str, Any]] = {
    "no-pretraining": {"use_pretraining": False},
    "no-selective": {"num_experts": 0},
    "no-distribution-loss": {"distribution_loss_weight": 0.0},
    "no-spatial-loss": {"spatial_loss_weight": 0.0, "squared_error_weight": 0.0},  # all that teaches E_g
    "no-glyphs": {"use_glyphs": False},
    "no-spelling": {"use_spelling": False},
    "symbolic-only": {"symbolic_only": True},
}


def preset_name(name: str) -> str:
    """Its name today. `tuned` was once named `default`, which scripts and saved configs still say."""
    return "tuned" if name == "default" else name
