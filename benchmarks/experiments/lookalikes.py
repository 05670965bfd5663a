"""Counts the distinct letters that are drawn exactly like another letter of their script."""

import sys
from collections import Counter, defaultdict

from mtls_hf.render.font_archive import bundled_fonts
from mtls_hf.render.patches import Renderer
from mtls_hf.text.characters import nfc

fonts = bundled_fonts()
renderer, characters = Renderer(fonts, max_word_patches=20), fonts.characters
# Canonically equivalent code points are one letter.
letters = {nfc(letter) for letter in map(chr, range(sys.maxunicode + 1)) if characters.category(letter)[0] == "L"}
by_drawing = defaultdict(list)
for letter in sorted(letters):
    by_drawing[characters.script(letter[0]), renderer.render(letter)].append(letter)
groups = {key: group for key, group in by_drawing.items() if len(group) > 1}
by_script = Counter(script for (script, _), group in groups.items() for _ in group)

print(f"{len(letters):,} letters, of which {sum(not fonts.choose(letter) for letter in letters):,} have no font")
print(f"{by_script.total():,} are drawn like another of their script, in {len(groups):,} groups")
for script, count in by_script.most_common():
    examples = ["=".join(group[:3]) for (code, _), group in groups.items() if code == script][:4]
    print(f"  {script} {count:5}  {' '.join(examples)}")
