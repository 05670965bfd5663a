"""Cuts the bundled fonts down to a page's characters, so that the page needs no installed font."""

import base64
from collections import defaultdict
from collections.abc import Iterable

import uharfbuzz as hb

from mtls_hf.render.font_archive import bundled_fonts
from mtls_hf.text.characters import nfc

_JOINERS = {0x200C, 0x200D, 0x25CC}  # with the dotted circle, on which a lone mark is shown


def embedded_fonts(texts: Iterable[str]) -> list[str]:
    """In base 64, in the order in which a browser should try them."""
    fonts, needed = bundled_fonts(), defaultdict[str, set[int]](set)
    for cluster in sorted({cluster for text in set(texts) for cluster in fonts.characters.clusters(text)}):
        for part in [cluster] if fonts.choose(nfc(cluster)) else cluster:
            if name := fonts.choose(nfc(part)):
                needed[name].update(map(ord, part + nfc(part)))
    encoded = []
    for name in sorted(needed, key=lambda name: (name.startswith("unifont"), name)):
        wanted = hb.SubsetInput()
        wanted.unicode_set.update(needed[name] | _JOINERS)
        wanted.name_id_set.update({13, 14})  # the licence, beside the copyright notice that is always kept
        encoded.append(base64.b64encode(hb.subset(fonts.font(name).face, wanted).blob.data).decode())
    return encoded
