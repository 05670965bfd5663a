"""A picture of words as the model sees them."""

from collections.abc import Sequence

import numpy as np
from PIL import Image

from mtls_hf.render.patches import INK, PATCH_SIDE
from mtls_hf.tokenization_mtls import MTLSTokenizer

_CELL = PATCH_SIDE + 2
_BACKGROUND = 225


def draw_words(processor: MTLSTokenizer, words: Sequence[str], zoom: int = 3) -> Image.Image:
    """A row of patches for each of the `words` as `processor` draws it, dark on light and enlarged by `zoom`."""
    drawings = map(processor.word_tokenizer.renderer.render, words)
    rows = [np.frombuffer(drawing, np.uint8).reshape(-1, PATCH_SIDE, PATCH_SIDE) for drawing in drawings]
    picture = Image.new("L", (_CELL * max(map(len, rows), default=0), _CELL * len(rows)), _BACKGROUND)
    for row, patches in enumerate(rows):
        for column, patch in enumerate(patches):
            picture.paste(Image.fromarray(INK - patch), (_CELL * column + 1, _CELL * row + 1))
    return picture.resize((zoom * picture.width, zoom * picture.height), Image.Resampling.NEAREST)
