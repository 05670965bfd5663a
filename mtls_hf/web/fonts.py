"""The bundled fonts as web fonts, so that a page needs none installed."""

import base64
import zipfile
from collections import defaultdict
from collections.abc import Iterable
from functools import cache, lru_cache
from itertools import groupby

import uharfbuzz as hb

from mtls_hf.render.font_archive import BUNDLED_FONTS, bundled_fonts
from mtls_hf.text.characters import SHARED_SCRIPTS, nfc

_JOINERS = {0x200C, 0x200D, 0x25CC}  # with the dotted circle, on which a lone mark is shown
_SUFFIX_SPACE = 0x202F  # it changes the shape of a Mongolian suffix, but only within one font
_LAST_RESORT = "unifont"


@cache
def font_names() -> list[str]:
    """In the order in which a browser should try them."""
    with zipfile.ZipFile(BUNDLED_FONTS) as archive:
        return [name for name in archive.namelist() if name.endswith((".ttf", ".ttc", ".otf"))]


def font_file(name: str) -> bytes:
    with zipfile.ZipFile(BUNDLED_FONTS) as archive:
        return archive.read(name)


@cache
def font_styles() -> str:
    """Each font with the characters that it is for. A browser fetches only those that its page needs."""
    faces = [
        f'@font-face {{ font-family: own{number}; src: url("fonts/{name}"); unicode-range: {_ranges(name)}; }}'
        for number, name in enumerate(font_names())
    ]
    families = ", ".join(f"own{number}" for number in range(len(faces)))
    return "\n".join([*faces, f":root {{ --fonts: {families}, sans-serif; }}"])


def embedded_fonts(texts: Iterable[str]) -> list[str]:
    """For a page that is one file: cut down to its characters, in base 64, in the order in which to try them."""
    fonts, needed = bundled_fonts(), defaultdict[str, set[int]](set)
    for cluster in sorted({cluster for text in set(texts) for cluster in fonts.characters.clusters(text)}):
        for part in [cluster] if fonts.choose(nfc(cluster)) else cluster:
            if name := fonts.choose(nfc(part)):
                needed[name].update(map(ord, part + nfc(part)))
    encoded = []
    for name in sorted(needed, key=lambda name: (name.startswith(_LAST_RESORT), name)):
        wanted = hb.SubsetInput()
        wanted.unicode_set.update(needed[name] | _JOINERS)
        wanted.name_id_set.update({13, 14})  # the licence, beside the copyright notice that is always kept
        encoded.append(base64.b64encode(hb.subset(fonts.font(name).face, wanted).blob.data).decode())
    return encoded


@lru_cache(2**14)
def text_width(text: str) -> float:
    """In ems, as a browser will set it in these fonts."""
    fonts, width = bundled_fonts(), 0.0
    for name, clusters in groupby(fonts.characters.clusters(text), fonts.choose):
        run = "".join(clusters)
        if name is None:
            width += len(run)
            continue
        font, buffer = fonts.font(name), hb.Buffer()
        buffer.add_codepoints(list(map(ord, run)))
        buffer.guess_segment_properties()
        hb.shape(font, buffer)
        width += sum(position.x_advance for position in buffer.glyph_positions) / font.scale[0]
    return width


def _ranges(name: str) -> str:
    """Several fonts have a few letters of a neighbouring script, which must not be mixed into its words."""
    fonts, points = bundled_fonts(), []
    covered = sorted(hb.Face(font_file(name)).unicodes)
    for script, group in groupby(covered, lambda point: fonts.characters.script(chr(point))):
        own = list(group)
        if script in SHARED_SCRIPTS or name.startswith(_LAST_RESORT) or fonts.choose(chr(own[0])) == name:
            points += [point for point in own if point != _SUFFIX_SPACE or "Mongolian" in name]
    runs = ([point for _, point in run] for _, run in groupby(enumerate(points), lambda pair: pair[1] - pair[0]))
    return ", ".join(f"U+{run[0]:X}-{run[-1]:X}" for run in runs) or "U+0"
