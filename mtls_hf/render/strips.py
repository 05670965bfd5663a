"""Draws a word as the paper does: shaped whole, as one strip that is cut every 16 pixels."""

from itertools import groupby

import numpy as np

from mtls_hf.render.patches import PATCH_SIDE, Pixels, Renderer, space_mark

_LONGEST_DRAWN = 400  # clusters. Only the ends of a longer word are kept in any case


class StripRenderer(Renderer):
    """The strip runs from left to right as it is seen, so a right-to-left word starts in its last patch."""

    def _patches(self, clusters: list[str]) -> list[bytes]:
        if len(clusters) > _LONGEST_DRAWN:
            clusters = clusters[: _LONGEST_DRAWN // 2] + clusters[-_LONGEST_DRAWN // 2 :]
        parts = [part for font, run in self._font_runs(clusters) for part in self._draw_run(run, font)]
        if not parts:
            return []
        strip = np.hstack(parts)
        strip = np.pad(strip, ((0, 0), (0, -strip.shape[1] % PATCH_SIDE)))
        patches = np.hsplit(strip, strip.shape[1] // PATCH_SIDE)
        return [(patch if patch.any() else space_mark()).tobytes() for patch in patches]

    def _font_runs(self, clusters: list[str]) -> list[tuple[str | None, list[str]]]:
        """One run if a font has the whole word, so that its letters join."""
        if font := self._font("".join(clusters)):
            return [(font, clusters)]
        return [(font, list(run)) for font, run in groupby(clusters, self._font)]

    def _font(self, text: str) -> str | None:
        visible = self._visible(text)
        return self.fonts.choose(visible) if visible.strip() else None

    def _draw_run(self, clusters: list[str], font: str | None) -> list[Pixels]:
        if font:
            return [self._rasterise("".join(clusters), font, width=None)]
        return [np.frombuffer(patch, np.uint8).reshape(PATCH_SIDE, -1) for patch in super()._patches(clusters)]
