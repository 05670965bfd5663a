"""Draws a word as 16×16 patches, one grapheme cluster to a patch."""

import math
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import uharfbuzz as hb
from numpy.typing import NDArray

from mtls_hf.render.font_archive import SUBPIXELS, FontArchive
from mtls_hf.text.characters import word_nfc

PATCH_SIDE = 16
PATCH_PIXELS = PATCH_SIDE * PATCH_SIDE
INK = 255

Pixels = NDArray[np.uint8]

_JOINER_CORNERS = {"\N{ZERO WIDTH NON-JOINER}": np.s_[:2, :2], "\N{ZERO WIDTH JOINER}": np.s_[:2, -2:]}


def _blank() -> Pixels:
    return np.zeros((PATCH_SIDE, PATCH_SIDE), np.uint8)


def space_mark() -> Pixels:
    """Stands for whatever has no ink, since a patch of zeros means padding."""
    patch = _blank()
    patch[-1, 6:10] = INK // 2
    return patch


def _code_point_frame(character: str) -> Pixels:
    """A frame around the 21 bits of a code point that no font has, so that no two look alike."""
    patch = _blank()
    patch[[0, -1], :] = patch[:, [0, -1]] = INK
    bits = (ord(character) >> np.arange(21)) & 1
    patch[2:14, 1:15] = np.kron(bits.reshape(3, 7), np.full((4, 2), INK))
    return patch


def _side_by_side(patches: list[Pixels]) -> Pixels:
    strip = np.hstack(patches).reshape(PATCH_SIDE, PATCH_SIDE, len(patches))
    return (strip.sum(-1, dtype=np.uint32) // len(patches)).astype(np.uint8)


class _PlacedGlyph(NamedTuple):
    glyph: int
    x: int
    y: int


class Renderer:
    def __init__(self, fonts: FontArchive, max_word_patches: int) -> None:
        self.fonts = fonts
        self.max_word_patches = max_word_patches
        self._cached_patch = lru_cache(maxsize=50_000)(self._patch)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.fonts, self.max_word_patches)

    def render(self, word: str) -> bytes:
        """The word's patches, row by row, ink 255 on 0. There is at least one, and none is all zeros."""
        return b"".join(self.patches(word))

    def patches(self, word: str) -> list[bytes]:
        patches = self._patches(self.fonts.characters.clusters(word_nfc(word)))
        if len(patches) > self.max_word_patches:
            # Inflection and capitals are at a word's ends.
            head = self.max_word_patches // 2
            patches = patches[:head] + patches[head - self.max_word_patches :]
        return patches or [space_mark().tobytes()]

    def _patches(self, clusters: list[str]) -> list[bytes]:
        return list(filter(None, map(self._cached_patch, clusters)))

    def _visible(self, text: str) -> str:
        return "".join(letter for letter in text if not self.fonts.characters.is_ignorable(letter))

    def _patch(self, cluster: str) -> bytes:
        """Empty for a cluster that draws nothing, such as a soft hyphen."""
        visible = self._visible(cluster)
        corners = [corner for joiner, corner in _JOINER_CORNERS.items() if joiner in cluster]
        if not visible and not corners:
            return b""
        patch = _blank() if not visible or visible.isspace() else self._draw(cluster, visible)
        for corner in corners:
            patch[corner] = INK
        return (patch if patch.any() else space_mark()).tobytes()

    def _draw(self, cluster: str, visible: str) -> Pixels:
        if font := self.fonts.choose(visible):
            return self._rasterise(cluster, font)
        if len(visible) == 1:
            return _code_point_frame(visible)
        return _side_by_side([self._draw(letter, letter) for letter in visible])

    def _rasterise(self, text: str, font_name: str, width: int | None = PATCH_SIDE) -> Pixels:
        """With no `width`, as wide as its ink."""
        font = self.fonts.font(font_name)
        glyphs = _shape(text, font)
        boxes = [
            (x + ink.x_bearing, x + ink.x_bearing + ink.width, y + ink.y_bearing + ink.height, y + ink.y_bearing)
            for glyph, x, y in glyphs
            if (ink := font.get_glyph_extents(glyph)) and ink.width and ink.height
        ]
        if not boxes:
            return _blank()
        left, _, bottom, _ = np.min(boxes, axis=0) / SUBPIXELS
        _, right, _, top = np.max(boxes, axis=0) / SUBPIXELS

        # Centre the ink. Squeeze or shift what would not fit: a clipped mark is a different letter.
        width = width or math.ceil(right - left)
        x_scale, y_scale = min(1, width / (right - left)), min(1, PATCH_SIDE / (top - bottom))
        origin_x = (width - x_scale * (left + right)) / 2
        baseline = PATCH_SIDE - self.fonts.baseline(font_name)
        origin_y = min(max(baseline, -y_scale * bottom), PATCH_SIDE - y_scale * top)

        raster = hb.RasterDraw()
        raster.extents = hb.RasterExtents(0, 0, width, PATCH_SIDE, width)
        x_unit, y_unit = x_scale / SUBPIXELS, y_scale / SUBPIXELS
        for glyph, x, y in glyphs:
            raster.transform = (x_unit, 0, 0, y_unit, origin_x + x * x_unit, origin_y + y * y_unit)
            raster.draw_glyph(font, glyph)
        bottom_up = np.frombuffer(raster.render().buffer, np.uint8).reshape(PATCH_SIDE, width)
        return bottom_up[::-1].copy()


def _shape(text: str, font: hb.Font) -> list[_PlacedGlyph]:
    buffer = hb.Buffer()
    buffer.add_codepoints([ord(letter) for letter in text])
    buffer.language = "und"  # otherwise the user's locale would choose among regional forms
    buffer.guess_segment_properties()
    hb.shape(font, buffer)
    glyphs, pen = [], 0
    for info, position in zip(buffer.glyph_infos, buffer.glyph_positions, strict=True):
        glyphs.append(_PlacedGlyph(info.codepoint, pen + position.x_offset, position.y_offset))
        pen += position.x_advance
    return glyphs
