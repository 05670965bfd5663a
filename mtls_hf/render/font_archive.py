"""The zip file that holds the fonts and the Unicode tables. Each checkpoint carries its own copy."""

import io
import json
import zipfile
import zlib
from functools import cache
from pathlib import Path
from typing import Any

import uharfbuzz as hb

from mtls_hf.errors import MTLSError
from mtls_hf.text.characters import Characters, RangeTable

BUNDLED_FONTS = Path(__file__).parent.parent / "fonts" / "fonts.zip"
FONT_LICENCES_FILE = "FONT_LICENSES.txt"
_BUNDLED_CHECKSUM = 4103564489  # only spares unpacking that file to test it
SUBPIXELS = 64  # HarfBuzz positions are integers, so fonts are scaled to this many units a pixel


class FontArchive:
    """Held in memory, since the checkpoint folder that it came from may be deleted while it is in use."""

    def __init__(self, data: bytes) -> None:
        self.data = data
        try:
            self._zip = zipfile.ZipFile(io.BytesIO(data))
            index = json.loads(self._zip.read("index.json"))
            # All of it now, since a font is first opened when its script turns up, perhaps hours into a run.
            is_whole = zlib.crc32(data) == _BUNDLED_CHECKSUM or self._zip.testzip() is None
        except (zipfile.BadZipFile, zlib.error, KeyError, ValueError, EOFError, RuntimeError):
            is_whole = False
        if not is_whole:
            raise MTLSError("the checkpoint's fonts.zip is damaged or cut off. Copy or download it again.")
        self.characters = Characters(index["unicode"])
        self._metrics: dict[str, dict[str, int]] = index["fonts"]
        self._script_fonts: dict[str, list[str]] = index["script_fonts"]
        self._first_covering_font = RangeTable(index["first_covering_font"])
        self._last_resort: list[str] = index["last_resort"]
        self._open_fonts: dict[str, hb.Font] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.data,)  # a HarfBuzz face cannot be pickled

    def __deepcopy__(self, memo: dict[int, Any]) -> "FontArchive":
        return self

    @property
    def licences(self) -> str:
        return self._zip.read("LICENSES.txt").decode("utf-8")

    def choose(self, text: str) -> str | None:
        """The font that has all of these characters: by script first, then by coverage, and Unifont last."""
        by_script = [name for letter in text for name in self._script_fonts.get(self.characters.script(letter), [])]
        by_coverage = [self._first_covering_font[ord(letter)] for letter in text]
        for name in dict.fromkeys([*by_script, *by_coverage, *self._last_resort]):
            if name and all(self.font(name).get_nominal_glyph(ord(letter)) for letter in text):
                return name
        return None

    def font(self, name: str) -> hb.Font:
        if name not in self._open_fonts:
            font = hb.Font(hb.Face(self._zip.read(name)))
            font.scale = (self._metrics[name]["size"] * SUBPIXELS,) * 2
            self._open_fonts[name] = font
        return self._open_fonts[name]

    def baseline(self, name: str) -> int:
        """In pixels from the top of the patch."""
        return self._metrics[name]["baseline"]


@cache
def bundled_fonts() -> FontArchive:
    return FontArchive(BUNDLED_FONTS.read_bytes())


def open_fonts(data: bytes) -> FontArchive:
    """Nearly every model has the bundled ones, which need to be held only once."""
    return bundled_fonts() if data == bundled_fonts().data else FontArchive(data)
