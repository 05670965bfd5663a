"""The settings that a model and its processor must share. Every batch carries them, so any forward pass can check."""

from collections.abc import Sequence
from typing import Any

from mtls_hf.errors import MTLSError

SHARED_SETTINGS = (
    "use_vocabulary",
    "use_glyphs",
    "draw_strips",
    "freeze_backbone",
    "vocabulary_digest",
    "max_word_pieces",
    "max_word_patches",
    "skips_lone_spaces",
    "hides_private_words",
)


def check_same_settings(config: Any, values: Sequence[int]) -> None:
    """`values` are the processor's, in the order of `SHARED_SETTINGS`."""
    for name, value in zip(SHARED_SETTINGS, values, strict=True):
        if value == (wanted := getattr(config, name)):
            continue
        if name != "vocabulary_digest":
            cause = f"it has {name}={type(wanted)(value)}, and the model {name}={wanted}"
        elif value and wanted:
            cause = "it has another backbone's vocabulary"
        else:
            continue  # checkpoints of format 1 do not record it
        raise MTLSError(
            f"the processor does not fit this model: {cause}. Use the processor that was saved with the model, or give "
            "`from_backbone` the same backbone, preset and settings for both."
        )
