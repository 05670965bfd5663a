"""Builds mtls_hf/fonts/fonts.zip from Debian's fonts-noto-core, fonts-noto-cjk and fonts-unifont.

Run `make fonts`. New fonts or tables change the pixels, so the ready readers must be rebuilt afterwards.
"""

import argparse
import json
import sys
import zipfile
from collections import Counter
from itertools import groupby
from pathlib import Path
from typing import Any

import regex
import uharfbuzz as hb
from fontTools.unicodedata import script

FONTS_FOLDER = Path(__file__).parent.parent / "mtls_hf" / "fonts"
CODE_POINTS = "".join(map(chr, range(sys.maxunicode + 1)))

GENERAL = "NotoSans-Regular.ttf"
CJK = "NotoSansCJK-Regular.ttc"
ARABIC = "NotoNaskhArabic-Regular.ttf"
SYMBOLS = [f"Noto{name}-Regular.ttf" for name in ("SansSymbols", "SansSymbols2", "SansMath", "Music")]
UNIFONT = ["unifont.otf", "unifont_upper.otf"]
OTHER_STYLES = regex.compile(r"Display|SansArabic|Unjoined|Slanted|Tifinagh\w")

CATEGORIES = "Lu Ll Lt Lm Lo Mn Mc Me Nd Nl No Pc Pd Ps Pe Pi Pf Po Sm Sc Sk So Zs Zl Zp Cc Cf Cs Co".split()
# The letters that the cluster pattern in mtls_hf/text/characters.py reads. A later entry overrides an earlier one.
CLUSTER_CLASSES = {
    "x": r"\p{Extended_Pictographic}",
    "C": r"\p{InCB=Consonant}",
    "r": r"\p{GCB=CR}",
    "n": r"\p{GCB=LF}",
    "c": r"\p{GCB=Control}",
    "e": r"\p{GCB=Extend}",
    "k": r"(?=\p{GCB=Extend})\p{InCB=Linker}",
    "z": "\N{ZERO WIDTH NON-JOINER}",
    "j": r"\p{GCB=ZWJ}",
    "s": r"\p{GCB=SpacingMark}",
    "p": r"\p{GCB=Prepend}",
    "R": r"\p{GCB=Regional_Indicator}",
    "L": r"\p{GCB=L}",
    "V": r"\p{GCB=V}",
    "T": r"\p{GCB=T}",
    "a": r"\p{GCB=LV}",
    "b": r"\p{GCB=LVT}",
}


def as_runs(values: list[str]) -> dict[str, list[Any]]:
    runs = [next(run) for _, run in groupby(enumerate(values), key=lambda entry: entry[1])]
    return {"starts": [start for start, _ in runs], "values": [value for _, value in runs]}


def classify(patterns: dict[str, str], default: str) -> list[str]:
    values = [default] * len(CODE_POINTS)
    for value, pattern in patterns.items():
        for match in regex.finditer(f"(?:{pattern})+", CODE_POINTS):
            values[match.start() : match.end()] = [value] * len(match.group())
    return values


def choose_fonts(root: Path) -> dict[str, Path]:
    """One style a script, Sans where there is one, in the order in which coverage is tried."""
    paths = {path.name: path for path in root.glob("usr/share/fonts/**/*") if path.is_file()}
    sans = sorted(name for name in paths if regex.fullmatch(r"NotoSans\w+-Regular\.ttf", name))
    serif = sorted(name for name in paths if regex.fullmatch(r"NotoSerif\w+-Regular\.ttf", name))
    by_script = sans + [name for name in serif if name.replace("Serif", "Sans") not in paths]
    names = [GENERAL, *SYMBOLS, CJK, ARABIC, *(name for name in by_script if not OTHER_STYLES.search(name)), *UNIFONT]
    return {name: paths[name] for name in names}


