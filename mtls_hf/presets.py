"""Named sets of `MTLSConfig` values."""

from typing import Any

PRESETS: dict[str, dict[str, Any]] = {
    "default": {},
    "glyph": {"use_vocabulary": False},
    "paper": {
        "use_vocabulary": False,
        "draw_strips": True,
        "read_sentences": True,
        "spatial_layers": 6,
        "reader_rate_scale": 1.0,
        "head_rate_scale": 1.0,
        "squared_error_weight": 0.0,
        "spatial_loss_omits_positive": True,
    },
    "plain": {"use_glyphs": False},
}
ABLATIONS: dict[str, dict[str, Any]] = {
    "no-pretraining": {"use_pretraining": False},
    "no-selective": {"num_experts": 0},
    "no-distribution-loss": {"distribution_loss_weight": 0.0},
    "no-spatial-loss": {"spatial_loss_weight": 0.0, "squared_error_weight": 0.0},  # all that teaches E_g
    "symbolic-only": {"symbolic_only": True},
}
