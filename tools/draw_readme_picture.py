"""Draws docs/patches.png."""

from pathlib import Path

from PIL import Image

import mtls_hf

COLUMNS = [["ⲡⲛⲟⲩⲧⲉ", "தமிழ்நாடு"], ["ኢትዮጵያ", "廣東話"], ["Reading", "한국어"]]
GAP = 24

processor = mtls_hf.MTLSTokenizer.from_backbone("bert-base-cased")
parts = [mtls_hf.draw_words(processor, words) for words in COLUMNS]
picture = Image.new("L", (sum(part.width + GAP for part in parts) - GAP, parts[0].height), 225)
left = 0
for part in parts:
    picture.paste(part, (left, 0))
    left += part.width + GAP
picture.save(Path(__file__).parent.parent / "docs" / "patches.png", optimize=True)