def build_index(fonts: dict[str, Path]) -> dict[str, Any]:
    scripts = [script(character) for character in CODE_POINTS]
    coverage = {name: set(hb.Face(path.read_bytes()).unicodes) for name, path in fonts.items() if name not in UNIFONT}
    first_covering = [""] * len(CODE_POINTS)
    for name in reversed(coverage):
        for code_point in coverage[name]:
            # Fonts put shapes of their own at private-use code points, which are not what a user's text means.
            first_covering[code_point] = name if scripts[code_point] != "Zzzz" else ""
    letters = {name: Counter(scripts[code_point] for code_point in covered) for name, covered in coverage.items()}
    script_fonts = {
        code: [max(letters, key=lambda name: letters[name][code])]
        for code in sorted({code for counts in letters.values() for code in counts} - {"Zyyy", "Zinh", "Zzzz"})
    }
    metrics = {name: {"size": 12, "baseline": 11 if name == ARABIC else 12} for name in coverage}
    return {
        "fonts": metrics | {name: {"size": 16, "baseline": 14} for name in UNIFONT},
        "script_fonts": script_fonts,
        "first_covering_font": as_runs(first_covering),
        "last_resort": UNIFONT,
        "unicode": {
            "script": as_runs(scripts),
            "category": as_runs(classify({name: rf"\p{{{name}}}" for name in CATEGORIES}, "Cn")),
            "cluster_class": as_runs(classify(CLUSTER_CLASSES, "o")),
            "ignorable": as_runs(classify({"yes": r"\p{Default_Ignorable_Code_Point}"}, "no")),
        },
    }


def first_face(path: Path) -> bytes:
    """The CJK collection's first face, less hints and the other faces' regional glyphs: half the size."""
    face = hb.Face(path.read_bytes())
    keep = hb.SubsetInput()
    keep.unicode_set.update(face.unicodes)
    keep.layout_feature_tag_set.clear()
    keep.layout_feature_tag_set.update(int.from_bytes(tag) for tag in (b"ccmp", b"ljmo", b"vjmo", b"tjmo", b"mark"))
    keep.flags = hb.SubsetFlags.NO_HINTING
    return bytes(hb.subset(face, keep).blob.data)


def licences(fonts: dict[str, Path], root: Path) -> str:
    """Each font's own copyright notice, then the text of the licence that all of them are used under."""
    notices = [
        f"{name}: {' '.join(hb.Face(path.read_bytes()).get_name(hb.OTNameIdPredefined.COPYRIGHT).split())}"
        for name, path in fonts.items()
    ]
    debian_copyright = (root / "usr/share/doc/fonts-noto-core/copyright").read_text(encoding="utf-8")
    terms = debian_copyright[debian_copyright.index(" PREAMBLE") :].split("\n\n")[0]
    return "\n".join(
        [
            "The fonts in fonts.zip come from the Noto project and GNU Unifont. Noto Sans CJK is cut to one face.",
            "All are licensed under the SIL Open Font License, Version 1.1, which follows their copyright notices.",
            "Unifont is also offered under the GNU GPL, version 2 or later, with the GNU Font Embedding Exception.",
            "The character tables in index.json derive from the Unicode Character Database, (c) Unicode, Inc.,",
            "under the Unicode License v3: https://www.unicode.org/license.txt",
            "",
            *notices,
            "",
            "SIL OPEN FONT LICENSE Version 1.1 - 26 February 2007",
            "",
            *("" if line == " ." else line[1:] for line in terms.splitlines()),
            "",
        ]
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("root", type=Path, help="the folder into which the three packages were unpacked")
    root = parser.parse_args().root
    fonts = choose_fonts(root)
    index = build_index(fonts)
    members = {name: first_face(path) if name == CJK else path.read_bytes() for name, path in fonts.items()}
    members |= {"index.json": json.dumps(index).encode(), "LICENSES.txt": licences(fonts, root).encode()}
    with zipfile.ZipFile(FONTS_FOLDER / "fonts.zip", "w") as archive:
        for name, data in members.items():
            # A bare ZipInfo has a fixed date, so the same fonts give the same file.
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED, compresslevel=9)
    (FONTS_FOLDER / "LICENSES.txt").write_bytes(members["LICENSES.txt"])
    print(f"{len(fonts)} fonts; Noto has {len(index['script_fonts'])} scripts")


if __name__ == "__main__":
    main()
