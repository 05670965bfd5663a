"""A few drawn letters that are saved with a processor, to notice a HarfBuzz that draws them differently."""

import base64
import zlib

import numpy as np
import uharfbuzz as hb

from mtls_hf.errors import MTLSError
from mtls_hf.render.patches import Renderer

_LETTERS = ["R", "g", "λ", "ⲡ", "م", "ளு", "ஊ", "ஹ", "क्ष", "ስ", "ก", "သြော်", "한", "廣"]
_ROUNDING = 1  # of 255 grey levels, by which platforms may differ


def draw_specimen(renderer: Renderer) -> dict[str, str]:
    pixels = zlib.compress(b"".join(map(renderer.render, _LETTERS)))
    return {"text": " ".join(_LETTERS), "pixels": base64.b64encode(pixels).decode(), "uharfbuzz": hb.__version__}


def check_specimen(renderer: Renderer, specimen: dict[str, str]) -> None:
    then = np.frombuffer(zlib.decompress(base64.b64decode(specimen["pixels"])), np.uint8)
    now = np.frombuffer(b"".join(map(renderer.render, specimen["text"].split())), np.uint8)
    if len(then) != len(now) or abs(then.astype(int) - now).max() > _ROUNDING:
        raise MTLSError(
            f"uharfbuzz {hb.__version__} draws letters differently from those that this model learned, which would "
            f"change its tags. Install the version that it was made with: pip install "
            f"{'uharfbuzz==' + specimen['uharfbuzz']!r}"
        )
